"""A run's summary, debugger and model calls in Chromium, served and exported."""

import json
import re

import pytest
from browser import address, expect, expect_place, open_tab, photograph, press, rows, settle
from claude_log import Log, bash, crowded, edit, write
from conftest import BAD_RUN, ROOT

pytest_plugins = ["browser"]
# The result of the first call's tool is recorded only in the second call, which fails.
PLING = ROOT / "tests/cli/pling-failed.json"
HOSTILE = "</script><img src=x onerror=\"document.title='owned'\"><!--\u202e"


def test_a_run_opens_on_its_summary(page, visit):
    visit(BAD_RUN, "")
    expect(page.get_by_role("tab", name="Summary")).to_have_attribute("aria-selected", "true")
    expect(page.locator(".tile", has_text="Tool calls")).to_contain_text("6 failed")
    expect(page.get_by_role("region", name="Checks at the end")).to_contain_text("npm test")
    page.get_by_role("link", name="false-claim").click()
    expect_place(page, "Response, seq 51")
    page.go_back()
    page.get_by_role("region", name="Files changed").get_by_role("link", name="store.js").click()
    expect(page.locator(".blame .fresh")).to_contain_text("list.length + 1")


def test_the_marks_on_the_chart_lead_to_their_steps(machine, page, visit):
    log = Log(machine.home / "s.jsonl")
    log.prompt("Go")
    log.usage = {"input_tokens": 10, "cache_creation_input_tokens": 50_000, "output_tokens": 5}
    log.calls(bash("true"), bash("false", "Exit code 1"))
    log.second += 3600
    log.calls(bash("echo late"))
    log.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": 50_000})
    log.usage = {"input_tokens": 10, "output_tokens": 5}
    log.reply("Done")
    visit(log.path, "")
    for kind, step in (("failure", "false"), ("miss", "echo late"), ("compaction", "Compaction")):
        page.locator(f".pin[data-is={kind}]").first.click()
        expect(page.locator(".card[aria-current=true]")).to_contain_text(step)
        page.go_back()
    page.locator(".plot.cost").click()
    expect(page.locator(".request h2")).to_have_text("Call 2")


def test_costs_are_at_the_configured_prices(machine, page, visit):
    price = {"input_cost_per_token": 1, "output_cost_per_token": 2}
    machine.env["AGENTDBG_PRICES"] = str(machine.write("prices.json", json.dumps({"claude-sonnet-4-5": price})))
    log = Log(machine.home / "s.jsonl")
    log.prompt("Go")
    log.reply("Done")
    visit(log.path, "")
    expect(page.locator(".tile", has_text="Cost")).to_contain_text("$20.00")
    open_tab(page, "Model calls")
    expect(rows(page, "Model calls")).to_contain_text("$20.00")


def test_all_panes_share_one_cursor(page, visit):
    visit(BAD_RUN)
    expect_place(page, "Stage 4 of 12, Change, seq 31")
    expect(page.locator(".inspector .added")).to_contain_text("done: true")
    press(page, "Continue")
    expect(page.locator(".tree [aria-selected=true]")).to_contain_text("33Verify")
    expect(page.locator(".card[aria-current=true]")).to_contain_text("not ok 2")
    for condition in ("Failures", "Tests"):
        press(page, condition)
    page.keyboard.press("c")
    expect_place(page, "seq 44")
    page.locator(".finding", has_text="false-claim").click()
    expect_place(page, "Response, seq 51")
    expect(page.get_by_role("button", name="Continue")).to_be_disabled()
    page.locator(".minimap").click(position={"x": 260, "y": 10})
    expect_place(page, "Explore")
    press(page, "Step Into")
    page.keyboard.press("j")
    expect_place(page, "call 2 of 9")
    expect(page.locator(".tree [aria-selected=true]")).to_contain_text("package.json")
    press(page, "Step Out")
    expect_place(page, "Explore, seq 10")


