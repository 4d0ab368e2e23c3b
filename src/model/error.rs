//! Errors that are the asker's to mend. Any layer may raise one inside an `anyhow::Error`, and its kind is
//! found through whatever context is added on the way up. An error without a kind is our own failure.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The question makes no sense as it was put.
    Invalid,
    /// It names a run, scope, seq or the like that there is not.
    NotFound,
    /// A name in it fits several things.
    Ambiguous,
}

#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

impl Error {
    /// Another error will do as the message, and brings its causes along.
    fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self {
            kind,
            message: format!("{message:#}"),
            hint: None,
        }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn ambiguous(message: impl Display) -> Self {
        Self::new(ErrorKind::Ambiguous, message)
    }

    /// What to try instead.
    #[must_use]
    pub fn hint(self, hint: impl Display) -> Self {
        Self {
            hint: Some(hint.to_string()),
            ..self
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}
