use serde_json::{Value, json};

use super::Project;
use crate::support::column;
use crate::trace::Trace;

const OLD: &str = "function total(items) {\n  return items.length;\n}\n";
const TAX: &str = "function withTax(price, rate) {\n  const factor = 1 + rate / 100;\n\n  return round(price * factor, 'half-even');\n}\n";

fn adds_tax(session: &str) -> Trace {
    let trace = Trace::new(session)
        .prompt("Look around")
        .reply("Seen.")
        .prompt("Add tax");
    trace
        .reply("I will add it.")
        .edit("cart.js", OLD, &format!("{OLD}{TAX}"))
}

impl Project {
    /// The native id of each line's run, or `-`.
    #[track_caller]
    fn authors(&self, arguments: &[&str]) -> String {
        let answer = self.ask(&[&["why"], arguments].concat()).json();
        let runs = answer["runs"].as_array().unwrap();
        let name = |id: Value| {
            runs.iter()
                .find(|run| run["id"] == id)
                .map_or("-", |run| run["nativeId"].as_str().unwrap())
        };
        column(&answer["lines"], "run")
            .into_iter()
            .map(name)
            .collect()
    }
}

#[test]
fn a_line_leads_to_its_prompt_whether_committed_or_not() {
    let project = Project::with(&[("cart.js", OLD)]);
    let run = project.load_at(2, &adds_tax("a"));
    project.write("app/cart.js", format!("{OLD}{TAX}"));
    let mut expected = json!({ "path": "cart.js", "line": 5, "text": "  const factor = 1 + rate / 100;", "commit": null,
        "run": run, "scope": "space", "seq": 5, "promptSeq": 3, "evidence": "correlated" });
    assert_eq!(
        project.answer(&["why", "cart.js:5"])["lines"],
        json!([expected])
    );
    expected["commit"] = project.commit(3, &[]).into();
    assert_eq!(
        project.answer(&["why", "cart.js:5"])["lines"],
        json!([expected])
    );

    assert_eq!(project.authors(&["cart.js"]), "---aaaaa");
    assert_eq!(project.authors(&["cart.js:8"]), "a");
    project.ask(&["why", "cart.js:1-2"]).expect_code(1);
    let text = project.ok(&["why", "app/cart.js:5"]);
    for part in [
        "Add tax",
        "I will add it.",
        "+  const factor",
        &format!("agentdbg show {run} --seq 5"),
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn it_survives_formatters_renames_and_squashes() {
    let project = Project::with(&[("cart.js", OLD)]);
    project.load_at(2, &adds_tax("a"));
    project.commit(3, &[("other.txt", "meanwhile\n")]);
    let formatted = TAX.replace(
        "round(price * factor, 'half-even')",
        "round(\n    price * factor,\n    \"half-even\",\n  )",
    );
    project.commit(4, &[("cart.js", &format!("{OLD}{formatted}"))]);
    assert_eq!(project.authors(&["--commit", "HEAD"]), "aaaaaaaa");
    project.commit(5, &[("cart.js", &format!("{OLD}{TAX}").replace('\'', "`"))]);
    project.at(6, "git mv cart.js basket.js; git commit -qm Rename");
    assert_eq!(project.authors(&["basket.js"]), "---aaaaa");
    assert_eq!(project.authors(&["--commit", "HEAD~3..HEAD"]), "aaaaa");
}

#[test]
fn a_new_file_is_known_under_another_name_and_from_the_shell() {
    let project = Project::with(&[]);
    let trace = Trace::new("a")
        .prompt("Go")
        .shell(&format!("cat > tax.js <<'EOF'\n{TAX}EOF"), "");
    project.load_at(2, &trace);
    project.commit(3, &[("lib/vat.js", TAX)]);
    assert_eq!(project.authors(&["--commit", "HEAD"]), "aaaaa");
}

#[test]
fn readers_movers_latecomers_and_forks_wrote_nothing() {
    let project = Project::with(&[("cart.js", OLD)]);
    let original = adds_tax("o");
    let mut fork = Trace::new("f");
    fork.records.clone_from(&original.records);
    for record in &mut fork.records {
        (record["sessionId"], record["forkedFrom"]) = (json!("f"), json!({ "sessionId": "o" }));
    }
    project.load_at(2, &fork);
    project.load_at(2, &original);
    project.load_at(
        3,
        &Trace::new("r")
            .prompt("Read")
            .shell("cat cart.js", &format!("{OLD}{TAX}")),
    );
    let mover = Trace::new("m")
        .prompt("Split")
        .create("tax.js", TAX)
        .edit("cart.js", TAX, "");
    project.commit(4, &[("cart.js", &format!("{OLD}{TAX}"))]);
    project.load_at(5, &adds_tax("l"));
    assert_eq!(project.authors(&["--commit", "HEAD"]), "ooooo");

    project.load_at(6, &mover);
    project.write("app/cart.js", OLD);
    project.write("app/tax.js", TAX);
    assert!(!project.authors(&["tax.js"]).contains('m'));
    project.commit(7, &[]);
    assert_eq!(project.authors(&["tax.js"]), "ooooo");
    let moved = project.answer(&["why", "--commit", "HEAD"]);
    assert_eq!(
        (&moved["runs"][0]["nativeId"], &moved["runs"][0]["lines"]),
        (&json!("m"), &json!(0))
    );
}

#[test]
fn a_persons_lines_are_nobodys() {
    let project = Project::with(&[("cart.js", OLD)]);
    project.load_at(2, &adds_tax("a"));
    let tweaked = format!("{OLD}{}", TAX.replace("100", "1000"));
    project.commit(3, &[("cart.js", &tweaked)]);
    assert_eq!(project.authors(&["cart.js:4-7"]), "a--a");
    assert!(
        project
            .ok(&["why", "--repo", "app", "--commit", "HEAD"])
            .contains("No run explains 2 of 5 lines (40%)")
    );

    // Neither a line that it once wrote elsewhere, nor another project's file of this name, nor a trailer.
    let foreign = Trace::new("x").prompt("Go").create("cart.js", "class Basket extends Component {}\nconst factor = 1 + rate / 100;\nexport default connect(mapStateToProps)(Basket);\n");
    project.load_at(4, &foreign);
    project.write(
        "app/cart.js",
        format!("function net(rate) {{\n  const factor = 1 + rate / 100;\n}}\n{tweaked}"),
    );
    project.at(5, "git commit -qam Net -m 'Session: a'");
    assert_eq!(
        project
            .ask(&["why", "--commit", "HEAD"])
            .expect_code(1)
            .json()["runs"],
        json!([])
    );
}

#[test]
fn the_run_that_made_a_commit_is_preferred() {
    let project = Project::with(&[("cart.js", OLD)]);
    project.write("app/cart.js", format!("{OLD}{TAX}"));
    let commit = project.at(
        2,
        "git add -A; git commit -qm Tax --date 2026-03-01T02:00:30Z; git rev-parse HEAD",
    );
    let maker = adds_tax("m").shell(
        "git commit -am Tax",
        &format!("[main {}] Tax", &commit[..7]),
    );
    project.load_at(2, &maker);
    let rival = Trace::new("r")
        .prompt("Wait")
        .reply("Yes")
        .prompt("Wait")
        .reply("Yes")
        .prompt("Wait")
        .reply("Yes");
    project.load_at(2, &rival.edit("cart.js", OLD, &format!("{OLD}{TAX}")));
    let answer = project.answer(&["why", "--commit", "HEAD"]);
    assert_eq!(
        (
            column(&answer["runs"], "nativeId"),
            &answer["runs"][0]["commits"]
        ),
        (vec![json!("m")], &json!([commit]))
    );
}

#[test]
fn a_client_is_shown_no_line_that_no_run_holds() {
    let project = Project::with(&[("cart.js", OLD)]);
    project.load_at(2, &adds_tax("a"));
    project.commit(3, &[("cart.js", &format!("{OLD}{TAX}// private words\n"))]);
    project.write("app/.env", "private words\n");
    let call = |id: u32, arguments: Value| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "why", "arguments": arguments } });
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    project.write(
        "asked",
        crate::support::json_lines(&[
            json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
            json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
            call(2, json!({ "path": "cart.js" })),
            call(3, json!({ "path": ".env" })),
            call(4, json!({ "path": "cart.js", "repo": "." })),
        ]),
    );
    let told = project.at(4, "agentdbg mcp < ../asked");
    assert!(
        told.contains("const factor") && !told.contains("private"),
        "{told}"
    );
    assert!(
        told.contains("has no file .env") && told.contains("no parameter `repo`"),
        "{told}"
    );
}

