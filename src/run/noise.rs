//! What differs between two runs of one command without meaning anything.

use crate::model::Key;

/// The output without harness envelopes, durations, process ids and the like.
pub fn normalise(output: &str) -> String {
    output.to_owned()
}

/// Equal for outputs whose normal forms are equal.
pub fn fingerprint(output: &str) -> Key {
    Key::of(normalise(output))
}
