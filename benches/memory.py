"""Peak memory of a load in each format, on the tests' samples repeated to a large size."""

import json
import re
from pathlib import Path
from typing import Any

from lab import Home, figure

SAMPLES = Path(__file__).parent.parent / "tests/data"
SIZE = 40_000_000
# The names of ids that must differ between two copies of a step. That of the conversation stays.
ID = re.compile(
    r'"(?:id|uuid|parentUuid|parentId|\w*(?:[Cc]all|use|[Tt]ool|[Mm]essage|[Ii]tem)_?[Ii][Dd])": ?"([^"\\]+)"'
)


def copies(text: str) -> list[str]:
    template = text
    for name in set(ID.findall(text)):
        template = template.replace(f'"{name}"', f'"{name}\0"')
    return [template.replace("\0", f"-{number}") for number in range(SIZE // len(text))]


def lists_in(value: Any) -> list[list[Any]]:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    own = [value] if isinstance(value, list) else []
    return own + [found for child in children for found in lists_in(child)]


def inflate(sample: Path, large: Path) -> bool:
    """Repeats a log's later lines or a document's largest list. Returns whether it is a document."""
    text = sample.read_text()
    try:
        document = json.loads(text)
    except json.JSONDecodeError:
        _, rest = text.split("\n", 1)
        # Gemini's compaction names what it drops, so its copies would leave a context that no model holds.
        large.write_text("".join([text, *copies(rest.partition('{"$patch"')[0])]))
        return False
    steps = max(lists_in(document), key=lambda it: (len(it) > 2, len(json.dumps(it))))
    more = ",".join(copies(json.dumps(steps)[1:-1]))
    steps.append("more steps")
    large.write_text(json.dumps(document).replace('"more steps"', more))
    return True


def in_each_format(home: Home) -> None:
    for folder in sorted(SAMPLES.iterdir()):
        files = [file for file in folder.iterdir() if file.suffix in (".json", ".jsonl", ".traj")]
        if not files:
            continue
        sample = max(files, key=lambda file: file.stat().st_size)
        large = home.folder / sample.name
        kind = "document" if inflate(sample, large) else "log"
        peak = home.peak_megabytes("agentdbg", "load", large)
        calls = home.ask("stats", "--no-refresh")["toolCalls"]
        job = f"`{folder.name}`, a {kind} of {large.stat().st_size / 1e6:.0f} MB with {calls:,} tool calls"
        figure(job, f"{peak:.0f} MB")
        large.unlink()
        home.reset("agentdbg")
