"""Write a deterministic fake HOME full of coding-agent sessions.

    cd benches && python3 -m corpus OUT_DIR --mb N [--seed S] [--only claude|codex] [--one-session]

OUT_DIR receives .claude/projects/, .codex/sessions/ and truth.json. All text
is generated. Record shapes and size distributions follow public transcripts,
including the parts that importers tend to get wrong:

* Claude Code writes one line per content block and repeats the message's usage
  on each; only the last line has the final output count. Tool results appear a
  second time in toolUseResult. Subagents have their own files.
* Codex counts cached tokens inside input_tokens, reports running totals, and
  sometimes repeats a token_count event.

Reads and edits act on simulated projects, so file contents stay consistent
from step to step and from session to session.

In truth.json, "sessions" leaves out subagent files, while tool calls and tokens
include them. "input" is uncached input. A shell command that exits non-zero is
a failed tool call. Each needle belongs to one kind of place and is planted at
most once per session; --one-session plants them in the last tenth of the file.
MB means 10^6 bytes. The same arguments always give the same bytes.
"""

import argparse
import math
from pathlib import Path

from . import MB, generate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out_dir", type=Path, help="a new or empty folder")
    parser.add_argument("--mb", type=float, required=True, help="total size in MB")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=("claude", "codex"), help="default: both")
    parser.add_argument(
        "--one-session",
        action="store_true",
        help="write a single file (Claude Code, unless --only codex)",
    )
    args = parser.parse_args()
    home: Path = args.out_dir
    if not 0.01 <= args.mb < math.inf:
        parser.error("--mb must be at least 0.01")
    if home.exists() and (not home.is_dir() or any(home.iterdir())):
        parser.error(f"{home} exists and is not an empty folder")
    truth = generate(home, round(args.mb * MB), args.seed, args.only, args.one_session)
    print(f"{home}: {truth['sessions']} sessions, {truth['bytes'] / MB:.1f} MB")


if __name__ == "__main__":
    main()
