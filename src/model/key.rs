use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A stable 64-bit stand-in for a longer identifier or text. Keys live only in indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(#[serde(with = "postcard::fixint::le")] u64);

impl Key {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64(bytes.as_ref()))
    }

    /// The key of this key's text followed by one more field.
    #[must_use]
    pub fn and(self, bytes: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(bytes.as_ref(), self.0))
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub fn bits(self) -> u64 {
        self.0
    }
}

/// Many keys in little room. It may seem to hold a key that it was not given, but never lacks one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeySet(Vec<ShortKey>);

type ShortKey = [u8; 5];

fn short(key: Key) -> ShortKey {
    let [a, b, c, d, e, ..] = key.0.to_be_bytes();
    [a, b, c, d, e]
}

impl KeySet {
    /// Each with the bits that are not kept cleared.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Key> + Clone {
        self.0
            .iter()
            .map(|&[a, b, c, d, e]| Key(u64::from_be_bytes([a, b, c, d, e, 0, 0, 0])))
    }
}

impl FromIterator<Key> for KeySet {
    fn from_iter<I: IntoIterator<Item = Key>>(keys: I) -> Self {
        let mut keys = Vec::from_iter(keys);
        keys.sort_unstable();
        let mut keys = Vec::from_iter(keys.into_iter().map(short));
        keys.dedup();
        Self(keys)
    }
}

impl Serialize for KeySet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_flattened())
    }
}

impl<'de> Deserialize<'de> for KeySet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytes.as_chunks().0.to_vec()))
    }
}
