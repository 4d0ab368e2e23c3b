"""The recorder's overhead, and the page in Chromium."""

import json
import shutil
import statistics
import time
from subprocess import PIPE

from lab import Home, Words, duration, figure, ratio, require, write_lines
from playwright.sync_api import sync_playwright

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
    server = home.start(["agentdbg", "serve", "--json", log], stdout=PIPE, stderr=PIPE)
    assert server.stdout
    try:
        url = next(word for line in server.stdout for word in line.decode().split('"') if word.startswith("http"))
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

            def until_footer(text: str, since: float) -> float:
                page.wait_for_function(
                    "(text) => document.querySelector('footer')?.textContent.includes(text)", arg=text
                )
                return time.perf_counter() - since

            started = time.perf_counter()
            page.goto(url)
            figure("The page opens a run of 50,000 events", duration(until_footer("Stage", started)))
            delays = []
            for number in range(steps, steps + 15):
                time.sleep(0.337)
                with log.open("a") as file:
                    file.writelines(json.dumps(event) + "\n" for event in step(number))
                delays.append(until_footer(f"of {number + 1},", time.perf_counter()))
            figure("A record appended to it reaches the page", duration(statistics.median(delays)))
            started = time.perf_counter()
            page.get_by_role("tab", name="Timeline").click()
            figure("Its timeline opens", duration(until_footer("events", started)))
            page.locator(".events .scroll").evaluate("(list) => { list.scrollTop = 0 }")
            frames = sorted(page.locator(".events .scroll").evaluate(SCROLL))
            figure("A frame while scrolling it", f"{frames[100]:.0f} ms; the 95th percentile, {frames[190]:.0f} ms")
    finally:
        server.terminate()
        server.wait()
