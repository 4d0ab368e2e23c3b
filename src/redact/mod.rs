//! Secret patterns and their replacement.
