"""Transcripts and known answers, from a repository in which the Entire CLI has stored checkpoints."""

import json
import re
import subprocess
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

BRANCH = "entire/checkpoints/v1"
Commit = dict[str, Any]


def git(folder: Path, *words: str) -> bytes:
    return subprocess.run(["git", "-C", str(folder), *words], capture_output=True, check=True).stdout


class Blobs:
    def __init__(self, folder: Path) -> None:
        command = ["git", "-C", str(folder), "cat-file", "--batch"]
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def get(self, name: str) -> bytes | None:
        assert self.child.stdin and self.child.stdout
        self.child.stdin.write(name.encode() + b"\n")
        self.child.stdin.flush()
        head = self.child.stdout.readline().split()
        return None if head[-1] == b"missing" else self.child.stdout.read(int(head[2]) + 1)[:-1]


def borrow(source: Path, target: Path, refs: dict[str, str]) -> None:
    """A repository with the objects of `source` and only these branches, the first as HEAD."""
    target.mkdir(parents=True)
    git(target, "init", "-q", "-b", next(iter(refs)))
    objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (target / ".git/objects/info/alternates").write_bytes(objects)
    orders = "".join(f"create refs/heads/{name} {commit}\n" for name, commit in refs.items())
    subprocess.run(["git", "-C", str(target), "update-ref", "--stdin"], input=orders.encode(), check=True)


def was_edited(path: str, transcript: bytes) -> bool:
    """Whether an edit tool of Claude Code, Pi or Codex names the file."""
    name = re.escape(path.encode()).replace(b"/", rb"(?:/|\\\\)")
    tool = rb'"name": ?"(?i:edit|multiedit|write)", ?"(?:input|arguments)": ?\{'
    tool += rb'(?:"replace_all": ?\w+, ?)?"(?:file_)?path": ?"'
    patch = rb"\*\*\* (?:Add|Update) File: "
    return re.search(rb"(?:%s|%s)(?:[^\"\n]{0,200}[/\\])?%s[\"\\]" % (tool, patch, name), transcript) is not None


def stood_on(source: Path, parent: str, transcript: bytes) -> bool:
    """False if the commit was rebased onto a parent that is newer than the transcript."""
    times = re.findall(rb'"timestamp": ?"(\d{4}-[\d:.TZ+-]+)"', transcript[-200_000:])
    made = int(git(source, "show", "-s", "--format=%ct", parent))
    return bool(times) and made <= datetime.fromisoformat(max(times).decode()).timestamp()


def prepare(source: Path, out: Path) -> None:
    blobs = Blobs(source)
    copies: dict[str, list[tuple[str, str]]] = defaultdict(list)
    longest: dict[str, bytes] = {}
    for path in git(source, "ls-tree", "-r", "--name-only", BRANCH).decode().splitlines():
        if not path.endswith("/full.jsonl"):
            continue
        about = json.loads(blobs.get(f"{BRANCH}:{path.removesuffix('full.jsonl')}metadata.json") or "{}")
        session, text = about.get("session_id"), blobs.get(f"{BRANCH}:{path}")
        if session and text:
            session = re.sub(r"^\d{4}-\d\d-\d\d-(?=.{36}$)", "", session)
            copies[path[:2] + path[3:13]].append((session, path))
            longest[session] = max(longest.get(session, b""), text, key=len)
    (out / "traces").mkdir(parents=True)
    for session, text in longest.items():
        (out / "traces" / f"{session}.jsonl").write_bytes(text)

    heads = git(source, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").decode()
    refs = {"tip": git(source, "rev-parse", "HEAD").decode().strip()}
    refs |= {name: commit for name, commit in map(str.split, heads.splitlines()) if not name.startswith("entire/")}
    borrow(source, out / "repo", refs)
    git(out / "repo", "read-tree", "HEAD")
    # A partial clone may lack its largest files.
    subprocess.run(["git", "-C", str(out / "repo"), "checkout-index", "-au"], capture_output=True)

    commits, seen = [], set()
    layout = "--format=%H %P %(trailers:key=Entire-Checkpoint,valueonly,separator=%x20)"
    for line in git(out / "repo", "log", "--all", "--no-merges", "--reverse", layout).decode().splitlines():
        words = line.split()
        if len(words) != 3 or words[2] not in copies or words[2] in seen:
            continue
        commit, parent, checkpoint = words
        seen.add(checkpoint)
        changed = git(source, "diff", "--name-only", "--diff-filter=AM", "-z", parent, commit).decode().split("\0")[:-1]
        texts = {session: blobs.get(f"{BRANCH}:{path}") or b"" for session, path in copies[checkpoint]}
        edited = [path for path in changed if any(was_edited(path, text) for text in texts.values())]
        entry: Commit = {"commit": commit, "parent": parent, "sessions": sorted(texts), "edited": edited}
        (session, text), *others = texts.items()
        if not others and longest[session].startswith(text) and stood_on(source, parent, text):
            entry["seq"] = text.rstrip(b"\n").count(b"\n") + 1
        commits.append(entry)
    (out / "truth.json").write_text(json.dumps(commits, indent=1))
    print(
        f"{len(longest)} transcripts, {len(commits)} commits, {sum(bool(it['edited']) for it in commits)} with an edit"
    )