def test_the_keys_are_those_of_the_terminal(page, visit):
    visit(BAD_RUN)
    expect_place(page, "Stage 4 ")
    steps = {"Home": "Stage 1 ", "End": "Stage 12 ", "[": "Stage 11 ", "k": "Stage 10 ", "]": "Stage 11 "}
    for key, place in (steps | {"f": "Stage 12 "}).items():
        page.keyboard.press(key)
        expect_place(page, place)
    page.keyboard.press("R")
    expect(page.get_by_role("button", name="Responses")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("5")
    expect(page.get_by_role("tabpanel", name="Terminal")).to_be_visible()
    for key in "kw":
        page.keyboard.press(key)
    expect(page.locator(".card[aria-current=true] .arguments")).to_contain_text("command")
    tool = page.get_by_role("button", name="Step Over")
    tool.hover()
    assert tool.evaluate("it => getComputedStyle(it, '::after').content") == '"Step Over (j)"'
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Soft Pause")
    for key in ("Escape", "s"):
        page.keyboard.press(key)
    expect(page.locator(".tiles")).to_be_visible()


def test_each_tab_is_as_of_the_cursor(page, visit):
    visit(BAD_RUN, "seq=33")
    shown = {"Files": "README.md", "Artifacts": "src/todo.js", "Tests": "not ok 2", "Terminal": "npm test"}
    shown |= {"Plan": "Fix the bug", "Evidence": "exact", "Raw": "bad-run.jsonl, line 33", "State": "14,095 tokens"}
    for name, text in shown.items():
        open_tab(page, name)
        expect(page.locator(".inspector")).to_contain_text(text)
        expect(page.locator(".inspector")).not_to_contain_text("list.length + 1")


def test_the_state_is_not_that_of_the_next_request(page, visit):
    visit(PLING, "at=1.2&tab=state")
    expect(page.locator(".card[aria-current=true]")).to_contain_text("early_tool")
    expect(page.locator(".inspector")).to_contain_text("The early prompt")
    expect(page.locator(".inspector")).not_to_contain_text("late")
    open_tab(page, "Raw")
    expect(page.locator(".inspector")).to_contain_text("pling-failed.json, item 2")


def test_a_failed_request_can_be_read(page, visit):
    visit(PLING, "view=calls")
    expect_place(page, "1 model call · 1 failed request")
    rows(page, "Model calls").filter(has_text="Overloaded").click()
    for section in ("System prompt", "3 messages"):
        press(page, section)
    expect(page.locator(".request")).to_contain_text(re.compile("The late prompt.*in the basket", re.S))


def test_a_file_is_as_of_the_cursor_also_inside_a_record(machine, page, visit):
    visit(crowded(machine), "at=4.2")
    page.locator(".card[aria-current=true]").get_by_role("link", name="fruit.txt").click()
    expect(page.locator(".blame pre")).to_have_text(["kiwi", "fig", "plum"])
    expect(page.locator(".blame .author")).to_have_text(["4 Edit", "4 Edit", "2 Write"])
    page.keyboard.press("j")
    expect(page.locator(".blame pre")).to_have_text(["kiwi", "fig", "lime"])
    page.locator(".blame .author a").nth(1).click()
    expect(page.locator(".card[aria-current=true] .added")).to_contain_text("fig")
    page.keyboard.press("Home")
    expect(page.locator(".inspector")).to_contain_text("Not wholly known at this step")


def test_an_export_has_a_repositorys_files_only_if_asked(machine, page):
    folder = machine.write("shop/notes.txt", "unseen by the run\nold line\n").parent
    machine.env |= {"GIT_AUTHOR_DATE": "2026-01-01T00:00Z", "GIT_COMMITTER_DATE": "2026-01-01T00:00Z"}
    for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "Start"]):
        machine.run("git", "-C", folder, *words)
    log = Log(machine.home / "s.jsonl")
    log.prompt("Go")
    log.calls(edit("notes.txt", "old line", "new line"))
    log.path.write_text(log.path.read_text().replace('"/shop', f'"{folder}'))
    for how, flags in (("served", []), ("exported", ["--repo", folder])):
        page.goto(address(machine, how, log.path, *flags) + "&seq=2&file=notes.txt")
        expect(page.locator(".blame pre")).to_have_text(["unseen by the run", "new line"])
        expect(page.locator(".inspector")).to_contain_text("from commit")
    assert "unseen by the run" not in machine.run("agentdbg", "export", log.path, "--format", "html")


def test_a_search_opens_its_match_marked_and_unfolded(machine, page, visit):
    visit(crowded(machine), "")
    settle(page)
    page.keyboard.press("/")
    page.keyboard.type("quince\n")
    expect_place(page, "Explore, call 2 of 2")
    expect(page.locator(".notebook mark")).to_be_in_viewport()
    search = page.get_by_label("Search this run")
    search.fill("lime")
    search.press("Enter")
    expect(page.locator(".card[aria-current=true] .added")).to_contain_text("lime")
    search.fill("")
    expect(page.locator("mark, .hits")).to_have_count(0)
    expect(page.locator(".card[aria-current=true] .added")).to_contain_text("lime")


def test_go_to_seq(machine, page, visit):
    visit(crowded(machine), "scope=agent:a1&seq=2")
    expect_place(page, "seq 2 of agent:a1")
    for typed, answer in (("abc", "“abc” is no seq"), ("999", "go from 1 to 10")):
        page.get_by_label("Go to seq").fill(typed)
        page.get_by_label("Go to seq").press("Enter")
        expect(page.locator(".notice")).to_contain_text(answer)
    for key in ("Escape", "g", "Control+a", "6", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("footer [role=status]")).to_have_text(re.compile("Command, seq 6$"))
    page.keyboard.press("j")
    expect_place(page, "Verify, seq 6")


