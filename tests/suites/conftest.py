"""A scratch machine for the suites that need more than Rust. `.ci/run` sets the variables."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("AGENTDBG", ROOT / "target/debug/agentdbg"))
SHARED = Path(os.environ.get("SHARED", ROOT.parent / "shared"))
BAD_RUN = ROOT / "examples/bad-run.jsonl"
GOOD_RUN = ROOT / "examples/good-run.jsonl"

needs_shared = pytest.mark.skipif(not (SHARED / "captures").is_dir(), reason="there are no reference traces")


class Machine:
    """A fresh home and store, with nothing of the real environment but PATH."""

    def __init__(self, home):
        self.home = home
        path = f"{BINARY.parent}:{os.environ['PATH']}"
        self.env = {"HOME": str(home), "PATH": path, "TZ": "UTC", "LANG": "C.UTF-8"}
        self.prefix = []
        self.started = []

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, *words, **options):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True} | options
        process = subprocess.Popen([*self.prefix, *map(str, words)], env=self.env, cwd=self.home, **streams)
        self.started.append(process)
        return process

    def run(self, *words, code=0):
        process = self.start(*words, stderr=subprocess.PIPE)
        stdout, stderr = process.communicate(timeout=300)
        assert code is None or process.returncode == code, f"{words}: {stdout}\n{stderr}"
        return stdout

    def ask(self, *words, code=0):
        return json.loads(self.run("agentdbg", "--json", *words, code=code))

    def serve(self, *flags):
        return json.loads(self.start("agentdbg", "serve", "--json", "--port", "0", *flags).stdout.readline())


def documented_workflow():
    return (ROOT / "docs/ci.md").read_text().split("```yaml\n")[1].split("```")[0]


def eventually(condition):
    """Waits for another process. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path)
    yield made
    for process in reversed(made.started):
        process.kill()
        process.wait()
