"""The page in real Chromium. With SCREENSHOTS set to a folder, it leaves pictures there."""

import json
import os
import shutil
from datetime import UTC, datetime

import pytest
from conftest import BAD_RUN, GOOD_RUN, ROOT
from playwright.sync_api import expect, sync_playwright

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\"><!--\u202e"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Every test also holds the page to an empty console, and to fetching from nowhere else."""
    opened, complaints = browser.new_page(viewport={"width": 1440, "height": 900}), []
    opened.on("console", lambda message: complaints.append(message.text))
    opened.on("pageerror", lambda error: complaints.append(error))
    own = ("http://127.0.0.1", "file:", "blob:")
    opened.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
    yield opened
    assert complaints == [] and opened.locator(".error:visible").all_inner_texts() == []
    opened.close()


@pytest.fixture(params=["served", "exported"])
def visit(request, machine, page):
    def open_run(trace):
        if request.param == "served":
            return page.goto(machine.serve(trace)["url"])
        machine.run("agentdbg", "export", trace, "-o", "run.html")
        return page.goto((machine.home / "run.html").as_uri())

    return open_run


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def expect_place(page, text):
    expect(page.locator("footer")).to_contain_text(text)


def photograph(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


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
    photograph(page, "debugger")
    page.reload()
    expect_place(page, "seq 44")
    page.locator(".finding", has_text="false-claim").click()
    expect_place(page, "Response, seq 51")
    expect(page.get_by_role("button", name="Continue")).to_be_disabled()
    page.locator(".minimap").click(position={"x": 300, "y": 10})
    expect_place(page, "Explore")
    press(page, "Step Into")
    page.keyboard.press("j")
    expect_place(page, "call 2 of 9")
    expect(page.locator(".tree [aria-selected=true]")).to_contain_text("package.json")
    press(page, "Step Out")
    expect_place(page, "Explore, seq 10")


def test_each_tab_is_as_of_the_cursor(page, visit):
    visit(BAD_RUN)
    press(page, "Continue")
    expect_place(page, "seq 33")
    shown = {
        "Files": "README.md",
        "Artifacts": "src/todo.js",
        "Tests": "not ok 2",
        "Terminal": "$ npm test",
        "Plan": "Fix the bug",
    }
    shown |= {"Evidence": "exact", "Raw": "Where this data comes from", "State": "14,095 tokens"}
    for name, text in shown.items():
        open_tab(page, name)
        expect(page.locator(".inspector")).to_contain_text(text)
        expect(page.locator(".inspector")).not_to_contain_text("list.length + 1")


def test_the_timeline_filters_folds_and_clears(page, visit):
    visit(ROOT / "tests/data/pi-stream/run.jsonl")
    open_tab(page, "Timeline")
    expect_place(page, "25 of 25 events")
    page.get_by_role("button", name="agent ").click()
    expect(page.locator(".events .rows")).not_to_contain_text("message_end")
    page.get_by_role("button", name="agent ").click()
    page.get_by_label("Filter by text").fill("TOOL_EXECUTION_END")
    expect(page.locator(".events .rows")).not_to_contain_text("message_end")
    page.locator(".events .rows .row").first.click()
    expect(page.locator(".record")).to_contain_text("toolCallId")
    with page.expect_download() as download:
        control = page.get_by_label("Export").or_(page.get_by_role("button", name="Export"))
        control.select_option("json") if page.url.startswith("http") else control.click()
    assert "agent_start" not in download.value.path().read_text()
    page.get_by_label("Filter by text").fill("")
    press(page, "Clear")
    expect_place(page, "0 of 25 events")
    press(page, "Restore")
    expect_place(page, "25 of 25 events")
    photograph(page, "timeline")


def test_model_calls_show_their_changes(page, visit):
    visit(ROOT / "tests/data/wire/chat-completions.jsonl")
    open_tab(page, "Model calls")
    page.locator(".rows .row").nth(1).click()
    expect(page.locator(".call")).to_contain_text("the request was recorded")
    expect(page.locator(".call .badge", has_text="added").first).to_be_visible()
    page.emulate_media(color_scheme="dark")
    photograph(page, "calls")


def test_trace_text_is_never_markup(machine, page, visit):
    escaped = json.dumps(HOSTILE)[1:-1]
    text = (
        BAD_RUN.read_text()
        .replace("The tests in this repo", escaped)
        .replace("done: true", escaped)
        .replace("npm test", f"npm test {escaped}")
    )
    visit(machine.write("hostile.jsonl", text))
    expect(page.locator("header")).to_contain_text("</script><img src=x")
    for name in ("Raw", "Terminal", "Timeline", "Model calls"):
        open_tab(page, name)
    expect(page.locator(".call")).to_contain_text("<U+202E>")
    assert page.locator("img").count() == 0 and page.title() != "owned"


def test_everything_is_in_reach_on_a_phone(page, visit):
    page.set_viewport_size({"width": 390, "height": 844})
    visit(BAD_RUN)
    press(page, "Responses")
    press(page, "Previous State")
    expect_place(page, "Explore")
    for name, text in (
        ("Tree", "false-claim"),
        ("Notebook", "Explore"),
        ("Inspector", "Evidence"),
        ("Timeline", "Summary"),
    ):
        open_tab(page, name)
        expect(page.locator(".pane:visible").first).to_contain_text(text)
        photograph(page, f"phone-{name.lower()}")


def test_the_list_filters_and_searches(machine, page):
    machine.ask("load", BAD_RUN, GOOD_RUN, ROOT / "tests/data/pi")
    page.goto(machine.serve()["url"])
    expect(page.locator("tbody tr")).to_have_count(3)
    machine.ask("load", ROOT / "tests/data/codex")
    expect(page.locator("tbody tr")).to_have_count(4)
    photograph(page, "runs")
    page.get_by_label("Finding").select_option("loop")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_label("Search in all runs").fill("stubborn")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="stubborn").click()
    expect_place(page, "Change, seq 47")


def test_a_live_run_arrives_without_gaps_or_repeats(machine, page):
    def append(*events):
        now = int(datetime.now(UTC).timestamp() * 1000)
        with open(machine.home / "live.jsonl", "a") as log:
            log.writelines(json.dumps(event | {"timestamp": now}) + "\n" for event in events)

    def deltas(count):
        return [{"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": "la "}] * count

    append({"type": "RUN_STARTED", "threadId": "t", "runId": "r"}, *deltas(2))
    page.goto(machine.serve("live.jsonl")["url"])
    expect(page.locator("header")).to_contain_text("Live")
    append(*deltas(2))
    expect(page.locator(".card[aria-current=true]")).to_contain_text("la la la la")
    open_tab(page, "Timeline")
    append(*deltas(96))
    page.get_by_text("× 100").click()
    append({"type": "TEXT_MESSAGE_END", "messageId": "m"})
    expect_place(page, "102 of 102 events")
    expect(page.get_by_text("TEXT_MESSAGE_END").last).to_be_attached()

    page.locator(".events .scroll").evaluate("list => { list.scrollTop = 40 }")
    expect(page.get_by_role("button", name="Auto-scroll is paused")).to_be_visible()
    append({"type": "STEP_STARTED", "stepName": "last"})
    expect_place(page, "103 of 103 events")
    assert page.locator(".events .scroll").evaluate("list => list.scrollTop") == 40
    page.get_by_role("button", name="Auto-scroll is paused").click()
    expect(page.locator(".events .rows .row").last).to_contain_text("103")
