use serde_json::{Value, json};

use super::*;
use crate::model::Scope;

/// Keeps what it is handed, parsed as strictly as any reader would.
#[derive(Default)]
struct Collector(Vec<Value>);

impl Resumable for Collector {
    fn read(&mut self, record: &str, _: &mut Facts) -> serde_json::Result<()> {
        self.0.push(serde_json::from_str(record)?);
        Ok(())
    }

    fn checkpoint(&self) -> postcard::Result<Vec<u8>> {
        Ok(Vec::new())
    }
}

fn collect(line: impl AsRef<[u8]>) -> (Vec<Value>, Option<Damage>) {
    let mut collector = Collector::default();
    let damage = read(
        &mut collector,
        line.as_ref(),
        &mut Facts::new(1, Scope::MAIN),
    );
    (collector.0, damage)
}

#[test]
fn framing_around_a_record_is_no_damage() {
    for line in [
        "{\"a\":1}\r\n",
        "\u{feff}{\"a\":1}\n",
        "data:{\"a\":1}\n",
        "2026-01-02T03:04:05.1234567Z data: {\"a\":1}\n",
        "[03:04:05] [agent] {\"a\":1}\n",
        "\x1b[32m{\"a\":1}\x1b[0m\n",
        "  {\"a\":1,},\n",
    ] {
        assert_eq!(collect(line), (vec![json!({"a": 1})], None), "{line:?}");
    }
}

#[test]
fn a_line_of_framing_yields_nothing() {
    for line in [
        " \r\n",
        ": ping\n",
        "event: message\n",
        "data: [DONE]\n",
        "2026-01-02 03:04:05 \n",
        "[03:04:05] id: 7\n",
        "```json\n",
    ] {
        assert_eq!(collect(line), (vec![], None), "{line:?}");
        assert_eq!(json_text(line.as_bytes()), None);
    }
}

#[test]
fn flawed_records_are_read_and_reported() {
    let cases: [(&[u8], Value, &str); 7] = [
        (b"\0\0{\"a\":1}\0\n", json!(1), "NUL bytes"),
        (
            b"{\"a\":\"caf\xe9\"}",
            json!("caf\u{fffd}"),
            "invalid UTF-8",
        ),
        (
            br#"{"a":"\ud83d\ude00\ud83d"}"#,
            json!("😀\u{fffd}"),
            "half a surrogate",
        ),
        (
            br#"{"a":"\\\uDE00"}"#,
            json!("\\\u{fffd}"),
            "half a surrogate",
        ),
        (b"{\"a\":\"x\ty\"}", json!("x\ty"), "a control character"),
        (br#"{"a":"C:\dev"}"#, json!(r"C:\dev"), "a backslash"),
        (br#"{"a":[NaN,-Infinity]}"#, json!([null, null]), "NaN"),
    ];
    for (line, value, cause) in cases {
        let (records, damage) = collect(line);
        let damage = damage.expect(cause);
        assert_eq!(records, [json!({"a": value})]);
        assert!(
            damage.recovered && damage.cause.starts_with(cause),
            "{damage:?}"
        );
    }
}

#[test]
fn an_escaped_backslash_starts_no_surrogate() {
    assert_eq!(
        collect(r#"{"a":"\\ud83d"}"#),
        (vec![json!({"a": r"\ud83d"})], None)
    );
}

#[test]
fn a_broken_record_costs_no_other() {
    let whole = json!({"b": {"c": 2}});
    for line in [
        format!(r#"{{"a":[{{"x":1}},{{"y":"cut he{whole}"#),
        format!(r#"{{"a":12{whole}"#),
        format!(r#"{{"a{whole}"#),
        format!(r#"{whole}{{"a":{{"x":1}}"#),
        format!("{{\"a\":\0\0\0{whole}"),
        format!(r#"ail","x":{{"y":1}}}}{whole}"#),
    ] {
        let lost = Some(Damage::lost("an incomplete record"));
        assert_eq!(collect(&line), (vec![whole.clone()], lost), "{line}");
    }
}

#[test]
fn records_run_together_are_all_read() {
    let (records, damage) = collect(r#"{"a":1}{"a":2} {"a":3}"#);
    assert_eq!(records.len(), 3);
    assert_eq!(
        damage,
        Some(Damage::recovered("several records on one line"))
    );
}

#[test]
fn what_is_lost_has_a_cause() {
    for (line, cause) in [
        ("npm warn deprecated {thing}", "not a JSON record"),
        (r#"{"a":{"b":1}"#, "an incomplete record"),
        (
            r#"{"a":1 2}"#,
            "invalid JSON: expected `,` or `}` at column 8",
        ),
    ] {
        assert_eq!(collect(line), (vec![], Some(Damage::lost(cause))));
    }
}

#[test]
fn nesting_of_any_depth_is_safe() {
    let open = r#"{"a":"#.repeat(20_000);
    let (records, damage) = collect(format!(
        r#"{{"id":7,"deep":{open}1{}}}"#,
        "}".repeat(20_000)
    ));
    assert_eq!(records[0]["id"], 7);
    assert!(damage.unwrap().cause.starts_with("nested too deeply"));
    assert_eq!(collect(open).0, [] as [Value; 0]);
}

#[test]
fn no_start_of_a_record_is_whole() {
    let line = r#"data: {"a":{"b":"}"},"c":[{"d":1}]}"#;
    assert!(is_whole(line.as_bytes()));
    assert!((0..line.len()).all(|end| !is_whole(&line.as_bytes()[..end])));
}