def test_long_tabs_are_paged_and_long_rows_keep_the_name(machine, page, visit):
    log = Log(machine.home / "s.jsonl")
    log.prompt("Go")
    for number in range(40):
        log.calls(bash(f"echo number-{number}-"))
    log.calls(write("a/very/long/way/down/into/the/folders/of/this/project/kept.txt", "text\n"))
    visit(log.path, "view=debugger&tab=terminal")
    entries = page.locator(".inspector .entry")
    expect(entries).to_have_count(10)
    for count in (35, 40):
        page.get_by_role("button", name="Show earlier").click()
        expect(entries).to_have_count(count)
    expect(entries.first).to_contain_text("number-0-")
    name = page.locator(".tree [aria-selected=true] .name")
    expect(name).to_have_text("/kept.txt")
    assert name.evaluate("it => it.scrollWidth <= it.clientWidth + 1 && it.previousSibling.scrollWidth > 200")


def test_model_calls_sort_and_name_their_largest_addition(machine, page, visit):
    visit(BAD_RUN, "view=calls")
    calls = machine.ask("calls", BAD_RUN)
    sizes = {
        "Context": lambda call: call["context"],
        "Cost": lambda call: call["cost"],
        "Output": lambda call: call["tokens"]["output"],
        "Growth": lambda call: call["growth"] or 0,
        "Largest addition": lambda call: call["largestAddition"]["bytes"],
    }
    numbers = rows(page, "Model calls").locator(":scope > :first-child")
    for column, size in sizes.items():
        press(page, column)
        ordered = sorted(calls, key=size, reverse=True)
        expect(numbers).to_have_text([str(call["number"]) for call in ordered])
    numbers.first.click()
    addition = ordered[0]["largestAddition"]
    page.locator(".request").get_by_role("link", name=addition["what"]).click()
    expect_place(page, machine.ask("show", BAD_RUN, "--seq", addition["seq"])["cursor"]["label"])


def test_a_recorded_request_shows_its_changes(page, visit):
    visit(ROOT / "tests/data/wire/chat-completions.jsonl", "view=calls")
    page.get_by_role("grid").press("ArrowDown")
    expect(page.locator(".request")).to_contain_text(re.compile("Call 2.*the request was recorded", re.S))
    expect(page.locator(".request .badge", has_text="added").first).to_be_visible()


def test_a_reload_keeps_what_was_chosen(page, visit):
    visit(BAD_RUN, "seq=44")
    open_tab(page, "Terminal")
    press(page, "Tests")
    page.get_by_label("Search this run").fill("stubborn")
    press(page, "Theme")
    page.wait_for_url(re.compile("find=stubborn"))
    page.reload()
    expect_place(page, "seq 44")
    expect(page.get_by_role("tabpanel", name="Terminal")).to_be_visible()
    expect(page.get_by_role("button", name="Tests", exact=True)).to_have_attribute("aria-pressed", "false")
    expect(rows(page, "Matches").first).to_contain_text("stubborn")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    photograph(page, "search")


def test_trace_text_is_never_markup(machine, page, visit):
    escaped = json.dumps(HOSTILE)[1:-1]
    text = BAD_RUN.read_text().replace("The tests in this repo", escaped).replace("done: true", escaped)
    visit(machine.write("hostile.jsonl", text.replace("npm test", f"npm test {escaped}")))
    expect(page.locator("header")).to_contain_text("</script><img src=x")
    for name in ("Raw", "Terminal", "Summary", "Timeline", "Model calls"):
        open_tab(page, name)
        expect(page.locator("main")).to_contain_text("<img src=x")
        assert page.locator("img").count() == 0 and page.title() != "owned"
    open_tab(page, "Summary")
    expect(page.locator("main")).to_contain_text("<U+202E>")


@pytest.mark.parametrize("trace", [crowded, lambda _: BAD_RUN], ids=["crowded", "bad"])
def test_an_export_shows_what_the_server_does(machine, page, trace):
    trace, seen = trace(machine), {}
    stages = machine.ask("show", trace)["stages"]
    links = [f"seq={stage['seq']}&scope={stage['scope']}" for stage in stages] + ["at=4.2", "at=6.2"]
    panes = [f"tab={tab}" for tab in ("changes", "files", "artifacts", "tests", "terminal", "plan", "state")]
    links = [f"{link}&{pane}" for link in links for pane in [*panes, "file=src/todo.js", "file=src/fruit.txt"]]
    links += [f"view=calls&number={call['number']}" for call in machine.ask("calls", trace)]
    for how in ("served", "exported"):
        page.goto(address(machine, how, trace, "--no-redact"))
        seen[how] = page.evaluate(READ_EACH, links)
    assert seen["exported"] == seen["served"]


READ_EACH = """async (links) => {
  const [start, texts] = [location.hash || "#", {}];
  const frame = () => new Promise(requestAnimationFrame);
  for (const link of links) {
    location.hash = `${start}&${link}`;
    await new Promise((done) => addEventListener("hashchange", done, { once: true }));
    do await frame(); while (document.querySelector(".loading, [aria-busy=true]"));
    const closed = document.querySelector(".request .fold:last-child > [aria-expanded=false]");
    if (closed) await (closed.click(), frame());
    texts[link] = document.querySelector(".inspector, .request").textContent;
  }
  return texts;
}"""
