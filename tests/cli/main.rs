//! The real binary, run as a user would run it, in a home folder of its own.

#![allow(dead_code)]

mod support;
