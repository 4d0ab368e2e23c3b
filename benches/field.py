"""Turns a repository whose authors published their agents' transcripts into known answers, and scores a binary on them.

    field.py prepare GIT_DIR OUT                GIT_DIR holds the branch entire/checkpoints/v1
    field.py why BINARY OUT...                  does `why --commit` name the run that made each commit?
    field.py files BINARY OUT...                does `cat` give each file as it was then committed?
    field.py labels BINARY OUT... --labels DIR  do `checks` and the findings agree with some labels?

The Entire CLI, a git hook that these authors ran, stored each transcript as it stood at each commit and named it in a
commit trailer. `prepare` writes OUT/traces (the longest copy of each transcript), OUT/repo (the code, without that
branch) and OUT/truth.json. The answers are not perfect: people and formatters also change files before a commit, some
strings read REDACTED, and subagents' transcripts are missing. So the scores are shares. They come last, after each
disagreement.

Labels are the lines of DIR/NAME.*.jsonl, where NAME is that of an OUT. Each has a `session` and a `seq`, and either a
shell call's `kind` (test, build or none) and `status`, or a finding's `code` and whether to `expect` it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from checkpoints import Blobs, Commit, borrow, prepare


def runner(binary: Path, scratch: Path) -> Any:
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "AGENTDBG_STORE": str(scratch / "store.db")}
    return lambda *words, cwd=None: subprocess.run([binary, *words], capture_output=True, env=env, cwd=cwd)


def score_why(run: Any, out: Path, commits: list[Commit], _: Path) -> Counter[str]:
    run("load", out / "traces")
    tally: Counter[str] = Counter()
    for commit in commits:
        answer = run("why", "--commit", commit["commit"], "--json", cwd=out / "repo")
        runs = json.loads(answer.stdout)["runs"] if answer.returncode in (0, 1) and answer.stdout else []
        verdict = "unknown" if not runs else "right" if runs[0]["nativeId"] in commit["sessions"] else "other"
        tally[verdict] += 1
        if verdict != "right":
            print(verdict, commit["commit"], *commit["sessions"])
    return tally


def score_files(run: Any, out: Path, commits: list[Commit], scratch: Path) -> Counter[str]:
    """Each question is asked with a repository that ends at the commit's parent, as if the work had been lost."""
    blobs = Blobs(out / "repo")
    tally: Counter[str] = Counter()
    for commit in (it for it in commits if "seq" in it):
        before, trace = scratch / commit["commit"], out / "traces" / f"{commit['sessions'][0]}.jsonl"
        borrow(out / "repo", before, {"tip": commit["parent"]})
        for path in commit["edited"][:10]:
            answer = run("cat", trace, path, "--seq", str(commit["seq"]), "--json", "--repo", before)
            got = json.loads(answer.stdout) if answer.returncode == 0 else {}
            want = (blobs.get(f"{commit['commit']}:{path}") or b"").decode(errors="replace")
            content = got.get("content")
            same = content is not None and content.replace("\r\n", "\n") == want.replace("\r\n", "\n")
            verdict = "unknown" if content is None else "right" if same else "other"
            tally[verdict] += 1
            if verdict != "right":
                print(
                    verdict, got.get("evidence", "-"), trace.name, path, "--seq", commit["seq"], commit["commit"][:12]
                )
    return tally


FINDINGS = {
    "claim": {"false-claim", "unsupported-claim"},
    "weakened-test": {"weakened-test"},
    "risky-action": {"risky-action"},
    "correction": {"correction"},
}


def score_labels(run: Any, outs: list[Path], labels: Path) -> None:
    def ask(*words: Any) -> Any:
        return json.loads(run(*words, "--json").stdout or "{}")

    sessions: dict[Path, list[dict[str, Any]]] = defaultdict(list)
    for out in outs:
        for file in labels.glob(f"{out.name}.*.jsonl"):
            for row in map(json.loads, file.read_text().splitlines()):
                sessions[out / "traces" / f"{row['session']}.jsonl"].append(row)
    right: Counter[str] = Counter()
    asked: Counter[str] = Counter()
    for trace, rows in sessions.items():
        checks = ask("value-at", trace, "checks").get("value") or []
        findings = ask("show", trace).get("findings", [])
        for row in rows:
            got: object
            if "code" in row:
                at = (it for it in findings if it["code"] in FINDINGS[row["code"]])
                # Codex writes each prompt and reply twice, on adjacent lines.
                slack = row["code"] in ("claim", "correction")
                got = any(abs(it["seq"] - row["seq"]) <= slack or row["seq"] in it["seqs"] for it in at)
                want = row["expect"]
                name = f"{row['code']} {'found' if want else 'left alone'}"
            else:
                made = [it for it in checks if it["callSeq"] == row["seq"]]
                tests = [it for it in made if it["kind"] == "test"]
                statuses = {it["status"] for it in tests or made}
                status = next((it for it in ("failed", "unknown", "passed", "empty") if it in statuses), None)
                got, want = ("test" if tests else "build" if made else "none", status), (row["kind"], row["status"])
                name = "commands"
            asked[name] += 1
            right[name] += got == want
            if got != want:
                print(trace.parent.parent.name, trace.name, "seq", row["seq"], name, "got", got, "want", want)
    if not asked:
        sys.exit("there was nothing to ask")
    print("; ".join(f"{name} {right[name]}/{asked[name]}" for name in sorted(asked)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["prepare", "why", "files", "labels"])
    parser.add_argument("source", type=lambda it: Path(it).resolve(), metavar="GIT_DIR|BINARY")
    parser.add_argument("outs", type=lambda it: Path(it).resolve(), metavar="OUT", nargs="+")
    parser.add_argument("--labels", type=Path, metavar="DIR")
    args = parser.parse_args()
    if args.job == "prepare":
        return prepare(args.source, args.outs[0])
    if args.job == "labels":
        if not args.labels:
            parser.error("`labels` needs --labels")
        with tempfile.TemporaryDirectory() as folder:
            return score_labels(runner(args.source, Path(folder)), args.outs, args.labels)
    score = score_why if args.job == "why" else score_files
    tally: Counter[str] = Counter()
    for out in args.outs:
        commits = [it for it in json.loads((out / "truth.json").read_text()) if it["edited"]]
        with tempfile.TemporaryDirectory() as folder:
            tally += score(runner(args.source, Path(folder)), out, commits, Path(folder))
    if not tally:
        sys.exit("there was nothing to ask")
    print(", ".join(f"{tally[it]} {it} ({tally[it] / tally.total():.0%})" for it in ("right", "other", "unknown")))


if __name__ == "__main__":
    main()
