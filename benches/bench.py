"""Prints the table of docs/performance.md, which says how to run it. Every answer is checked before its time counts."""

import argparse
import os
import socket
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import fleet
import one_run
import repository
from lab import Home

import live


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True, help="the folder with tools/make-corpus and fabric/")
    parser.add_argument("--corpora", type=Path, required=True, help="where to make the corpora, or find them again")
    parser.add_argument("--field", type=Path, help="entireio/cli as `tools/field prepare` leaves it, for the job `why`")
    parser.add_argument("jobs", nargs="*", help="the jobs to run [default: all]")
    args = parser.parse_args()
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
        parser.error("the peers report home, so run this in a network namespace with only loopback")
    release = Path(__file__).resolve().parent.parent / "target/release"
    path = f"{release}:{os.environ['PATH']}"

    def corpus(name: str, *options: str) -> Home:
        folder = args.corpora.resolve() / name
        if not (folder / "truth.json").exists():
            subprocess.run([args.shared / "tools/make-corpus", folder, *options], check=True, capture_output=True)
        return Home(folder, path)

    def claude(megabytes: int) -> Home:
        return corpus(f"claude-{megabytes}", "--mb", str(megabytes), "--only", "claude")

    def long_run() -> Home:
        return corpus("one-run", "--mb", "100", "--one-session")

    with tempfile.TemporaryDirectory() as scratch:
        empty = Home(Path(scratch), path)
        jobs: dict[str, Callable[[], None]] = {
            "peers": lambda: fleet.beside_peers(claude(200)),
            "mixed": lambda: fleet.mixed(corpus("mixed-200", "--mb", "200")),
            "append": lambda: one_run.appending(long_run()),
            "read": lambda: one_run.reading(long_run()),
            "compare": lambda: one_run.comparing(empty),
            "long": lambda: one_run.long_record(empty),
            "fabric": lambda: one_run.fabric(empty, args.shared / "fabric"),
            "record": lambda: live.recording(empty),
            "page": lambda: live.browsing(empty),
            "scale": lambda: fleet.scaling(claude(200), claude(2000)),
            "growth": lambda: fleet.after_appends(claude(200), long_run()),
        }
        if args.field:
            jobs["why"] = lambda: repository.why(Home(Path(tempfile.mkdtemp(dir=scratch)), path), args.field.resolve())
        if unknown := set(args.jobs) - set(jobs):
            parser.error(f"there is no job {unknown.pop()}; choose among {', '.join(jobs)}")
        print("| Job | agentdbg | Beside | Ratio |\n|---|---|---|---|")
        for name in args.jobs or jobs:
            jobs[name]()


if __name__ == "__main__":
    main()
