//! Ed25519 identities, and the CF1 proof that signs a request.

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256};

use crate::fabric::scope::encode;

/// PKCS #8 for an Ed25519 key, up to its seed.
const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const ED25519_MULTICODEC: [u8; 2] = [0xed, 0x01];
const PROOF_SECONDS: i64 = 60;

pub struct Identity(SigningKey);

impl Identity {
    pub fn load(path: &Path) -> Result<Self> {
        let context = || {
            format!(
                "cannot read the key file {} (from --identity or CF_IDENTITY)",
                path.display()
            )
        };
        let text = crate::sqlite::open_plain(path)
            .and_then(std::io::read_to_string)
            .with_context(context)?;
        Self::parse(&text)
            .context("it holds no Ed25519 `PRIVATE KEY` block")
            .with_context(context)
    }

    /// Reads a standard PEM, or Fabric's variant of one, whose base64 starts with a multibase `M`.
    fn parse(pem: &str) -> Option<Self> {
        let (_, body) = pem.split_once("-----BEGIN PRIVATE KEY-----")?;
        let (body, _) = body.split_once("-----END PRIVATE KEY-----")?;
        let body: String = body.split_whitespace().collect();
        let base64 = body
            .strip_prefix('M')
            .filter(|rest| rest.starts_with('M'))
            .unwrap_or(&body);
        let der = BASE64_STANDARD.decode(base64).ok()?;
        Some(Self::from_seed(
            der.strip_prefix(PKCS8_PREFIX)?.try_into().ok()?,
        ))
    }

    fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    fn sign(&self, message: &str) -> [u8; 64] {
        self.0.sign(message.as_bytes()).to_bytes()
    }

    pub fn did(&self) -> String {
        let key = [&ED25519_MULTICODEC[..], self.0.verifying_key().as_bytes()].concat();
        format!("did:key:z{}", bs58::encode(key).into_string())
    }

    /// The headers that prove a GET of `path` from `authority` at `now`, in Unix seconds.
    pub(super) fn proof(
        &self,
        authority: &str,
        path: &str,
        now: i64,
    ) -> [(&'static str, String); 3] {
        let (did, until) = (self.did(), now + PROOF_SECONDS);
        let signature = self.sign(&format!(
            "common-toolshed-first-party-request-v1\nmethod: GET\nauthority: {authority}\npath: {path}\n\
             user-did: {did}\nissued-at: {now}\nvalid-until: {until}\nproof-kind: ed25519"
        ));
        let auth = format!(
            "CF1 issued-at={now}; valid-until={until}; proof-did={}; proof-kind=ed25519",
            encode(&did)
        );
        [
            ("CF-Request-Auth", auth),
            ("CF-Request-Proof", BASE64_URL_SAFE_NO_PAD.encode(signature)),
            ("CF-User-DID", did),
        ]
    }
}

/// The DID of the space with this name, which anyone can derive.
pub fn space_did(name: &str) -> String {
    let root = Identity::from_seed(Sha256::digest("common user").into());
    Identity::from_seed(Sha256::digest(root.sign(name)).into()).did()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kinds_of_key_file_give_the_same_identity() {
        let base64 = BASE64_STANDARD.encode([PKCS8_PREFIX, &[7; 32]].concat());
        let pem = |body: &str| {
            format!("-----BEGIN PRIVATE KEY-----\r\n{body}\n-----END PRIVATE KEY-----\n")
        };
        let did = Identity::from_seed([7; 32]).did();
        assert!(did.starts_with("did:key:z6Mk"));
        for body in [
            base64.clone(),
            format!("M{}\n {}", &base64[..63], &base64[63..]),
        ] {
            assert_eq!(Identity::parse(&pem(&body)).unwrap().did(), did);
        }
        assert!(Identity::parse(&pem(&base64[..60])).is_none());
    }
}
