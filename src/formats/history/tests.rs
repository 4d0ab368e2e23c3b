use super::*;
use crate::formats::provider;
use crate::model::{Message, Scope};

const READING: Reading = Reading {
    continues: false,
    prompts: true,
    results: Some(outcome::result),
};

/// Each exchange is the texts of a request, user and assistant in turn, and then the reply.
fn steps(exchanges: &[&[&str]]) -> Vec<String> {
    let mut history = History::default();
    let mut out = Facts::new(1, Scope::MAIN);
    for (call, texts) in (0u8..).zip(exchanges) {
        let roles = [Role::User, Role::Assistant].into_iter().cycle();
        let message = |(role, text): (Role, &&str)| {
            Message::new(
                role,
                vec![Part::Text {
                    text: (*text).into(),
                }],
            )
        };
        let mut messages: Vec<Message> = roles.zip(*texts).map(message).collect();
        let reply = messages.pop().unwrap();
        history.request(&provider::request_of(messages), READING, &mut out);
        history.reply(Key::of([call]), &reply.parts, READING, &mut out);
    }
    let step = |event: crate::model::Event| match event.fact {
        Fact::Text(text) => Some(text.text),
        Fact::Forget(nodes) => Some(format!("-{}", nodes.len())),
        Fact::Rewind { .. } => Some("back".into()),
        _ => None,
    };
    out.events.into_iter().filter_map(step).collect()
}

#[test]
fn a_prompt_typed_twice_counts_twice_and_history_once() {
    let found = steps(&[
        &["go", "ok"],
        &["go", "ok", "go", "ok"],
        &["go", "ok", "go", "ok", "end", "bye"],
    ]);
    assert_eq!(found, ["go", "ok", "go", "ok", "end", "bye"]);
}

#[test]
fn a_sliding_window_forgets_without_repeating() {
    let found = steps(&[&["a", "1"], &["a", "1", "b", "2"], &["b", "2", "c", "3"]]);
    assert_eq!(found, ["a", "1", "b", "2", "-2", "c", "3"]);
}

#[test]
fn a_conversation_is_taken_up_again_after_another() {
    let found = steps(&[&["a", "1"], &["x", "9"], &["a", "1", "b", "2"]]);
    assert_eq!(found, ["a", "1", "-2", "x", "9", "back", "b", "2"]);
}

#[test]
fn a_reworded_reply_is_not_a_second_one() {
    assert_eq!(
        steps(&[&["a", "1"], &["a", "Plan: 1", "b", "2"]]),
        ["a", "1", "b", "2"]
    );
}
