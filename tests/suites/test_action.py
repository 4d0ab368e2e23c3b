"""The composite action's step, run as a runner would run it."""

import json
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from conftest import BAD_RUN, BINARY, GOOD_RUN, ROOT, documented_workflow

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def use_action(machine, code, **given):
    """Returns the step's log and its page."""
    (step,) = ACTION["runs"]["steps"]
    inputs = {f"${{{{ inputs.{name} }}}}": given.get(name, it.get("default")) for name, it in ACTION["inputs"].items()}
    page = machine.write("page.md", "")
    machine.env |= {name: str(inputs[value]) for name, value in step["env"].items()}
    machine.env |= {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_STEP_SUMMARY": str(page), "RUNNER_TEMP": str(machine.home)}
    return machine.run(step["shell"], "-eo", "pipefail", "-c", step["run"], code=code), page.read_text()


def test_the_documented_workflow_passes_actionlint():
    workflow = documented_workflow().replace("OWNER/agentdbg@main", "./")
    lint = ["actionlint", "-stdin-filename", ROOT / ".github/workflows/ci.yml", "-"]
    subprocess.run(lint, input=workflow, text=True, cwd=ROOT, check=True)


def test_a_bad_run_fails_the_documented_step_and_still_gets_its_page(machine):
    step = yaml.safe_load(documented_workflow())["jobs"]["agent"]["steps"][-1]
    machine.run("agentdbg", "check", GOOD_RUN, "--save-baseline", "baseline.json")
    log, page = use_action(machine, 1, trace=BAD_RUN, flags=step["with"]["flags"])
    assert "::error title=tests-pass" in log
    assert page.index("| **failed** | tests-pass |") < page.index("## Problems")
    assert ElementTree.parse(machine.home / "check.xml").find(".//testcase[@name='tests-pass']/failure") is not None


def test_a_good_run_passes_without_flags(machine):
    machine.write("-a run.jsonl", GOOD_RUN.read_text())
    log, page = use_action(machine, 0, trace="-a run.jsonl")
    assert "::error" not in log and "**failed**" not in page and "### Turn 1" in page


def test_flags_are_unquoted_and_never_expanded(machine):
    flags = "--forbid-command '$(touch ran)'\n--forbid-command \"npm test\" --forbid-tool *"
    _, page = use_action(machine, 1, trace=GOOD_RUN, flags=flags)
    assert "| **failed** | forbid-command |" in page and "| **failed** | forbid-tool |" in page
    assert not (machine.home / "ran").exists()


def test_an_open_quote_fails_the_step(machine):
    assert use_action(machine, 1, trace=GOOD_RUN, flags="--protect 'test") == ("", "")


@pytest.mark.parametrize("trace", ["empty.jsonl", "absent.jsonl"])
def test_an_agent_that_wrote_nothing_fails_the_step(machine, trace):
    machine.write("empty.jsonl", "")
    assert "could not be checked" in use_action(machine, 2, trace=trace)[1]


def test_a_long_page_is_cut_to_what_github_shows(machine):
    turn = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": "and so on, " * 10_000}]
    machine.write("long.json", json.dumps(turn * 12))
    _, page = use_action(machine, 0, trace="long.json", flags="--max-tool-calls 1")
    assert len(page.encode()) < 2**20 and page.endswith("gives the rest.\n")


def test_it_builds_the_program_where_there_is_none(machine):
    script = f'#!/bin/sh\nfor root; do :; done\npwd > "$HOME/built-in"\ninstall -D "{BINARY}" "$root/bin/agentdbg"\n'
    machine.write("bin/cargo", script).chmod(0o755)
    machine.env["PATH"] = f"{machine.home}/bin:/usr/bin:/bin"
    assert "### Turn 1" in use_action(machine, 0, trace=GOOD_RUN)[1]
    assert (machine.home / "built-in").read_text() == f"{ROOT}\n"
