"""One run at a time: a 100 MB one, two long ones side by side, and Fabric spaces."""

import base64
import json
import os
import pty
import random
import select
import sqlite3
import statistics
import termios
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from lab import Home, Words, duration, figure, ratio, require, write_lines

VERSION: Words = ["agentdbg", "--version"]


def appending(home: Home) -> None:
    """The last lines are cut off and given back one by one, so the corpus ends as it began."""
    (log,) = home.logs()
    lines = log.read_bytes().splitlines(keepends=True)
    held = lines[-14:]
    os.truncate(log, log.stat().st_size - sum(map(len, held)))
    commands: list[Words] = [["agentdbg", "load"], ["claudex", "index"]]
    home.race(1, *commands, before=home.reset)

    def append(_: str) -> None:
        with log.open("ab") as file:
            file.write(held.pop(0))

    ours, claudex = home.race(7, *commands, before=append)
    home.check_totals()
    ratio("Load after a line is appended to a 100 MB run", ours, "claudex", claudex)


def reading(home: Home) -> None:
    home.run("agentdbg", "load")
    (run,) = home.ask("list")
    middle = run["headSeq"] // 2
    changed = home.ask("diff", run["id"], "--to", str(middle))["entities"]
    files = sorted((entity["seqs"][-1], entity["id"]) for entity in changed if entity["id"].startswith("file:"))
    for which, sample in [
        ("last touched nearby", files[-15:]),
        ("touched at any earlier time", files[:: len(files) // 15]),
    ]:
        commands: list[Words] = [["agentdbg", "value-at", run["id"], file, "--seq", str(middle)] for _, file in sample]
        start, *times = home.race(21, VERSION, *commands)
        ratio(f"`value-at` in the middle of it, of a file {which}", statistics.median(times), "`--version`", start)
    debugging(home, run["id"])
    neutral = home.folder / "neutral.log"
    home.run("agentdbg", "export", run["id"], "--format", "jsonl", "--no-redact", "-o", neutral)
    peak = home.peak_megabytes("agentdbg", "stats", neutral.name)
    figure(f"Peak memory for it in the neutral format, {neutral.stat().st_size / 1e6:.0f} MB", f"{peak:.0f} MB")
    neutral.unlink()


def largest(home: Home) -> None:
    home.run("agentdbg", "load")
    log = max(home.logs(), key=lambda log: log.stat().st_size)
    commands: list[Words] = [["agentdbg", command, log.stem] for command in ("summary", "show")]
    summary, show, start = home.race(15, *commands, VERSION)
    ratio(f"`summary` of the largest run, of {log.stat().st_size / 1e6:.0f} MB", summary, "`--version`", start)
    ratio("`show` of it", show, "`--version`", start)
    debugging(home, log.stem)


def debugging(home: Home, run: str) -> None:
    terminal, side = pty.openpty()
    termios.tcsetwinsize(side, (40, 160))

    def until_drawn(since: float, wanted: bytes = b"") -> float:
        screen = os.read(terminal, 1 << 16)
        while wanted not in screen:
            screen += os.read(terminal, 1 << 16)
        drawn = time.perf_counter()
        while select.select([terminal], [], [], 0.03)[0]:
            os.read(terminal, 1 << 16)
            drawn = time.perf_counter()
        return drawn - since

    started = time.perf_counter()
    debugger = home.start(["setsid", "-c", "agentdbg", "debug", run], stdin=side, stdout=side, stderr=side)
    figure("`debug` opens it", duration(until_drawn(started, b"Stage")))
    steps = []
    for key in b"cj" * 50:
        started = time.perf_counter()
        os.write(terminal, bytes([key]))
        steps.append(until_drawn(started))
    peak = int(Path(f"/proc/{debugger.pid}/status").read_text().split("VmHWM:")[1].split()[0])
    os.write(terminal, b"q")
    debugger.wait()
    figure("A step in `debug`", f"{duration(statistics.median(steps))}; the slowest of 100, {duration(max(steps))}")
    figure("Peak memory of `debug`", f"{peak * 1024 / 1e6:.0f} MB")


def comparing(home: Home) -> None:
    def events(name: str, odd_every: int) -> Iterator[object]:
        yield {"agentdbg": 1, "run": name}
        for step in range(1, 5001):
            command = f"make part{step}" if step % odd_every else "make clean"
            yield {"type": "tool_call", "id": f"c{step}", "name": "Bash", "input": {"command": command}}
            yield {"type": "tool_result", "id": f"c{step}", "status": "ok", "output": f"ran {command}\n" * 20}

    write_lines(home.folder / "a.log", events("a", 9999))
    write_lines(home.folder / "b.log", events("b", 50))
    require(home.ask("compare", "a.log", "b.log")["commonSteps"] >= 49, "the runs part too early")
    ours, start = home.race(5, ["agentdbg", "compare", "a.log", "b.log"], VERSION)
    ratio("`compare` of two files of 5,000 steps", ours, "`--version`", start)


def long_record(home: Home) -> None:
    """One tool result of text that hardly compresses, with line ends that JSON escapes."""
    output = base64.encodebytes(random.Random(1).randbytes(51_000_000)).decode()
    log = home.folder / "long.log"
    blocks = {
        "assistant": {"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "base64 image"}},
        "user": {"type": "tool_result", "tool_use_id": "c1", "content": output},
    }
    write_lines(log, ({"type": role, "sessionId": "s", "message": {"content": [it]}} for role, it in blocks.items()))
    peak = home.peak_megabytes("agentdbg", "load", log.name)
    figure(f"Peak memory with a record of {log.stat().st_size / 1e6:.0f} MB", f"{peak:.0f} MB")
    home.reset("agentdbg")


def fabric(home: Home) -> None:
    """A space with one entity that was patched 2,000 times, and has no snapshot."""
    revisions = 2000
    with closing(sqlite3.connect(home.folder / "space.sqlite")) as space, space:
        space.executescript((Path(__file__).parent.parent / "src/fabric/fixture.sql").read_text())
        for seq in range(1, revisions + 1):
            patch = [{"op": "add", "path": "/value/items/-", "value": seq}]
            op, data = ("patch", json.dumps(patch)) if seq > 1 else ("set", '{"value": {"items": [1]}}')
            space.execute('INSERT INTO "commit" (seq) VALUES (?)', [seq])
            space.execute("INSERT INTO revision VALUES ('', 'list', 'space', ?, 0, ?, ?, ?)", [seq, op, data, seq])
    question = ["value-at", "space.sqlite", "list", "--full-depth"]
    require(len(home.ask(*question)["value"]["items"]) == revisions, "the list lacks items")
    value, start = home.race(21, ["agentdbg", *question], VERSION)
    ratio(f"Fabric `value-at`, {revisions:,} revisions", value, "`--version`", start)
