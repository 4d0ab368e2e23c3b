use serde_json::{Value, json};

use super::*;
use crate::formats::recognise::testing::{Reading, log};
use crate::model::{FileOp, ToolResult, patch};

fn read(events: &[(&str, Value)]) -> Reading {
    let event = |(id, (kind, data)): (usize, &(&str, Value))| json!({"type": kind, "data": data, "id": id.to_string(), "parentId": null});
    Reading::of(
        &FORMATS[0],
        log(&Vec::from_iter(events.iter().enumerate().map(event))),
    )
}

fn result_of(tool: &str, arguments: Value, result: Value) -> ToolResult {
    let reading = read(&[
        (
            "tool.execution_start",
            json!({"toolCallId": "c", "toolName": tool, "arguments": arguments}),
        ),
        (
            "tool.execution_complete",
            json!({"toolCallId": "c", "success": true, "result": result}),
        ),
    ]);
    reading.results()[0].clone()
}

#[test]
fn the_sample_reads_as_its_story_with_usage_counted_once() {
    let reading = Reading::of(
        &FORMATS[0],
        include_str!("../../../tests/data/copilot-cli/events.jsonl"),
    );
    assert_eq!(
        reading.story(),
        [
            "Prompt: Run the tests",
            "call bash",
            "result failed",
            "Reply: One test fails."
        ]
    );
    assert_eq!(reading.tokens(), [700, 400, 50]);
}

#[test]
fn a_running_total_counts_what_it_adds() {
    let shutdown = |input: u64| {
        (
            "session.shutdown",
            json!({"modelMetrics": {"m": {"usage": {"inputTokens": input, "outputTokens": 5}}}}),
        )
    };
    assert_eq!(read(&[shutdown(100), shutdown(250)]).tokens(), [250, 0, 5]);
}

#[test]
fn a_command_came_out_as_its_exit_code_says() {
    for (output, status) in [
        ("x\n<shellId: 3 completed with exit code 2>", "failed"),
        ("<exited with exit code 0>", "ok"),
        (
            "<command with shellId: 3 is still running after 30 seconds.>",
            "unknown",
        ),
    ] {
        let result = result_of(
            "bash",
            json!({"command": "make"}),
            json!({"content": output}),
        );
        assert_eq!(result.status.name(), status);
    }
}

#[test]
fn a_view_gives_as_much_of_the_file_as_it_shows() {
    let view = |arguments, output: &str| {
        let result = result_of(
            "view",
            arguments,
            json!({"content": output, "detailedContent": "\ndiff --git a b"}),
        );
        result.files[0].op.clone()
    };
    let whole = FileOp::Read {
        content: "a\n\nb\n".into(),
    };
    assert_eq!(view(json!({"path": "f"}), "a\n\nb\n"), whole);
    assert_eq!(view(json!({"path": "f"}), "1. a\n2. \n3. b\n4. "), whole);
    let lines = |first_line, text: &str| FileOp::ReadLines {
        first_line,
        text: text.into(),
    };
    assert_eq!(
        view(json!({"path": "f", "view_range": [3, 3]}), "3. b"),
        lines(3, "b\n")
    );
    assert_eq!(
        view(json!({"path": "f"}), "a\n[Output truncated]\nz\n"),
        lines(1, "")
    );
}

#[test]
fn an_edit_is_what_its_diff_says() {
    let diff = "\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-b  =  1\n+b = 2\n \n";
    let arguments = json!({"path": "f", "old_str": "b = 1", "new_str": "b = 2"});
    let result = result_of(
        "edit",
        arguments,
        json!({"content": "Updated", "detailedContent": diff}),
    );
    let FileOp::Patch { hunks } = &result.files[0].op else {
        panic!("{result:?}");
    };
    assert_eq!(patch::apply("a\nb  =  1\n", hunks).unwrap(), "a\nb = 2\n");
}

#[test]
fn a_turn_ends_on_a_message_without_calls_even_if_that_is_empty() {
    let ends = |requests: Value| {
        let message = json!({"content": "", "toolRequests": requests});
        let reading = read(&[
            ("assistant.message", message),
            ("assistant.turn_end", json!({})),
        ]);
        (reading.facts.iter()).any(|it| matches!(it, Fact::TurnEnd(TurnEnd::Completed)))
    };
    assert!(ends(json!([])) && !ends(json!([{"toolCallId": "c", "name": "bash"}])));
}
