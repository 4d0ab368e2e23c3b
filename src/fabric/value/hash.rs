//! Fabric's value hash: SHA-256 over a canonical byte stream.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use super::{Tagged, Value};

/// A longer string enters the stream as its own hash.
const LONGEST_INLINE_STRING: usize = 64;

impl Value {
    /// The hash, as unpadded base64url.
    pub fn hash(&self) -> String {
        let mut stream = Stream(Sha256::new());
        stream.value(self);
        BASE64_URL_SAFE_NO_PAD.encode(stream.0.finalize())
    }
}

struct Stream(Sha256);

impl Stream {
    fn byte(&mut self, byte: u8) {
        self.0.update([byte]);
    }

    /// Unsigned LEB128.
    fn length(&mut self, mut length: usize) {
        while length >= 0x80 {
            self.byte(length as u8 | 0x80);
            length >>= 7;
        }
        self.byte(length as u8);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.length(bytes.len());
        self.0.update(bytes);
    }

    fn marked(&mut self, mark: u8, bytes: &[u8]) {
        self.byte(mark);
        self.bytes(bytes);
    }

    fn string(&mut self, text: &str) {
        if text.len() <= LONGEST_INLINE_STRING {
            self.marked(0x24, text.as_bytes());
        } else {
            self.byte(0xf0);
            self.0.update(Sha256::digest(text));
        }
    }

    fn holes(&mut self, count: usize) {
        if count > 0 {
            self.byte(0x01);
            self.length(count);
        }
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.byte(0x20),
            Value::Undefined => self.byte(0x21),
            Value::Bool(flag) => self.0.update([0x22, u8::from(*flag)]),
            Value::Number(number) => {
                let bits = if number.is_nan() {
                    0x7ff8 << 48
                } else {
                    number.to_bits()
                };
                self.byte(0x23);
                self.0.update(bits.to_be_bytes());
            }
            Value::BigInt(bytes) => self.marked(0x26, bytes),
            Value::String(text) => self.string(&text.lossy()),
            Value::Symbol(name) => {
                self.byte(0x2a);
                self.string(&name.lossy());
            }
            Value::Array(array) => {
                self.byte(0x10);
                let mut next = 0;
                for (index, element) in array.iter() {
                    self.holes(index - next);
                    self.value(element);
                    next = index + 1;
                }
                self.holes(array.len() - next);
                self.byte(0x00);
            }
            Value::Object(object) => {
                let mut members: Vec<_> = object.iter().collect();
                members.sort_unstable_by_key(|(key, _)| *key);
                self.byte(0x11);
                for (key, member) in members {
                    self.string(&key.lossy());
                    self.value(member);
                }
                self.byte(0x00);
            }
            Value::Tagged(tagged) => self.tagged(tagged),
        }
    }

    fn tagged(&mut self, Tagged { tag, state }: &Tagged) {
        match tag.as_str() {
            "Bytes@1" => self.marked(0x25, &state.base64().unwrap_or_default()),
            "EpochNsec@1" => self.marked(0x27, &state.base64().unwrap_or_default()),
            "EpochDay@1" => self.marked(0x28, &state.base64().unwrap_or_default()),
            "Hash@1" => {
                self.byte(0x29);
                self.string(state.str("tag").unwrap_or_default());
                self.bytes(
                    &state
                        .get("hash")
                        .and_then(Value::base64)
                        .unwrap_or_default(),
                );
            }
            "RegExp@1" => {
                self.byte(0x2b);
                for key in ["source", "flags", "flavor"] {
                    self.string(state.str(key).unwrap_or_default());
                }
            }
            _ => {
                self.byte(0x12);
                self.string(tag);
                self.value(state);
            }
        }
    }
}
