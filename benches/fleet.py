"""Many runs: loading, listing, totals, search and size."""

import subprocess
import time

from lab import Home, Words, figure, ratio, require

LOAD: Words = ["agentdbg", "load"]
NEEDLE = "quokka7output"
APPENDS = 10_000


def beside_peers(home: Home) -> None:
    zstd: Words = ["zstd", "-3", "--single-thread", "-c", *home.logs()]
    ours, claudex, floor = home.race(7, LOAD, ["claudex", "index"], zstd, before=home.reset)
    (agentsview,) = home.race(1, ["agentsview", "sync"], before=home.reset)
    ratio("Cold load", ours, "claudex", claudex)
    ratio("Cold load", ours, "agentsview", agentsview)
    ratio("Cold load", ours, "`zstd -3`", floor)
    home.check_totals()
    figure("Store size", f"{home.store.stat().st_size / home.truth['bytes']:.1%} of the source")

    ours, claudex = home.race(101, LOAD, ["claudex", "index"])
    ratio("Load with nothing changed", ours, "claudex", claudex)
    for job, theirs in [("list", ["sessions", "--limit", "500"]), ("stats", ["models"])]:
        command: Words = ["agentdbg", job, "--json"]
        fresh, stored, claudex = home.race(101, command, [*command, "--no-refresh"], ["claudex", *theirs, "--json"])
        ratio(f"`{job}`", fresh, "claudex", claudex)
        ratio(f"`{job} --no-refresh`", stored, "claudex", claudex)
    search_beside_peers(home)
    home.reset("agentdbg")
    figure("Peak memory of a cold load", f"{home.peak_megabytes('agentdbg', 'load'):.0f} MB")


def search_beside_peers(home: Home) -> None:
    log = home.folder / "server.log"
    with log.open("w") as output:
        server = home.start(
            ["agentsview", "serve", "--no-browser", "--no-sync"], stdout=output, stderr=subprocess.STDOUT
        )
    try:
        while "listening" not in log.read_text():
            require(server.poll() is None, "the server of agentsview did not start")
            time.sleep(0.1)
        everything = ["--include-one-shot", "--include-automated", "--limit", "500", "--json"]
        (agentsview,) = home.race(15, ["agentsview", "session", "search", NEEDLE, *everything])
    finally:
        server.terminate()
        server.wait()
    search: Words = ["agentdbg", "search", NEEDLE, "--json"]
    scan: Words = ["rg", "-l", "--hidden", "-g", "*.jsonl", NEEDLE, "."]
    fresh, stored, ripgrep = home.race(101, search, [*search, "--no-refresh"], scan)
    ratio("`search` for a rare word", fresh, "agentsview", agentsview)
    ratio("`search` for a rare word", fresh, "ripgrep", ripgrep)
    ratio("`search --no-refresh`", stored, "ripgrep", ripgrep)


def mixed(home: Home) -> None:
    ours, floor = home.race(5, LOAD, ["zstd", "-3", "--single-thread", "-c", *home.logs()], before=home.reset)
    home.check_totals()
    ratio("Cold load, Claude Code and Codex", ours, "`zstd -3`", floor)
    figure("Store size, Claude Code and Codex", f"{home.store.stat().st_size / home.truth['bytes']:.1%} of the source")


def after_appends(home: Home, donor: Home) -> None:
    """A further run grows by one line, and is loaded, ten thousand times."""
    home.reset("agentdbg")
    home.run(*LOAD)
    grown = home.folder / "grown.log"
    with donor.logs()[0].open("rb") as source, grown.open("wb", buffering=0) as log:
        for _ in range(APPENDS):
            log.write(source.readline())
            home.run(*LOAD, grown)
    require(home.ask("verify")["ok"], "the store does not verify")
    share = home.store.stat().st_size / (home.truth["bytes"] + grown.stat().st_size)
    figure(f"Store size after {APPENDS:,} loads of one more line", f"{share:.1%} of the source")


def scaling(small: Home, large: Home) -> None:
    def measure(home: Home) -> list[float]:
        load = home.race(3, LOAD, before=home.reset)
        home.check_totals()
        listing: Words = ["agentdbg", "list", "-n", "20"]
        value: Words = ["agentdbg", "value-at", home.truth["median_session"]["id"], "usage"]
        return load + home.race(51, listing, [*listing, "--no-refresh"], value)

    jobs = ["Cold load", "`list -n 20`", "`list -n 20 --no-refresh`", "`value-at`"]
    for job, base, ours in zip(jobs, measure(small), measure(large), strict=True):
        ratio(f"{job} at 2 GB", ours, "at 200 MB", base)
    large.reset("agentdbg")
    figure("Peak memory of a cold load at 2 GB", f"{large.peak_megabytes('agentdbg', 'load'):.0f} MB")
    large.reset("agentdbg")
    largest = large.truth["largest_session"]
    peak = large.peak_megabytes("agentdbg", "load", largest["path"])
    figure(f"Peak memory for its largest run alone, of {largest['bytes'] / 1e6:.0f} MB", f"{peak:.0f} MB")
