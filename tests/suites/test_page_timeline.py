"""The timeline, and that its exports are the rows on display."""

import csv
import json
import re

import pytest
from browser import address, expect, expect_place, press, rows
from claude_log import Log, bash, crowded
from conftest import ROOT, SHARED

pytest_plugins = ["browser"]
STREAM = ROOT / "tests/data/pi-stream/run.jsonl"


def shown_seqs(page):
    return [int(text) for text in rows(page, "Events").locator(".seq").all_inner_texts()]


def export(page, format):
    with page.expect_download() as download:
        page.get_by_label("Export").select_option(format)
    return download.value.path().read_text()


def open_exported(machine, page, html):
    page.goto(machine.write("part.html", html).as_uri())
    expect(rows(page, "Events").first).to_be_visible()


def test_it_filters_and_clears(page, visit):
    visit(STREAM, "view=timeline")
    expect_place(page, "25 of 25 events")
    page.get_by_role("button", name="agent ").click()
    expect(page.get_by_role("grid")).not_to_contain_text("message_end")
    page.get_by_role("button", name="agent ").click()
    page.get_by_label("Filter by text").fill("TOOL_EXECUTION_END")
    expect(page.get_by_role("grid")).not_to_contain_text("message_end")
    page.get_by_role("grid").press("ArrowDown")
    expect(page.locator(".record")).to_contain_text("toolCallId")
    assert [row["seq"] for row in json.loads(export(page, "json"))] == shown_seqs(page)
    page.get_by_label("Filter by text").fill("")
    press(page, "Clear")
    expect_place(page, "0 of 25 events")
    press(page, "Restore")
    expect_place(page, "25 of 25 events")


@pytest.mark.parametrize(
    ("trace", "link"),
    [
        (lambda _: ROOT / "tests/data/agent-loop/trace.json", "hide=session%0Aagent%0Aprompt%0Aprovider"),
        (lambda _: SHARED / "samples/agent-loop-trace.json", "hide=session%0Aagent%0Aprompt%0Aprovider"),
        (lambda _: SHARED / "samples/agent-loop-trace.json", "window=30000&unfold=1"),
        (lambda _: STREAM, "hideTypes=message_end&cleared=4&unfold=1"),
        (crowded, "hide=prompt"),
        (crowded, "scope=agent:a1"),
    ],
    ids=["category", "sample", "window", "type", "main agent", "subagent"],
)
def test_each_export_is_the_rows_shown(machine, page, trace, link):
    if not (trace := trace(machine)).exists():
        pytest.skip("there are no reference traces")
    page.goto(f"{address(machine, 'served', trace)}&view=timeline&{link}")
    expect_place(page, "events")
    shown = shown_seqs(page)
    assert len(shown) > 1
    readers = {
        "json": lambda text: [row["seq"] for row in json.loads(text)],
        "jsonl": lambda text: [json.loads(line)["seq"] for line in text.splitlines()],
        "csv": lambda text: [int(row["seq"]) for row in csv.DictReader(text.splitlines())],
        "md": lambda text: [int(line.split(" | ")[1]) for line in text.splitlines()[2:]],
    }
    for format, read in readers.items():
        assert read(export(page, format)) == shown, format
    html = export(page, "html")
    assert ("echo inner" in html) == ("agent:a1" in link)
    open_exported(machine, page, html)
    page.goto(f"{page.url}#unfold=1")
    expect(rows(page, "Events").locator(".seq")).to_have_text([str(seq) for seq in shown])


def test_a_subagents_export_opens_on_its_records(machine, page):
    html = machine.run("agentdbg", "export", crowded(machine), "--format", "html", "--scope", "agent:a1")
    open_exported(machine, page, html)
    expect_place(page, "4 of 4 events")
    rows(page, "Events").nth(1).click()
    expect(page.locator(".record")).to_contain_text("echo inner")


def test_with_a_secret_the_filter_searches_the_run_and_not_the_notice(machine, page):
    secret = "ghp_" + "Zx81Qm" * 6
    log = Log(machine.home / "s.jsonl")
    log.prompt("Go")
    log.calls(bash("env", f"GITHUB_TOKEN={secret}\n{'filler ' * 40}\nfar down is a walnut"))
    page.goto(address(machine, "exported", log.path) + "view=timeline")
    for text, count in (("walnut", 1), ("pieces", 0), ("REDACTED", 1), (secret, 0)):
        page.get_by_label("Filter by text").fill(text)
        expect(page.locator("footer")).to_have_text(re.compile(f"^{count} of 3 events"))
    page.goto(address(machine, "served", log.path) + "&view=timeline")
    expect_place(page, "3 of 3 events")
    assert all(secret not in export(page, format) for format in ("json", "jsonl", "csv", "md", "html"))
