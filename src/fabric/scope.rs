//! Scope keys: `space`, `user:DID` and `session:DID:ID`, each part percent-encoded.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Serialize;

pub const SPACE: &str = "space";

/// What `encodeURIComponent` escapes.
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub fn encode(component: &str) -> String {
    utf8_percent_encode(component, COMPONENT).to_string()
}

/// In the order in which `overlay` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Space,
    User,
    Session,
    /// A subagent of a run; no Fabric key is one.
    Agent,
    Other,
}

/// What a scope key says.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
}

impl Scope {
    /// Splits before decoding, so that a DID may hold any number of colons.
    pub fn of(key: &str) -> Self {
        let decode = |part| Some(percent_decode_str(part).decode_utf8_lossy().into_owned());
        let (kind, principal, session_id) = match key.split(':').collect::<Vec<_>>()[..] {
            [SPACE] => (Kind::Space, None, None),
            ["user", did] if !did.is_empty() => (Kind::User, decode(did), None),
            ["session", did, id] if !did.is_empty() && !id.is_empty() => {
                (Kind::Session, decode(did), decode(id))
            }
            _ => (Kind::Other, None, None),
        };
        Self {
            kind,
            principal,
            session_id,
        }
    }
}

/// The identity whose view is wanted.
#[derive(Clone, Debug)]
pub struct Viewer {
    pub did: String,
    pub session: Option<String>,
}

impl Viewer {
    /// The keys that this identity reads, the most private first.
    pub fn keys(&self) -> Vec<String> {
        let did = encode(&self.did);
        let session = self
            .session
            .iter()
            .map(|id| format!("session:{did}:{}", encode(id)));
        session
            .chain([format!("user:{did}"), SPACE.into()])
            .collect()
    }

    /// Whether a private scope can be this identity's.
    pub fn owns(&self, scope: &Scope) -> bool {
        scope.principal.as_ref() == Some(&self.did)
            && (scope.session_id.is_none()
                || self.session.is_none()
                || scope.session_id == self.session)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_round_trip_through_colons_and_percent_signs() {
        let viewer = Viewer {
            did: "did:web:example.com%3A1:ada".into(),
            session: Some("tab 1:é (it's)".into()),
        };
        let keys = viewer.keys();
        assert_eq!(
            keys[0],
            "session:did%3Aweb%3Aexample.com%253A1%3Aada:tab%201%3A%C3%A9%20(it's)"
        );
        let scopes: Vec<_> = keys.iter().map(|key| Scope::of(key)).collect();
        assert_eq!(
            scopes[0],
            Scope {
                kind: Kind::Session,
                principal: Some(viewer.did.clone()),
                session_id: viewer.session.clone()
            }
        );
        assert_eq!(
            (scopes[1].kind, viewer.owns(&scopes[1])),
            (Kind::User, true)
        );
        assert_eq!(scopes[2].kind, Kind::Space);
        assert_eq!(Scope::of("user").kind, Kind::Other);
    }
}
