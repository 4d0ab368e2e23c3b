"""What the transcripts of every agent share: a budget of bytes, needles and the true totals."""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from .faker import Faker
from .project import Project, ShellRun, SourceFile

Json = dict[str, Any]

FIRST_DAY = datetime(2026, 8, 1, tzinfo=UTC)
BYTES_PER_TOKEN = 4
COMPACT_AT_TOKENS = 160_000

# Place -> (needle, chance that a session holds it).
NEEDLES = {
    "prompt": ("quokka7prompt", 0.05),
    "reply": ("quokka7reply", 0.20),
    "tool_input": ("quokka7command", 0.05),
    "tool_output": ("quokka7output", 0.05),
    "nowhere": ("quokka7absent", 0.0),
}


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


@dataclass
class Corpus:
    """What all sessions share: the output folder, the clock and the tallies."""

    home: Path
    fake: Faker
    one_session: bool
    now: datetime = FIRST_DAY
    tallies: dict[str, Counter[str]] = field(default_factory=dict)
    needles: Counter[str] = field(default_factory=Counter)

    def tick(self, median_ms: int) -> str:
        self.now += timedelta(milliseconds=self.fake.size(median_ms, 1.0, 600_000))
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Session:
    """One transcript file. Subclasses supply the records."""

    source: str

    def __init__(self, corpus: Corpus, project: Project, budget: int) -> None:
        self.corpus, self.project, self.budget = corpus, project, budget
        self.fake = corpus.fake
        self.tally = corpus.tallies.setdefault(self.source, Counter())
        self.id = self.fake.uuid()
        self.written = 0
        self.cached_tokens = 0
        self.fresh_tokens = self.fake.randint(12_000, 20_000)
        self.opened: list[SourceFile] = []
        self.unplanted = {place for place, (_, odds) in NEEDLES.items() if self.fake.chance(odds) or corpus.one_session}
        self.plant_from = budget * 9 // 10 if corpus.one_session else 0

    def path(self) -> Path:
        raise NotImplementedError

    def turn(self) -> None:
        """Write one prompt and everything that the agent does in answer."""
        raise NotImplementedError

    def write(self) -> Path:
        path = self.path()
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as self.out:
            self.turn()
            while self.has_room():
                self.turn()
        os.utime(path, (self.corpus.now.timestamp(),) * 2)
        return path

    def emit(self, record: Json) -> None:
        size = self.out.write(compact_json(record).encode() + b"\n")
        self.written += size
        self.tally["bytes"] += size

    def has_room(self) -> bool:
        return self.written < self.budget

    def plant(self, place: str, text: str, separator: str = " ") -> str:
        if place not in self.unplanted or self.written < self.plant_from:
            return text
        self.unplanted.remove(place)
        self.corpus.needles[place] += 1
        return text + separator + NEEDLES[place][0]

    def shell_run(self) -> ShellRun:
        run = self.project.run_command()
        command = self.plant("tool_input", run.command, " # ")
        output = self.plant("tool_output", run.output, "\n")
        return ShellRun(command, output, run.exit_code)

    def open_file(self) -> SourceFile:
        again = self.opened and self.fake.chance(0.3)
        self.opened.append(self.recent_file() if again else self.project.any_file())
        return self.opened[-1]

    def recent_file(self) -> SourceFile:
        return self.fake.choice(self.opened[-4:])

    def image(self) -> str | None:
        fits = self.budget - self.written > 400_000
        return self.fake.png() if fits and self.fake.chance(0.02) else None

    def add_to_context(self, text: str) -> None:
        self.fresh_tokens += len(text) // BYTES_PER_TOKEN

    def count_call(self, result: str, failed: bool) -> None:
        self.add_to_context(result)
        self.tally.update(tool_calls=1, failed_tool_calls=int(failed))

    def bill(self, output: int) -> tuple[int, int]:
        """Account for one model call; return its (cached, fresh) input tokens."""
        cached, fresh = self.cached_tokens, self.fresh_tokens
        self.cached_tokens, self.fresh_tokens = cached + fresh, output
        self.tally.update(cache_read=cached, output=output)
        return cached, fresh

    def compaction_summary(self) -> str | None:
        if self.cached_tokens < COMPACT_AT_TOKENS:
            return None
        self.cached_tokens, self.fresh_tokens = 0, 18_000
        return "\n\n".join(self.fake.prose(70) for _ in range(8))
