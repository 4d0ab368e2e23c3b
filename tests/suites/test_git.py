"""Real clients edit a real repository, and what we rebuild from their traces is held against the real folder."""

import os
import sys

import editing_model
import pytest
import test_agents
from conftest import ROOT

lab = test_agents.lab
MODEL = f"http://127.0.0.1:{editing_model.PORT}"
CLAUDE = ["claude", "-p", "Tidy the shop", "--allowedTools", "Read,Edit,Write,Bash"]
CODEX = ["codex", "exec", "-s", "danger-full-access", "-c", f'model_providers.mock.base_url="{MODEL}/v1"']


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {
        str(path.relative_to(folder)): (path.is_symlink(), os.access(path, os.X_OK), path.read_bytes())
        for path in paths
    }


@pytest.mark.parametrize(
    ("command", "calls"),
    [(CLAUDE, editing_model.claude_calls), ([*CODEX, "Tidy the shop"], editing_model.codex_calls)],
    ids=["claude", "codex"],
)
def test_each_step_is_rebuilt_and_the_breaking_edit_is_found(lab, command, calls):
    app, real = lab.home / "app", lab.home / "real"
    for name, content in editing_model.FILES.items():
        lab.write(f"app/{name}", content)
    (app / "test.py").chmod(0o755)
    (app / "link").symlink_to("test.py")
    lab.write(".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
    lab.run("sh", "-c", "cd app && git init -q -b main && git add -A && git commit -qm Start")
    model = lab.start(sys.executable, ROOT / "tests/suites/editing_model.py", app, real)
    assert model.stdout.readline() == "ready\n"
    lab.env["ANTHROPIC_BASE_URL"] = MODEL
    assert "pong" in lab.run("sh", "-c", 'cd app && exec "$@"', "sh", *command)
    lab.run("sh", "-c", "cd app && git commit -qam 'Tidy up'")
    lab.ask("load")

    steps = [step for step, *_ in calls(app)]
    for number, step in enumerate(steps):
        call = lab.ask("value-at", "last", f"tool:call_{number}")["value"]
        assert call["status"] == "ok", call
        lab.ask("checkout", "last", f"copies/{number}", "--seq", call["resultSeq"])
        assert contents(lab.home / f"copies/{number}") == contents(real / str(number + 1)), step

    breaking = lab.ask("value-at", "last", f"tool:call_{steps.index(editing_model.BREAKING)}")["value"]["callSeq"]
    first_bad = lab.ask("bisect", "last", "--", sys.executable, "test.py")["firstBad"]
    assert (first_bad["seq"], first_bad["prompt"]) == (breaking, "Tidy the shop")
    assert lab.ask("why", "app/shop/tax.py:5")["lines"][0]["seq"] == breaking
    (maker,) = lab.ask("why", "--repo", "app", "--commit", "HEAD~1")["runs"]
    assert maker["commits"] and maker["lines"] == 4
