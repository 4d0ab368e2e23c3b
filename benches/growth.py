"""Each command on an input and on one ten times its size. Linear work gives a ratio of 10 at most."""

import shapes
from lab import Home, Words, duration

CASES: list[tuple[shapes.Shape, int, str]] = [
    (shapes.edits, 200, "show run.jsonl"),
    (shapes.edits, 50, "export run.jsonl --format html"),
    (shapes.files, 100, "export run.jsonl --format html"),
    (shapes.secrets, 200, "export run.jsonl --format jsonl"),
    (shapes.commands, 200, "calls run.jsonl --changes"),
    (shapes.insertions, 500, "blame run.jsonl src/a.js"),
    (shapes.scripts, 100, "export run.jsonl --format patch"),
    (shapes.subagents, 100, "show run.jsonl"),
    (shapes.threads, 200, "load run.jsonl"),
    (shapes.spans, 3000, "load run.jsonl"),
]


def tenfold(home: Home) -> None:
    for shape, count, command in CASES:
        words: Words = ["agentdbg", *command.split()]
        times = []
        for size in (count, 10 * count):
            own = home.inside(f"{shape.__name__}-{size}")
            shape(own.folder / "run.jsonl", size)
            times += own.race(3, words, before=own.reset)
        own.reset("agentdbg")
        small, large = times
        job = f"`{command.replace(' run.jsonl', '')}` of {10 * count:,} {shape.__name__}"
        ours = f"{duration(large)}, {own.peak_megabytes(*words):.0f} MB"
        print(f"| {job} | {ours} | of {count:,}: {duration(small)} | {large / small:.3g} |", flush=True)
