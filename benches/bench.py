"""Prints the tables of docs/performance.md, which says how to run it. Answers are checked before their times count."""

import argparse
import os
import shutil
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import corpus
import fleet
import growth
import memory
import one_run
import repository
from lab import Home

import live


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="where to make the corpora, or find them again")
    parser.add_argument("--field", type=Path, help="the folder of the repositories that `field.py prepare` made")
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/agentdbg")
    parser.add_argument("jobs", nargs="*", help="the jobs to run [default: all]")
    args = parser.parse_args()
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
        parser.error("the peers report home, so run this in a network namespace with only loopback")
    path = f"{args.binary.resolve().parent}:{os.environ['PATH']}"

    def generated(name: str, megabytes: int, only: str | None = None, single: bool = False) -> Home:
        folder = args.corpora.resolve() / name
        if not (folder / "truth.json").exists():
            corpus.generate(folder, megabytes * corpus.MB, only=only, single=single)
        return Home(folder, path)

    def claude(megabytes: int) -> Home:
        return generated(f"claude-{megabytes}", megabytes, only="claude")

    def long_run() -> Home:
        return generated("one-run", 100, single=True)

    def real() -> Home:
        """The repositories' Claude Code runs, where every peer looks for them."""
        folder = args.corpora.resolve() / "real"
        if not folder.exists():
            for name in ("entireio+cli", "PackmindHub+context-evaluator"):
                shutil.copytree(args.field / name / "traces", folder / ".claude/projects" / name)
        return Home(folder, path)

    with tempfile.TemporaryDirectory() as scratch:

        def empty() -> Home:
            return Home(Path(tempfile.mkdtemp(dir=scratch)), path)

        jobs: dict[str, Callable[[], None]] = {}
        if args.field:
            jobs |= {
                "real": lambda: fleet.beside_peers(real(), rare="mutexes"),
                "largest": lambda: one_run.largest(real()),
                "open": lambda: live.opening(empty(), args.field.resolve()),
                "why": lambda: repository.why(empty(), args.field.resolve() / "entireio+cli"),
            }
        jobs |= {
            "peers": lambda: fleet.beside_peers(claude(200), rare="quokka7output"),
            "mixed": lambda: fleet.mixed(generated("mixed-200", 200)),
            "append": lambda: one_run.appending(long_run()),
            "read": lambda: one_run.reading(long_run()),
            "compare": lambda: one_run.comparing(empty()),
            "long": lambda: one_run.long_record(empty()),
            "fabric": lambda: one_run.fabric(empty()),
            "record": lambda: live.recording(empty()),
            "page": lambda: live.browsing(empty()),
            "appends": lambda: fleet.after_appends(claude(200), long_run()),
            "scale": lambda: fleet.scaling(claude(200), claude(2000)),
            "memory": lambda: memory.in_each_format(empty()),
            "growth": lambda: growth.tenfold(empty()),
        }
        if unknown := set(args.jobs) - set(jobs):
            parser.error(f"there is no job {unknown.pop()}; choose among {', '.join(jobs)}")
        for name in args.jobs or jobs:
            print(f"\n{name}:", flush=True)
            jobs[name]()


if __name__ == "__main__":
    main()
