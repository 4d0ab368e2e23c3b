"""A home folder of generated sessions, of any size, with its true totals."""

from __future__ import annotations

import json
from collections import Counter
from datetime import timedelta
from pathlib import Path

from .claude import ClaudeSession
from .codex import CodexSession
from .faker import Faker
from .project import Project
from .session import FIRST_DAY, NEEDLES, Corpus, Json

MB = 1_000_000
SPAN = timedelta(days=90)
CLAUDE_SHARE = 0.7
TOKEN_KINDS = ("input", "cache_read", "cache_write", "output")


def summarize(tally: Counter[str]) -> Json:
    counts = ("bytes", "sessions", "subagent_files", "tool_calls", "failed_tool_calls")
    tokens = {kind: tally[kind] for kind in TOKEN_KINDS}
    return {name: tally[name] for name in counts} | {"tokens": tokens}


def generate(home: Path, size: int, seed: int = 1, only: str | None = None, single: bool = False) -> Json:
    """Write about `size` bytes of sessions under `home`, with their truth.json, and return that."""
    fake = Faker(seed)
    corpus = Corpus(home, fake, one_session=single)
    projects = [Project(fake, n) for n in range(2 + size // (20 * MB))]
    popularity = [1 / rank for rank in range(1, len(projects) + 1)]
    written: Counter[str] = Counter()
    sessions: list[Json] = []
    while (done := sum(written.values())) < size:
        claude_is_due = written["claude"] <= CLAUDE_SHARE * done
        source = only or ("claude" if claude_is_due else "codex")
        budget = size if single else fake.size(250_000, 1.5, size // 8)
        corpus.now = max(corpus.now, FIRST_DAY + SPAN * (done / size))
        kind = ClaudeSession if source == "claude" else CodexSession
        project = fake.choices(projects, popularity)[0]
        session = kind(corpus, project, min(budget, size - done))
        path = session.write()
        session.tally["sessions"] += 1
        written[source] += session.written
        sessions.append(
            {
                "id": session.id,
                "source": source,
                "path": path.relative_to(home).as_posix(),
                "bytes": path.stat().st_size,
            }
        )
    sessions.sort(key=lambda session: session["bytes"])
    truth = {
        "seed": seed,
        **summarize(sum(corpus.tallies.values(), Counter())),
        "by_source": {name: summarize(t) for name, t in sorted(corpus.tallies.items())},
        "needles": [
            {"text": text, "place": place, "sessions": corpus.needles[place]} for place, (text, _) in NEEDLES.items()
        ],
        "median_session": sessions[len(sessions) // 2],
        "largest_session": sessions[-1],
    }
    (home / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")
    return truth
