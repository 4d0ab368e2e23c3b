use sha2::{Digest, Sha256};

use super::*;
use crate::fabric::annotate::{Depth, annotate};
use crate::fabric::fixture::{path, value};

fn decode_error(json: &str) -> String {
    format!(
        "{:#}",
        Value::decode(format!("fvj1:{json}").as_bytes()).unwrap_err()
    )
}

#[test]
fn json_is_read_and_written_as_javascript_does() {
    let cases = [
        (
            r#" { "b" : 1, "10": [ ], "a": 2, "9": { }, "b": 3, "4294967295": 0 } "#,
            r#"{"9":{},"10":[],"b":3,"a":2,"4294967295":0}"#,
        ),
        (
            "[1.0,-0,1E21,1e-7,0.000001,9007199254740993,1e999]",
            "[1,0,1e+21,1e-7,0.000001,9007199254740992,null]",
        ),
        (
            r#""\ud83d\ude00\n\/\ud83d é\u0000""#,
            r#""😀\n/\ud83d é\u0000""#,
        ),
        (r#"{"\udc00":true}"#, r#"{"\udc00":true}"#),
    ];
    for (json, want) in cases {
        assert_eq!(Value::parse(json).unwrap().to_string(), want);
    }
    for bad in [
        "",
        "[1,]",
        "{\"a\":1,}",
        "[,1]",
        "01",
        "1.",
        "-",
        "\"\n\"",
        r#""\x""#,
        r#""\u+123""#,
        r#""\é""#,
        "\"a",
        "nul",
        "1 2",
    ] {
        assert!(Value::parse(bad).is_err(), "{bad}");
    }
}

#[test]
fn escapes_apply_only_after_the_prefix() {
    assert_eq!(value(r#"{"/Undefined@1":null}"#), Value::Undefined);
    assert!(
        Value::decode(br#"{"/Undefined@1":null}"#)
            .unwrap()
            .get("/Undefined@1")
            .is_some()
    );
    assert_eq!(
        value(r#"{"/quote":{"/a":{"/hole":1}}}"#).to_string(),
        r#"{"/a":{"/hole":1}}"#
    );
    assert_eq!(
        value(r#"{"/object":{"/a":{"/Undefined@1":null}}}"#).get("/a"),
        Some(&Value::Undefined)
    );
    assert_eq!(
        value(r#"[{"/hole":4294967294},1]"#).get("4294967294"),
        Some(&Value::Number(1.0))
    );
}

#[test]
fn broken_escapes_are_errors() {
    let cases = [
        (r#"{"/lower":1}"#, "not a tag"),
        (r#"{"/hole":1}"#, "not a tag"),
        (r#"{"/Name@0":1}"#, "not a tag"),
        (r#"{"/BigInt@1":7}"#, "wrong kind"),
        (r#"{"/object":[]}"#, "wrong kind"),
        (r#"{"/x":1,"y":2}"#, "beside other keys"),
        (r#"[{"/hole":0}]"#, "at least 1"),
        (r#"[{"/hole":1e30}]"#, "longer than"),
        (r#"{"__proto__":1}"#, "reserved"),
    ];
    for (json, want) in cases {
        assert!(
            decode_error(json).contains(want),
            "{json}: {}",
            decode_error(json)
        );
    }
}

#[test]
fn equality_is_deep_and_exact() {
    let special = |name| value(&format!(r#"{{"/SpecialNumber@1":"{name}"}}"#));
    assert_eq!(special("NaN"), special("NaN"));
    assert_ne!(special("-0"), value("0"));
    assert_eq!(value(r#"{"a":1,"b":2}"#), value(r#"{"b":2,"a":1}"#));
    assert_eq!(
        value(r#"{"/BigInt@1":"AAE"}"#),
        value(r#"{"/BigInt@1":"AQ"}"#)
    );
    assert_ne!(
        value(r#"[{"/hole":1}]"#),
        value(r#"[{"/Undefined@1":null}]"#)
    );
}

#[test]
fn big_integers_print_in_decimal() {
    for number in [
        0,
        1,
        -1,
        127,
        -128,
        10i128.pow(15),
        -(10i128.pow(30)),
        i128::MAX,
        i128::MIN,
    ] {
        assert_eq!(bigint_digits(&number.to_be_bytes()), number.to_string());
    }
}

#[test]
fn a_string_has_a_length_and_utf16_indexes() {
    let select = |segments| {
        value(r#"{"s":"a😀","l":[1]}"#)
            .select(&path(segments))
            .map(|found| found.to_string())
    };
    assert_eq!(select(&["s", "length"]).unwrap(), "3");
    assert_eq!(select(&["s", "1"]).unwrap(), r#""\ud83d""#);
    assert_eq!(
        [select(&["l", "length"]), select(&["l", "00"])],
        [None, None]
    );
}

#[test]
fn the_hash_is_of_the_canonical_stream() {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    let long = "x".repeat(65);
    let stream = [
        &b"\x11\x24\x01a\x10\x20\x01\xc8\x01\x22\x01\x00\x24\x01b\x23\x3f\xf8\0\0\0\0\0\0\x24\x01c\xf0"[..],
        &Sha256::digest(&long),
        b"\x00",
    ];
    let hash = value(&format!(
        r#"{{"c":"{long}","b":1.5,"a":[null,{{"/hole":200}},true]}}"#
    ))
    .hash();
    assert_eq!(
        hash,
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(stream.concat()))
    );
}

#[test]
fn the_deepest_value_fits_the_stack_and_a_deeper_one_is_refused() {
    let nested = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let main_thread_sized = std::thread::Builder::new().stack_size(8 << 20);
    let check = move || {
        let deep = value(&nested(MAX_DEPTH));
        assert_eq!(annotate(&deep, Depth::Full), deep.clone());
        assert_eq!(
            (deep.depth(), deep.hash().len(), deep.to_string()),
            (MAX_DEPTH, 43, nested(MAX_DEPTH))
        );
        assert!(decode_error(&nested(MAX_DEPTH + 1)).contains("levels deep"));
    };
    main_thread_sized.spawn(check).unwrap().join().unwrap();
}
