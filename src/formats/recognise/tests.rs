use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::testing::{Reading, log, records};
use super::*;
use crate::formats::record;

/// Each sample in `tests/data/FORMAT/`, with the name of its format.
fn samples() -> Vec<(&'static str, PathBuf, String)> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    let mut samples = Vec::new();
    for format in crate::formats::all() {
        for entry in data.join(format.name).read_dir().into_iter().flatten() {
            let path = entry.unwrap().path();
            samples.extend(fs::read_to_string(&path).map(|text| (format.name, path, text)));
        }
    }
    samples.sort();
    samples
}

fn start(thread: &str) -> Value {
    json!({"type": "RUN_STARTED", "threadId": thread})
}

fn step() -> Value {
    json!({"type": "STEP_STARTED", "stepName": "é😀"})
}

fn init(session: &str) -> Value {
    json!({"type": "init", "timestamp": 1, "session_id": session})
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

/// Each part's native id and the text of its records.
fn split(file: impl AsRef<[u8]>) -> Vec<(String, String)> {
    let (file, parts) = (file.as_ref(), whole_file(file.as_ref(), None).unwrap());
    if let Head::Shared(format, first) = Head::of(file, None) {
        let streamed = shared_log(format, first, file).unwrap().unwrap();
        assert_eq!(format!("{streamed:?}"), format!("{parts:?}"));
    }
    let part = |part: &Part| {
        let text = String::from_utf8_lossy(&records(part, file).concat()).into_owned();
        (part.identity.native_id.clone().unwrap_or_default(), text)
    };
    parts.iter().map(part).collect()
}

#[test]
fn the_quick_way_agrees_with_the_whole_file() {
    for (name, path, text) in samples() {
        let parts = whole_file(text.as_bytes(), None).unwrap();
        assert!(
            parts.iter().all(|part| part.format.name == name),
            "{path:?}"
        );
        if let Some((format, identity)) = Head::of(text.as_bytes(), None).log() {
            let found: Vec<_> = parts
                .iter()
                .map(|part| (part.format.name, &part.identity, &part.records))
                .collect();
            assert_eq!(
                found,
                [(format.name, &identity, &Records::WholeFile)],
                "{path:?}"
            );
        }
    }
}

#[test]
fn a_log_that_might_have_been_a_document_is_streamed_until_it_shows_one() {
    let message = json!({"role": "user", "content": "Why?"});
    let plain = log(&[message.clone(), message.clone()]);
    let Head::Shared(format, first) = Head::of(plain.as_bytes(), None) else {
        panic!("it would be read whole");
    };
    assert_eq!(split(&plain), [(String::new(), plain.clone())]);
    let with_body = plain + &log(&[json!({"model": "m", "messages": [message]})]);
    let streamed = shared_log(format, first, with_body.as_bytes()).unwrap();
    assert!(streamed.is_none());
}

#[test]
fn no_other_format_claims_a_sample() {
    for (name, path, text) in samples() {
        // A format may build on another, or wrap a plain list of messages, and is then tried first.
        let base = crate::formats::named(name).unwrap().once_read_as;
        let related = [name, base.unwrap_or(name), "messages"];
        for other in crate::formats::all().filter(|format| !related.contains(&format.name)) {
            let claims: Choose<'_> = &|records| identify(records, Some(other));
            assert!(
                parts(text.as_bytes(), claims).is_none(),
                "{other:?} claims {path:?}"
            );
        }
    }
}

#[test]
fn joined_logs_keep_their_line_numbers() {
    let reply = json!({"type": "message", "timestamp": 1});
    let file = log(&[
        init("one"),
        reply.clone(),
        init("two"),
        reply.clone(),
        init("one"),
    ]);
    assert!(Head::of(file.as_bytes(), None).log().is_none());
    let (one, two) = (init("one"), init("two"));
    assert_eq!(
        split(file),
        [
            ("one".to_owned(), format!("{one}\n{reply}\n\n\n{one}\n")),
            ("two".to_owned(), format!("\n\n{two}\n{reply}\n")),
        ]
    );
}

#[test]
fn a_conversation_that_continues_under_another_id_is_one() {
    let mut fork = init("child");
    fork["forked_from"] = json!("parent");
    assert_eq!(split(log(&[fork, init("parent")])).len(), 1);
    let mut resumed = init("new");
    resumed["parentUuid"] = json!("u1");
    assert_eq!(split(log(&[init("old"), resumed])).len(), 1);
}

#[test]
fn the_lines_of_a_growing_file_only_grow() {
    let events = [start("a"), step(), start("b"), step(), start("a"), step()];
    let spread = |event| {
        format!(
            "data: {}\n\n",
            format!("{event:#}").replace('\n', "\ndata: ")
        )
    };
    let events_in_lines: String = events.iter().map(spread).collect();
    for file in [
        log(&events).into_bytes(),
        utf16(&log(&events)),
        events_in_lines.into_bytes(),
    ] {
        let whole = split(&file);
        assert_eq!(whole.len(), 2);
        for end in (0..file.len()).filter(|&end| whole_file(&file[..end], None).is_ok()) {
            for ((id, text), (whole_id, whole_text)) in split(&file[..end]).iter().zip(&whole) {
                let finished: Vec<u8> = lines(text.as_bytes())
                    .filter(|line| line.ends_with(b"\n") || record::is_whole(line))
                    .flatten()
                    .copied()
                    .collect();
                assert!(
                    id == whole_id && whole_text.as_bytes().starts_with(&finished),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn a_document_that_is_cut_short_keeps_its_whole_items_and_says_so() {
    let prompt = |id| json!({"id": id, "type": "user", "content": id});
    let chat = json!({"sessionId": "s", "projectHash": "p", "messages": [prompt("a"), prompt("b"), prompt("cut")]});
    let events = ["a", "b", "cut"].map(
        |id| json!({"type": "TEXT_MESSAGE_CHUNK", "role": "user", "messageId": id, "delta": id}),
    );
    for text in [
        chat.to_string(),
        format!("{chat:#}"),
        format!("{:#}", json!(events)),
    ] {
        let at = text.find("cut").unwrap();
        for end in [at, text[..at].rfind('{').unwrap()] {
            let file = &text.as_bytes()[..end];
            let reading = Reading::of_parts(&whole_file(file, None).unwrap(), file);
            assert_eq!(
                reading.story(),
                ["Prompt: a", "Prompt: b"],
                "{}",
                &text[..end]
            );
            assert_eq!(reading.damage.len(), 1);
        }
    }
}

#[test]
fn a_broken_item_of_an_array_costs_no_other() {
    let file = format!(
        "{:#}",
        json!([start("a"), {"type": "RAW", "x": "bad"}, step()])
    )
    .replace("bad\"", "bad");
    let parts = whole_file(file.as_bytes(), None).unwrap();
    assert_eq!(Reading::of_parts(&parts, file.as_bytes()).damage.len(), 1);
    assert_eq!(records(&parts[0], &[])[2], step().to_string().as_bytes());
}

#[test]
fn a_named_format_needs_no_recognising() {
    let format = crate::formats::named("gemini-stream");
    let parts = whole_file(br#"{"type":"message"}"#, format).unwrap();
    assert_eq!(parts[0].format.name, "gemini-stream");
    assert!(whole_file(b"words", format).is_err());
}

#[test]
fn what_is_no_trace_is_named() {
    let cases: [(&[u8], &str); 14] = [
        (b" \n", "it is empty"),
        (b"\0\0\0\0\0", "only NUL bytes"),
        (b"<!DOCTYPE html><html>", "an HTML page"),
        (b"a,b\n1,2\n", "CSV"),
        (b"\x89PNG\r\n", "a PNG image"),
        (b"\x01\x02\xF0\x03\x04", "binary data"),
        (
            b"version https://git-lfs.github.com/spec/v1\n",
            "git lfs pull",
        ),
        (
            b"{\n  \"name\": 1,\n  \"version\": 2\n}",
            "has name, version",
        ),
        (b"[]", "holds no records"),
        (b"{\n'a': 1}", "key must be a string at line 2"),
        (b"Error: no such session\n", "text without trace records"),
        (
            b"# Events\n\nEach starts with `{\"type\":\"RUN_STARTED\"}`.\n",
            "text without trace records",
        ),
        (
            b"# Logs\n\n```json\n{\n\"all\": [\n{\"role\": \"user\", \"content\": \"...\"}\n]}\n```\n",
            "text without trace records",
        ),
        (
            b"SQLite format 3\0\n{\"type\":\"RUN_STARTED\"}\n",
            "an SQLite database",
        ),
    ];
    for (file, words) in cases {
        let message = whole_file(file, None).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

/// Every value inside a JSON value, by pointer.
fn pointers(value: &Value, at: &str, found: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, child)| (index.to_string(), child))
            .collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        let pointer = format!("{at}/{key}");
        pointers(child, &pointer, found);
        found.push(pointer);
    }
}

fn read_if_recognised(file: &[u8]) {
    Head::of(file, None);
    if let Ok(parts) = whole_file(file, None) {
        assert!(!parts.is_empty());
        Reading::of_parts(&parts, file);
    }
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn cut_and_overwritten_samples_never_panic(
        end: Index,
        changes in prop::collection::vec((any::<Index>(), prop::sample::select(&b"\0\n\r\"\\{}[],:u9\xC3\xFF"[..])), 0..20),
    ) {
        for (_, _, text) in samples() {
            let mut file = text.into_bytes();
            for (at, byte) in &changes {
                *at.get_mut(&mut file) = *byte;
            }
            read_if_recognised(&file[..end.index(file.len())]);
        }
    }

    #[test]
    fn fields_of_any_type_never_panic(changes in prop::collection::vec((any::<Index>(), 0..9_usize), 1..60)) {
        let odd = json!([null, true, -1, u64::MAX, 1e300, "", "é", [[]], {}]);
        for (_, _, text) in samples() {
            let values: Vec<Value> = match serde_json::from_str(&text) {
                Ok(document) => vec![document],
                Err(_) => text.lines().filter_map(|line| serde_json::from_str(&record::json_text(line.as_bytes())?).ok()).collect(),
            };
            let mut all = Value::Array(values);
            let mut places = Vec::new();
            pointers(&all, "", &mut places);
            for (place, kind) in &changes {
                if let Some(field) = all.pointer_mut(place.get::<String>(&places)) {
                    *field = odd[kind].clone();
                }
            }
            read_if_recognised(log(all.as_array().unwrap()).as_bytes());
        }
    }
}
