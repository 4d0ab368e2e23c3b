"""The recorder's overhead, and the page in Chromium."""

import json
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

from lab import Home, Words, duration, figure, ratio, require, write_lines
from playwright.sync_api import Page, sync_playwright

SCROLL = """async (list) => {
  const frames = [];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 200; ) {
    list.scrollTop += 400;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}"""


def recording(home: Home) -> None:
    def round_trip(words: Words) -> float:
        agent = home.start(words, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0)
        assert agent.stdin and agent.stdout
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "word " * 40}}
        message = {"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": update}}
        line, times = json.dumps(message).encode() + b"\n", []
        for _ in range(2000):
            started = time.perf_counter()
            agent.stdin.write(line)
            require(agent.stdout.read(len(line)) == line, "a message was changed")
            times.append(time.perf_counter() - started)
        agent.communicate()
        return statistics.median(times)

    recorded = round_trip(["agentdbg", "record", "--acp", "--", "cat"])
    ratio("A message there and back through `record --acp`", recorded, "unrecorded", round_trip(["cat"]))


@contextmanager
def served(home: Home, log: Path) -> Iterator[tuple[Page, str]]:
    server = home.start(["agentdbg", "serve", "--json", log], stdout=PIPE, stderr=PIPE)
    assert server.stdout
    try:
        url = json.loads(server.stdout.readline())["url"]
        with sync_playwright() as playwright:
            yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), url
    finally:
        server.terminate()
        server.wait()


def until_shown(page: Page, selector: str, text: str, since: float) -> float:
    holds = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
    page.wait_for_function(holds, arg=[selector, text])
    return time.perf_counter() - since


def opening(home: Home, field: Path) -> None:
    """Each round has a new server and browser, so nothing is cached."""
    largest = max(field.glob("*/traces/*.jsonl"), key=lambda log: log.stat().st_size)
    views = {"summary": (".chart", "Call 1"), "debugger": (".card[aria-current=true]", "")}
    for view, (selector, text) in views.items():
        times = []
        for _ in range(5):
            with served(home, largest) as (page, url):
                started = time.perf_counter()
                page.goto(f"{url}&view={view}")
                times.append(until_shown(page, selector, text, started))
        size = largest.stat().st_size / 1e6
        figure(f"The page opens the largest real run ({size:.1f} MB) on its {view}", duration(statistics.median(times)))


def browsing(home: Home) -> None:
    def step(number: int) -> list[object]:
        call = {"toolCallId": f"c{number}"}
        return [
            call | {"type": "TOOL_CALL_START", "toolCallName": f"tool{number}"},
            call | {"type": "TOOL_CALL_ARGS", "delta": "{}"},
            call | {"type": "TOOL_CALL_END"},
            call | {"type": "TOOL_CALL_RESULT", "messageId": f"m{number}", "content": f"result {number}"},
        ]

    log, steps = home.folder / "events.log", 12_500
    start = {"type": "RUN_STARTED", "threadId": "t", "runId": "r"}
    write_lines(log, [start, *(event for number in range(steps) for event in step(number))])
    with served(home, log) as (page, url):
        started = time.perf_counter()
        page.goto(url)
        figure("The page opens a run of 50,000 events", duration(until_shown(page, ".tiles", "12,500", started)))
        page.get_by_role("tab", name="Debugger").click()
        delays = []
        for number in range(steps, steps + 15):
            time.sleep(0.337)
            with log.open("a") as file:
                file.writelines(json.dumps(event) + "\n" for event in step(number))
            delays.append(until_shown(page, ".card[aria-current=true]", f"result {number}", time.perf_counter()))
        figure("A record appended to it shows", duration(statistics.median(delays)))
        started = time.perf_counter()
        page.get_by_role("tab", name="Timeline").click()
        figure("Its timeline opens", duration(until_shown(page, "footer", "events", started)))
        events = page.get_by_role("grid")
        events.evaluate("(list) => { list.scrollTop = 0 }")
        frames = sorted(events.evaluate(SCROLL))
        figure("A frame while scrolling it", f"{frames[100]:.0f} ms; the 95th percentile, {frames[190]:.0f} ms")
