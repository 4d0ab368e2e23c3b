//! What an error's kind means to a shell and to an HTTP client.

use std::io;

use crate::model::{Error, ErrorKind};

/// Every error is 2, but for a reader of our output that has left.
pub fn exit_code(error: &anyhow::Error) -> u8 {
    let cause = match error.downcast_ref::<serde_json::Error>() {
        Some(error) => error.io_error_kind(),
        None => error.downcast_ref::<io::Error>().map(io::Error::kind),
    };
    // A broken pipe that nothing added a cause to is stdout's; one to a child or a server is an error.
    let is_closed_pipe = cause == Some(io::ErrorKind::BrokenPipe) && error.chain().count() == 1;
    if is_closed_pipe { 0 } else { 2 }
}

pub fn http_status(error: &anyhow::Error) -> u16 {
    match error.downcast_ref::<Error>().map(|error| error.kind) {
        Some(ErrorKind::Invalid) => 400,
        Some(ErrorKind::NotFound) => 404,
        Some(ErrorKind::Ambiguous) => 409,
        None => 500,
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn a_kind_is_found_under_any_context() {
        let error = anyhow!(Error::not_found("there is no run x").hint("try `list`"));
        let error = error.context("cannot read the baseline");
        assert_eq!((exit_code(&error), http_status(&error)), (2, 404));
        assert_eq!(
            format!("{error:#}"),
            "cannot read the baseline: there is no run x; try `list`"
        );
        assert_eq!(http_status(&anyhow!("the disk is full")), 500);
    }
}
