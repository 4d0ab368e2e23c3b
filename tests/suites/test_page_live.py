"""The page while a run grows, and while the server is away."""

import json
import re

from browser import expect, expect_place, open_tab, press, rows
from claude_log import Log, bash
from conftest import BAD_RUN

pytest_plugins = ["browser"]


def growing(machine, page, link, steps=1):
    """Its times are old, so only its growth shows that it is live."""
    log = Log(machine.home / "s.jsonl")
    log.prompt("Go")
    for number in range(steps):
        log.calls(bash(f"echo step-{number}"))
    page.goto(f"{machine.serve(log.path)['url']}&{link}")
    expect(page.locator("header")).to_contain_text("Recorded")
    log.calls(bash("echo grown"))
    expect(page.locator("header")).to_contain_text("Live")
    return log


def test_the_cursor_follows_until_it_is_held(machine, page):
    log = growing(machine, page, "view=debugger", steps=30)
    expect(page.locator(".card[aria-current=true]")).to_contain_text("echo grown")
    expect(page.locator(".card[aria-current=true]")).to_be_in_viewport()
    press(page, "Soft Pause")
    log.calls(bash("echo held"))
    expect_place(page, "Stage 32 of 33")
    press(page, "Soft Pause")
    expect_place(page, "Stage 33 of 33")


def test_an_update_keeps_focus_scroll_and_open_sections(machine, page):
    log = growing(machine, page, "seq=20", steps=20)
    press(page, "Show the step whole")
    expect(page.locator(".arguments")).to_be_visible()
    page.get_by_label("Go to seq").fill("12")
    page.locator(".notebook").evaluate("pane => { pane.scrollTop = 333 }")
    log.calls(bash("echo more"))
    expect_place(page, "of 23")
    expect(page.get_by_label("Go to seq")).to_be_focused()
    expect(page.get_by_label("Go to seq")).to_have_value("12")
    expect(page.locator(".arguments")).to_be_attached()
    assert page.locator(".notebook").evaluate("pane => pane.scrollTop") == 333


def test_a_click_is_not_lost_to_an_update_between_its_halves(machine, page):
    log = growing(machine, page, "view=timeline", steps=40)
    for _ in range(5):
        expect(rows(page, "Events").last).to_contain_text(str(log.count))
        expect(rows(page, "Events").last).to_be_in_viewport()
        row = rows(page, "Events").nth(-4)
        seq = row.locator(".seq").inner_text()
        row.hover()
        page.mouse.down()
        log.calls(bash("echo meanwhile"))
        # Long enough for the news to arrive, which must move nothing.
        page.wait_for_timeout(600)
        page.mouse.up()
        expect(page.locator(".record")).to_contain_text(f"line {seq}")
        page.get_by_role("button", name="Auto-scroll is paused").click()


def test_model_calls_and_the_summary_keep_up(machine, page):
    log = growing(machine, page, "view=calls")
    log.reply("Done")
    expect(rows(page, "Model calls")).to_have_count(3)
    rows(page, "Model calls").last.locator(".short").first.click()
    expect(page.locator(".request")).to_contain_text("Done")
    message = {
        "id": f"msg_None_{log.count - 1}",
        "role": "assistant",
        "content": [{"type": "text", "text": "And more"}],
    }
    log.add("assistant", message=message)
    expect(page.locator(".request")).to_contain_text("And more")
    open_tab(page, "Summary")
    log.prompt("Another turn")
    expect(page.get_by_role("region", name="Turns")).to_contain_text("Another turn")


def test_a_rewritten_log_shows_what_a_reload_does(machine, page):
    log = growing(machine, page, "view=timeline")
    expect(page.get_by_role("grid")).to_contain_text("echo grown")
    machine.write("new", log.path.read_text().replace("echo grown", "echo rewritten")).replace(log.path)
    expect(page.get_by_role("grid")).to_contain_text("echo rewritten")
    before = rows(page, "Events").all_text_contents()
    assert "echo grown" not in "".join(before)
    page.reload()
    expect(rows(page, "Events")).to_have_text(before)


def test_events_arrive_without_gaps_or_repeats(machine, page):
    def append(*events):
        with open(machine.home / "live.jsonl", "a") as log:
            log.writelines(json.dumps(event) + "\n" for event in events)

    def deltas(count):
        return [{"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": "la "}] * count

    append({"type": "RUN_STARTED", "threadId": "t", "runId": "r"}, *deltas(2))
    page.goto(machine.serve("live.jsonl")["url"] + "&view=debugger")
    expect_place(page, "Stage 1")
    append(*deltas(2))
    expect(page.locator(".card[aria-current=true]")).to_contain_text("la la la la")
    open_tab(page, "Timeline")
    append(*deltas(96))
    page.get_by_text("× 100").click()
    append({"type": "TEXT_MESSAGE_END", "messageId": "m"})
    expect_place(page, "102 of 102 events")
    expect(page.get_by_text("TEXT_MESSAGE_END")).to_be_in_viewport()

    page.get_by_role("grid").evaluate("list => { list.scrollTop = 40 }")
    expect(page.get_by_role("button", name="Auto-scroll is paused")).to_be_visible()
    append({"type": "STEP_STARTED", "stepName": "last"})
    expect_place(page, "103 of 103 events")
    assert page.get_by_role("grid").evaluate("list => list.scrollTop") == 40
    page.get_by_role("button", name="Auto-scroll is paused").click()
    expect(rows(page, "Events").last).to_contain_text("103")


def test_it_says_when_the_server_has_stopped(machine, page):
    growing(machine, page, "view=debugger")
    machine.started[-1].kill()
    expect(page.locator("header")).to_contain_text("Disconnected")
    expect(page.locator("header")).not_to_contain_text("Live")


def test_a_request_that_failed_is_tried_again(machine, page):
    page.route(re.compile("/cells"), lambda route: route.abort())
    page.goto(machine.serve(BAD_RUN)["url"] + "&view=debugger")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.unroute(re.compile("/cells"))
    expect(page.locator(".card")).to_have_count(12)
    expect(page.get_by_role("alert")).to_have_count(0)
