use serde_json::json;

use super::*;
use crate::formats::reader::{outline, read_all};
use crate::formats::recognise::testing::Reading;
use crate::model::{Action, FileOp, ToolCall};

#[test]
fn a_session_has_its_outcomes_inside_its_results() {
    let reading = Reading::of(
        &FORMATS[0],
        include_str!("../../../tests/data/cline/session.messages.json"),
    );
    assert_eq!(
        reading.story(),
        [
            "Prompt: Run the tests",
            "Injected: [SYSTEM] Finish.",
            "call run_commands",
            "result failed",
            "Reply: One fails."
        ]
    );
    assert_eq!(
        (reading.results()[0].exit_code, reading.tokens()),
        (Some(1), [700, 400, 50])
    );
}

#[test]
fn a_task_has_its_calls_in_text_and_its_usage_and_last_reply_apart() {
    let said =
        |role, text: &str| json!({"role": role, "content": [{"type": "text", "text": text}]});
    let history = [
        said("user", "<task>\nSay hi\n</task>"),
        said(
            "assistant",
            "So.\n<write_to_file>\n<path>a.html</path>\n<content>\n<b>hi</b>\n</content>\n</write_to_file>",
        ),
        said(
            "user",
            "[write_to_file for 'a.html'] Result:\nSaved.\n<final_file_content path=\"a.html\">\n<b>hi</b>\n</final_file_content>",
        ),
    ];
    let request = |before: i64, read: u64| {
        let text = json!({"tokensIn": 100, "tokensOut": 1, "cacheReads": read}).to_string();
        json!({"say": task::REQUEST, "conversationHistoryIndex": before, "text": text})
    };
    let shown = [
        request(-1, 50),
        request(1, 900),
        json!({"say": "completion_result", "text": "Done"}),
    ];
    let events = read_all(
        &FORMATS[0],
        task::records(&history, &shown).iter().map(String::as_str),
    );
    let mut steps = outline(&events);
    steps.retain(|step| !step.starts_with("ok "));
    assert_eq!(
        steps,
        [
            "Prompt Say hi",
            "model None",
            "Reply So.",
            r#"call write_to_file {"path":"a.html","content":"<b>hi</b>"}"#,
            "model Some(101)",
            "model Some(1001)",
            "Reply Done"
        ]
    );
    let written = events.iter().find_map(|event| match &event.fact {
        Fact::ToolCall(ToolCall {
            action: Action::Edit { changes },
            ..
        }) => Some(&changes[0].op),
        _ => None,
    });
    assert_eq!(
        written,
        Some(&FileOp::Write {
            content: "<b>hi</b>".into(),
            created: false
        })
    );
}
