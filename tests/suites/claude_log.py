"""Writes small sessions in Claude Code's format, for what the examples do not show."""

import json
from datetime import UTC, datetime, timedelta


class Log:
    """Each method adds its records to the file at once, so that a page can follow it."""

    def __init__(self, path, agent=None, second=0):
        self.path, self.agent, self.second, self.count, self.last = path, agent, second, 0, None
        self.usage = {"input_tokens": 10, "output_tokens": 5}
        path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, kind, **fields):
        self.count, self.second = self.count + 1, self.second + 1
        time = datetime(2026, 1, 5, tzinfo=UTC) + timedelta(seconds=self.second)
        record = {"type": kind, "uuid": f"{self.agent}-{self.count}", "parentUuid": self.last, "cwd": "/shop"}
        record |= {"sessionId": "s", "timestamp": time.isoformat(), "isSidechain": bool(self.agent)}
        self.last = record["uuid"]
        with self.path.open("a") as file:
            file.write(json.dumps(record | ({"agentId": self.agent} if self.agent else {}) | fields) + "\n")

    def prompt(self, content):
        self.add("user", message={"role": "user", "content": content})

    def answer(self, *parts):
        message = {"id": f"msg_{self.agent}_{self.count}", "role": "assistant", "model": "claude-sonnet-4-5"}
        self.add("assistant", message=message | {"content": list(parts), "usage": self.usage})

    def reply(self, text):
        self.answer({"type": "text", "text": text})

    def calls(self, *calls):
        """Each is a name, arguments and an output. One record holds the calls, and one their results."""
        named = {f"toolu_{self.agent}_{self.count}_{at}": call for at, call in enumerate(calls)}
        self.answer(*({"type": "tool_use", "id": id, "name": it[0], "input": it[1]} for id, it in named.items()))
        result = {"type": "tool_result"}
        self.prompt(
            [
                result | {"tool_use_id": id, "content": output, "is_error": output.startswith("Exit code")}
                for id, (_, _, output) in named.items()
            ]
        )

    def delegate(self, work):
        inner = Log(self.path.with_suffix("") / "subagents/agent-a1.jsonl", "a1", self.second + 1)
        self.answer({"type": "tool_use", "id": "toolu_task", "name": "Agent", "input": {"prompt": "Look around"}})
        inner.prompt("Look around")
        work(inner)
        self.second = inner.second
        result = {"type": "tool_result", "tool_use_id": "toolu_task", "content": "Looked"}
        self.add("user", message={"role": "user", "content": [result]}, toolUseResult={"agentId": "a1"})


def bash(command, output="ok"):
    return "Bash", {"command": command}, output


def write(path, content):
    return "Write", {"file_path": f"/shop/{path}", "content": content}, f"File created successfully at: /shop/{path}"


def edit(path, old, new):
    arguments = {"file_path": f"/shop/{path}", "old_string": old, "new_string": new}
    return "Edit", arguments, f"The file /shop/{path} has been updated."


def grep(pattern, output):
    return "Grep", {"pattern": pattern}, output


def crowded(machine):
    """A run whose stages share seqs: 2 holds a group and a write, 4 three edits, and 6 two commands."""
    log = Log(machine.home / "s.jsonl")
    log.prompt("Rename the fruit")
    haystack = "".join(f"line {number}\n" for number in range(300)) + "the quince is here\n"
    log.calls(grep("first", "nothing"), grep("second", haystack), write("src/fruit.txt", "apple\npear\nplum\n"))
    log.calls(*(edit("src/fruit.txt", old, new) for old, new in (("apple", "kiwi"), ("pear", "fig"), ("plum", "lime"))))
    log.calls(bash("echo hi"), bash("npm test", "Exit code 1\nnot ok 1 - fruit\n# fail 1"))
    log.delegate(lambda inner: (inner.calls(bash("echo inner")), inner.reply("Nothing there")))
    log.reply("It is renamed.")
    return log.path