#[test]
fn a_brace_goes_with_its_own_block() {
    let project = Project::with(&[("cart.js", &format!("{OLD}\nexport default total;\n"))]);
    let trace = Trace::new("a")
        .prompt("Go")
        .edit("cart.js", "export", &format!("{TAX}\nexport"));
    project.load_at(2, &trace);
    let by_hand = OLD.replace("length", "size");
    project.write(
        "app/cart.js",
        format!("{by_hand}\n{TAX}\nexport default total;\n"),
    );
    assert_eq!(project.authors(&["cart.js"]), "----aaaaaa-");
}

#[test]
fn a_subagents_line_leads_to_the_users_prompt() {
    let project = Project::with(&[("cart.js", OLD)]);
    let edit =
        json!({ "file_path": "cart.js", "old_string": OLD, "new_string": format!("{OLD}{TAX}") });
    let mut events = [
        json!({ "agentdbg": 1, "run": "n", "cwd": "/work/tree" }),
        json!({ "type": "prompt", "text": "Add tax" }),
        json!({ "type": "tool_call", "id": "t", "name": "Task", "input": { "prompt": "Write withTax" } }),
        json!({ "type": "subagent", "scope": "agent:w", "call": "t" }),
        json!({ "type": "prompt", "scope": "agent:w", "text": "Write withTax" }),
        json!({ "type": "tool_call", "scope": "agent:w", "id": "e", "name": "Edit", "input": edit }),
        json!({ "type": "tool_result", "scope": "agent:w", "id": "e", "status": "ok" }),
        json!({ "type": "tool_result", "id": "t", "status": "ok" }),
    ];
    for (second, event) in events.iter_mut().enumerate().skip(1) {
        event["time"] = format!("2026-03-01T02:00:0{second}Z").into();
    }
    project.write("run.jsonl", crate::support::json_lines(&events));
    project.load("run.jsonl");
    project.commit(3, &[("cart.js", &format!("{OLD}{TAX}"))]);
    let step = &project.answer(&["why", "cart.js:5"])["steps"][0];
    assert_eq!([&step["scope"], &step["prompt"]], ["agent:w", "Add tax"]);
}

#[test]
fn a_commit_that_only_removes_names_the_remover() {
    let project = Project::with(&[("cart.js", &format!("{OLD}{TAX}"))]);
    project.load_at(
        2,
        &Trace::new("a").prompt("Drop tax").edit("cart.js", TAX, ""),
    );
    project.commit(3, &[("other.txt", "first\n")]);
    project.commit(3, &[("cart.js", OLD)]);
    let run = &project.answer(&["why", "--commit", "HEAD"])["runs"][0];
    assert_eq!([&run["lines"], &run["removed"]], [0, 3]);
}
