"""Many runs: loading, listing, totals, search and size."""

from lab import Home, Words, duration, figure, ratio, require

LOAD: Words = ["agentdbg", "load"]
APPENDS = 10_000


def beside_peers(home: Home, rare: str) -> None:
    size = sum(log.stat().st_size for log in home.logs())
    ours, claudex = home.race(7, LOAD, ["claudex", "index"], before=home.reset)
    (agentsview,) = home.race(1, ["agentsview", "sync"], before=home.reset)
    home.check_totals()
    ratio(f"Cold load of {size / 1e6:.0f} MB", ours, "claudex", claudex)
    ratio("Cold load", ours, "agentsview", agentsview)
    figure("Store size", f"{home.store.stat().st_size / size:.1%} of the source")

    ours, claudex = home.race(51, LOAD, ["claudex", "index"])
    ratio("Load with nothing changed", ours, "claudex", claudex)
    for job, theirs in [("list -n 20", "sessions --limit 20"), ("stats", "models")]:
        command: Words = ["agentdbg", *job.split(), "--json"]
        peer: Words = ["claudex", *theirs.split(), "--json"]
        stored, fresh, claudex = home.race(101, [*command, "--no-refresh"], command, peer)
        ratio(f"`{job} --no-refresh`", stored, "claudex", claudex)
        ratio(f"`{job}`", fresh, "claudex", claudex)
    (patterns,) = home.race(21, ["agentdbg", "patterns"])
    figure("`patterns`", duration(patterns))
    searching(home, rare)
    home.reset("agentdbg")
    figure("Peak memory of a cold load", f"{home.peak_megabytes('agentdbg', 'load'):.0f} MB")


def searching(home: Home, rare: str) -> None:
    """Both ignore case, as `search` does for a word with no capital."""
    scan: Words = ["rg", "-i", "--hidden", "-g", "*.jsonl"]
    found = home.run("agentdbg", "search", "-l", rare).split()
    require(len(found) == len(home.run(*scan, "-l", rare, ".").splitlines()), f"ripgrep finds {rare} in other runs")
    ours, ripgrep = home.race(51, ["agentdbg", "search", rare], [*scan, "-l", rare, "."])
    ratio("`search` for a rare word", ours, "ripgrep", ripgrep)
    common: Words = ["agentdbg", "search", "error"]
    screen, count, ripgrep = home.race(15, [*common, "-n", "200"], [*common, "-c"], [*scan, "-c", "error", "."])
    figure("`search error`, the 200 hits that a terminal shows", duration(screen))
    ratio("`search error -c`", count, "ripgrep", ripgrep)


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
        stats: Words = ["agentdbg", "stats", "--no-refresh"]
        search: Words = ["agentdbg", "search", "quokka7output", "--no-refresh"]
        return load + home.race(31, listing, [*listing, "--no-refresh"], stats, search, value)

    jobs = ["Cold load", "`list -n 20`", "`list -n 20 --no-refresh`", "`stats`", "`search`", "`value-at`"]
    for job, base, ours in zip(jobs, measure(small), measure(large), strict=True):
        ratio(f"{job} at 2 GB", ours, "at 200 MB", base)
    large.reset("agentdbg")
    figure("Peak memory of a cold load at 2 GB", f"{large.peak_megabytes('agentdbg', 'load'):.0f} MB")
    large.reset("agentdbg")
    largest = large.truth["largest_session"]
    peak = large.peak_megabytes("agentdbg", "load", largest["path"])
    figure(f"Peak memory for its largest run alone, of {largest['bytes'] / 1e6:.0f} MB", f"{peak:.0f} MB")
