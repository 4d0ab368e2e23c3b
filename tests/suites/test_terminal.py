"""The real program in a real terminal."""

from pathlib import Path

import pytest
from conftest import BAD_RUN, eventually


class Terminal:
    def __init__(self, machine, shell):
        self.machine = machine
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, shell)

    def tmux(self, *words):
        return self.machine.run("tmux", "-u", "-S", self.machine.home / "tmux", *words)

    def type(self, *keys, expect):
        self.tmux("send-keys", *keys)
        eventually(lambda: expect in self.tmux("capture-pane", "-p"))


@pytest.fixture
def terminal(machine):
    machine.ask("load", BAD_RUN)
    opened = []
    yield lambda shell="bash --norc": opened.append(Terminal(machine, shell)) or opened[-1]
    for each in opened:
        each.tmux("kill-server")


@pytest.mark.parametrize("ending", ["q", "C-c", "signal"])
def test_the_debugger_steps_and_always_restores_the_terminal(machine, terminal, ending):
    screen = terminal()
    screen.type("sh -c 'echo $$ > pid; exec agentdbg debug last'", "Enter", expect="Stage 4 of 12, Change")
    screen.type("c", "4", expect="$ npm test  failed")
    screen.type("g", "1", "0", "Enter", "Down", expect="call 2 of 9")
    screen.type("Home", expect="買い物")
    screen.type("?", expect="Step Into")
    screen.type("Space", expect="Execution")
    if ending == "signal":
        machine.run("sh", "-c", "kill $(cat pid)")
    else:
        screen.tmux("send-keys", ending)
    eventually(lambda: screen.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n")
    screen.type("stty -a | grep -c -- ' icanon ' | sed s/1/cooked/", "Enter", expect="\ncooked")


def test_the_debugger_ends_when_its_terminal_closes(machine, terminal):
    screen = terminal()
    screen.tmux("new-window", "-t", ":", "echo $$ > pid; exec agentdbg debug last")
    screen.type("1", expect="Stage 4 of 12")
    command = Path("/proc", (machine.home / "pid").read_text().strip(), "cmdline")
    screen.tmux("kill-window")
    eventually(lambda: not command.exists() or not command.read_bytes())


def test_the_debugger_follows_and_soft_pauses(machine, terminal):
    lines = BAD_RUN.read_text().splitlines(keepends=True)
    machine.write("live.jsonl", "".join(lines[:34]))
    screen = terminal()
    screen.type("agentdbg debug live.jsonl --follow", "Enter", expect="Stage 5 of 5")
    machine.write("live.jsonl", "".join(lines[:38]))
    screen.type("1", expect="Stage 6 of 6")
    screen.type("Space", expect="Soft Pause")
    machine.write("live.jsonl", "".join(lines))
    screen.type("1", expect="Stage 6 of 12")


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", "source <(agentdbg completions bash)"),
        ("zsh -f", "autoload compinit; compinit -u; source <(agentdbg completions zsh)"),
        ("fish -N", "agentdbg completions fish | source"),
    ],
)
def test_tab_offers_what_is_in_the_store(machine, terminal, shell, setup):
    run = machine.ask("list")[0]["id"]
    screen = terminal(shell)
    screen.type(f"{setup}; clear; expr 20 + 22", "Enter", expect="42\n")
    screen.type(f"agentdbg history {run[:3]}", "Tab", expect=run)
    screen.type("file:src/st", "Tab", expect="file:src/store.js")


def test_forgetting_asks_first(machine, terminal):
    screen = terminal()
    screen.type("agentdbg forget last", "Enter", expect="[y/N]")
    screen.type("Enter", expect="nothing was done")
    screen.type("clear; expr 20 + 22", "Enter", expect="42\n")
    screen.type("agentdbg forget last", "Enter", expect="[y/N]")
    screen.type("y", "Enter", expect="forgot 1 run")
