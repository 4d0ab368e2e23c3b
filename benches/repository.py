"""`why` in a real repository, with all its runs loaded."""

import json
import statistics
from pathlib import Path
from subprocess import DEVNULL, PIPE

from lab import Home, Words, duration, figure, require

SAMPLES = 40


def why(home: Home, prepared: Path) -> None:
    """`prepared` is a folder that `tools/field prepare` made."""
    runs = len(home.ask("load", prepared / "traces")["runs"])
    known = [it for it in json.loads((prepared / "truth.json").read_text()) if it["edited"]]
    ask: Words = ["agentdbg", "why", "--repo", prepared / "repo"]
    commits: list[Words] = []
    lines: list[Words] = []
    for it in known[:: max(1, len(known) // SAMPLES)]:
        answer = json.loads(home.start([*ask, "--json", "--commit", it["commit"]], stdout=PIPE).communicate()[0])
        written = [line for line in answer["lines"] if line["run"] and len(line["text"]) > 30]
        if not written or answer["runs"][0]["nativeId"] not in it["sessions"]:
            continue
        commits.append([*ask, "--commit", it["commit"]])
        file = prepared / "repo" / written[0]["path"]
        now = file.read_text().split("\n") if file.is_file() else []
        if now.count(written[0]["text"]) == 1:
            words = [*ask, f"{file}:{now.index(written[0]['text']) + 1}"]
            lines += [words] * (home.start(words, stdout=DEVNULL).wait() == 0)
    require(len(commits) > SAMPLES // 2 and len(lines) > SAMPLES // 4, "`why` explains too little")
    for name, commands in (("a line", lines), ("a commit", commits)):
        times = home.race(3, *commands)
        figure(
            f"`why` on {name}, among {runs} runs",
            f"{duration(statistics.median(times))}, at most {duration(max(times))}",
        )
