"""Timing commands side by side, each in an empty environment with a corpus as its home."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Words = list[str | Path]
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
}


@dataclass
class Home:
    folder: Path
    path: str

    @property
    def env(self) -> dict[str, str]:
        own = {"HOME": str(self.folder), "PATH": self.path, "AGENTDBG_STORE": str(self.store)}
        return own | OFFLINE | {"TZ": "UTC", "TERM": "xterm", "LANG": "C.UTF-8"}

    @property
    def store(self) -> Path:
        return self.folder / ".agentdbg/store.db"

    @property
    def truth(self) -> Any:
        return json.loads((self.folder / "truth.json").read_text())

    def inside(self, name: str) -> "Home":
        (self.folder / name).mkdir(exist_ok=True)
        return Home(self.folder / name, self.path)

    def logs(self) -> list[Path]:
        return sorted(self.folder.glob(".c*/**/*.jsonl"))

    def reset(self, program: str) -> None:
        shutil.rmtree(self.folder / f".{program}", ignore_errors=True)
        os.sync()

    def start(self, words: Words, **streams: Any) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(words, env=self.env, cwd=self.folder, **streams)

    def run(self, *words: str | Path) -> str:
        return subprocess.run(words, env=self.env, cwd=self.folder, check=True, capture_output=True).stdout.decode()

    def ask(self, *words: str | Path) -> Any:
        return json.loads(self.run("agentdbg", "--json", *words))

    def seconds(self, words: Words) -> float:
        program = shutil.which(words[0], path=self.path) or words[0]
        started = time.perf_counter()
        code = self.start([program, *words[1:]], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait()
        elapsed = time.perf_counter() - started
        require(code == 0, f"{words[:4]} exited with {code}")
        return elapsed

    def race(self, rounds: int, *commands: Words, before: Callable[[str], None] = lambda _: None) -> list[float]:
        """Each command's median time. They take turns, so that a slow spell falls on all alike."""
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(rounds):
            for own, words in zip(times, commands, strict=True):
                before(str(words[0]))
                own.append(self.seconds(words))
        return [statistics.median(own) for own in times]

    def peak_megabytes(self, *words: str | Path) -> float:
        report = self.folder / "peak"
        self.run("time", "-f", "%M", "-o", report, *words)
        return int(report.read_text()) * 1024 / 1e6

    def check_totals(self) -> None:
        """Real runs come with no truth, but each file is one run."""
        if not (self.folder / "truth.json").exists():
            return require(len(self.ask("list")) == len(self.logs()), "some runs are missing")
        stats, truth = self.ask("stats"), self.truth
        ours = [stats["runs"], stats["toolCalls"], stats["failedToolCalls"], *stats["tokens"].values()]
        true = [truth["sessions"], truth["tool_calls"], truth["failed_tool_calls"]]
        true += [truth["tokens"][kind] for kind in ("input", "cache_read", "cache_write", "output")]
        require(ours == true, f"the totals are {ours}, not {true}")
        for needle in truth["needles"]:
            found = self.start(["agentdbg", "search", "-l", needle["text"]], stdout=subprocess.PIPE).communicate()[0]
            require(len(found.split()) == needle["sessions"], f"the search for {needle['text']} is wrong")


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"wrong answer: {otherwise}")


def write_lines(path: Path, records: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def figure(job: str, ours: str) -> None:
    print(f"| {job} | {ours} | | |", flush=True)


def ratio(job: str, ours: float, peer: str, theirs: float) -> None:
    print(f"| {job} | {duration(ours)} | {peer}: {duration(theirs)} | {ours / theirs:.3g} |", flush=True)
