//! The command with which a run's own agent takes the conversation up again.

use crate::index::Summary;
use crate::text::pasteable;

/// A native id comes from a trace, so it is quoted, and never stands where it could be taken for a flag.
pub fn resume(run: &Summary) -> Option<String> {
    let id = run.native_id.as_deref()?;
    let with_flag = |program: &str, flag: &str| {
        if id.starts_with('-') {
            pasteable(program, &[], &[&format!("{flag}={id}")])
        } else {
            pasteable(program, &[], &[flag, id])
        }
    };
    Some(match run.format.as_str() {
        "claude-code" | "claude-stream" | "claude-sdk" => with_flag("claude", "--resume"),
        "codex" | "codex-stream" | "codex-app-server" => pasteable("codex resume", &[id], &[]),
        "gemini" | "gemini-stream" => with_flag("gemini", "--resume"),
        "copilot-cli" => pasteable("copilot", &[], &[&format!("--resume={id}")]),
        "opencode" | "opencode-stream" => with_flag("opencode", "--session"),
        // Pi has no way to join a flag and its value.
        "pi" | "pi-stream" if !id.starts_with('-') => with_flag("pi", "--session"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_never_a_flag_or_a_second_command() {
        let command = |format: &str, id: &str| {
            resume(&Summary {
                format: format.to_owned(),
                native_id: Some(id.to_owned()),
                ..Summary::default()
            })
        };
        assert_eq!(command("pi", "a; b").unwrap(), "pi --session 'a; b'");
        assert_eq!(
            command("claude-code", "--yolo").unwrap(),
            "claude --resume=--yolo"
        );
        assert_eq!(
            command("codex", "--yolo").unwrap(),
            "codex resume -- --yolo"
        );
        assert_eq!(
            [command("pi", "--yolo"), command("otlp", "a")],
            [None, None]
        );
    }
}
