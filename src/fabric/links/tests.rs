use std::rc::Rc;

use serde_json::json;

use super::*;
use crate::fabric::fixture::{DID, Fixture, link, link_to, path};
use crate::fabric::scope::Viewer;
use crate::fabric::{Entity, LATEST, Selection, Seq};

fn reach(fixture: &Fixture, seq: Seq) -> Reach {
    Reach::new(&Rc::new(fixture.open()), "", seq)
}

fn try_resolve(
    resolver: &mut Resolver,
    id: &str,
    segments: &[&str],
) -> anyhow::Result<serde_json::Value> {
    let resolved = resolver.resolve(Entity::shared(id), &Selection::Path(path(segments)))?;
    Ok(resolved.value.unwrap_or_default().to_json())
}

fn resolve(fixture: &Fixture, id: &str, segments: &[&str]) -> serde_json::Value {
    try_resolve(&mut Resolver::new(reach(fixture, LATEST)), id, segments).unwrap()
}

#[test]
fn children_are_read_at_the_parents_seq_and_paths_pass_through_links() {
    let fixture = Fixture::new();
    fixture.set("leaf", r#"{"n":1}"#);
    fixture.set("alias", &link_to("leaf"));
    let (own_sibling, through) = (
        link(r#""path":["list","0"]"#),
        link(r#""id":"alias","path":["n"]"#),
    );
    fixture.set(
        "root",
        &format!(
            r#"{{"list":[{}],"own":{own_sibling},"n":{through}}}"#,
            link_to("alias")
        ),
    );
    fixture.set("leaf", r#"{"n":2}"#);

    let mut earlier = Resolver::new(reach(&fixture, 3));
    assert_eq!(
        try_resolve(&mut earlier, "root", &[]).unwrap(),
        json!({"list": [{"n": 1}], "own": {"n": 1}, "n": 1})
    );
    let used: Vec<_> = earlier
        .used()
        .into_iter()
        .map(|used| format!("{}@{}", used.id, used.seq))
        .collect();
    assert_eq!(used, ["root@3", "alias@2", "leaf@1"]);
    assert_eq!(resolve(&fixture, "root", &["own", "n"]), json!(2));
}

#[test]
fn cycles_and_dangling_links_are_marked() {
    let fixture = Fixture::new();
    fixture.set("a", &format!(r#"{{"name":"a","next":{}}}"#, link_to("b")));
    fixture.set(
        "b",
        &format!(
            r#"{{"next":{},"gone":{},"lost":{}}}"#,
            link_to("a"),
            link_to("c"),
            link(r#""path":["no"]"#)
        ),
    );
    fixture.set("knot", &link(r#""path":["x"]"#));
    let want = json!({"name": "a", "next": {
        "next": {"$link": {"id": "a"}, "$unresolved": "cycle"},
        "gone": {"$link": {"id": "c"}, "$unresolved": "dangling"},
        "lost": {"$link": {"path": ["no"]}, "$unresolved": "dangling"},
    }});
    assert_eq!(resolve(&fixture, "a", &[]), want);
    assert_eq!(
        resolve(&fixture, "a", &["next", "next", "next", "next", "name"]),
        json!("a")
    );
    assert_eq!(resolve(&fixture, "knot", &[])["$unresolved"], "cycle");
}

#[test]
fn a_kind_of_scope_resolves_only_when_one_key_fits() {
    let fixture = Fixture::new();
    fixture.set_in("user:ann", "prefs", r#"{"theme":"dark"}"#);
    fixture.set("root", &link(r#""id":"prefs","scope":"user""#));
    assert_eq!(resolve(&fixture, "root", &["theme"]), json!("dark"));

    fixture.set_in("user:bob", "prefs", &link(r#""scope":"user""#));
    let mark = resolve(&fixture, "root", &["theme"]);
    assert_eq!(mark["$unresolved"], "ambiguous");
    assert_eq!(
        mark["$candidates"][0],
        json!({"scope": "user:ann", "seq": 1, "value": "dark"})
    );
    assert_eq!(
        mark["$candidates"][1]["value"]["$candidates"][1],
        json!({"scope": "user:bob", "seq": 3})
    );

    let ann = Some(Viewer {
        did: "ann".into(),
        session: None,
    });
    let mut resolver = Resolver::new(reach(&fixture, LATEST).with_viewer(ann));
    assert_eq!(
        try_resolve(&mut resolver, "root", &["theme"]).unwrap(),
        json!("dark")
    );
}

#[test]
fn other_spaces_are_read_at_their_head_and_links_back_at_the_home_seq() {
    let fixture = Fixture::new();
    let in_space = |id, did| link(&format!(r#""id":"{id}","space":"{did}""#));
    fixture.set("n", "1");
    fixture.set(
        "root",
        &format!(
            "[{},{}]",
            in_space("x", "did:key:zOther"),
            in_space("n", "did:key:zAway")
        ),
    );
    fixture.set("n", "2");
    let other = fixture.sibling("did:key:zOther");
    other.set("x", "0");
    other.set("n", r#""theirs""#);
    other.set("x", &format!("[{},{}]", link_to("n"), in_space("n", DID)));
    let value = try_resolve(&mut Resolver::new(reach(&fixture, 2)), "root", &[]).unwrap();
    assert_eq!(value[0], json!(["theirs", 1]));
    assert_eq!(value[1]["$unresolved"], "unavailable-space");
}

#[test]
fn a_renamed_file_is_the_space_that_its_links_name() {
    let fixture = Fixture::named("dump");
    fixture.set("n", "1");
    let in_space = |id, did| link(&format!(r#""id":"{id}","space":"{did}""#));
    fixture.set(
        "root",
        &format!(
            "[{},{},{}]",
            in_space("n", DID),
            in_space("no", DID),
            in_space("no", "did:key:zAway")
        ),
    );
    let value = resolve(&fixture, "root", &[]);
    assert_eq!(
        [
            &value[0],
            &value[1]["$unresolved"],
            &value[2]["$unresolved"]
        ],
        [&json!(1), &json!("dangling"), &json!("unavailable-space")]
    );
}

#[test]
fn resolution_is_bounded_in_size_and_length() {
    let fixture = Fixture::new();
    for level in 0..40 {
        let next = link_to(&format!("wide{}", level + 1));
        fixture.set(&format!("wide{level}"), &format!("[{next},{next}]"));
    }
    for level in 0..250 {
        fixture.set(
            &format!("long{level}"),
            &link_to(&format!("long{}", level + 1)),
        );
    }
    let mut resolver = Resolver::new(reach(&fixture, LATEST));
    resolver.budget = 1 << 20;
    assert!(
        try_resolve(&mut resolver, "wide0", &[])
            .unwrap_err()
            .to_string()
            .contains("more than 1 MiB")
    );
    assert!(
        try_resolve(&mut resolver, "long0", &[])
            .unwrap_err()
            .to_string()
            .contains("more than 200")
    );
}

fn matches(
    fixture: &Fixture,
    wanted: &str,
    segments: &[&str],
    follow_links: bool,
) -> serde_json::Value {
    let wanted = Value::parse(wanted).unwrap();
    let mut matcher = Matcher::new(reach(fixture, LATEST), &wanted, follow_links);
    json!(
        matcher
            .matches(Entity::shared("root"), &Selection::Path(path(segments)))
            .unwrap()
    )
}

#[test]
fn a_value_matches_as_it_is_printed() {
    let fixture = Fixture::new();
    let stored = format!(
        r#"{{"a":[{{"/hole":1}},{{"/BigInt@1":"AQ"}}],"l":{},"n":{{"/SpecialNumber@1":"NaN"}}}}"#,
        link_to("x")
    );
    for value in [&stored, "{}", &stored] {
        fixture.set("root", value);
    }
    let printed = r#"{"n":null,"l":{"$link":{"id":"x"}},"a":{"$sparseArray":{"length":2,"entries":{"1":{"$bigint":"1"}}}}}"#;
    let want = json!([
        {"scope": "space", "seq": 1, "untilSeq": 2, "links": []},
        {"scope": "space", "seq": 3, "untilSeq": null, "links": []},
    ]);
    assert_eq!(matches(&fixture, printed, &[], false), want);
    assert_eq!(
        matches(&fixture, r#"{"$link":{"id":"y"}}"#, &["l"], false),
        json!([])
    );
}

#[test]
fn each_linked_entity_is_matched_at_its_own_revisions() {
    let fixture = Fixture::new();
    fixture.set("a", r#"{"n":1}"#);
    fixture.set("a", r#"{"n":2}"#);
    fixture.set("b", "3");
    fixture.set("root", &format!("[{},{}]", link_to("a"), link_to("b")));
    // The two never had these values at the same seq.
    let links = json!([
        {"path": ["0"], "space": null, "id": "a", "scope": "space", "seqs": [1]},
        {"path": ["1"], "space": null, "id": "b", "scope": "space", "seqs": [3]},
    ]);
    assert_eq!(
        matches(&fixture, r#"[{"n":1},3]"#, &[], true),
        json!([{"scope": "space", "seq": 4, "untilSeq": null, "links": links}])
    );
    assert_eq!(
        matches(&fixture, "2", &["0", "n"], true)[0]["links"][0]["seqs"],
        json!([2])
    );
    assert_eq!(matches(&fixture, r#"[{"n":1},4]"#, &[], true), json!([]));
    assert_eq!(matches(&fixture, r#"[{"n":1},3]"#, &[], false), json!([]));
}
