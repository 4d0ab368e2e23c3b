"""Traces that are large in one way each. A shape writes `count` of its thing to a path."""

import json
import random
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from lab import write_lines

Json = dict[str, Any]
Shape = Callable[[Path, int], None]

FOLDER = "/home/dev/app"
SESSION = "11111111-2222-4333-8444-555555555555"
LINES = 300


class Transcript:
    """One agent's records, as Claude Code writes them."""

    def __init__(self, agent: str | None = None, second: int = 0) -> None:
        self.agent, self.second = agent, second
        self.rows: list[Json] = []

    def name(self, kind: str) -> str:
        return f"{kind}_{self.agent}_{len(self.rows)}"

    def add(self, kind: str, message: Json, **fields: object) -> None:
        self.second += 1
        row = {
            "parentUuid": self.rows[-1]["uuid"] if self.rows else None,
            "uuid": self.name("row"),
            "timestamp": f"{datetime(2026, 12, 1) + timedelta(seconds=self.second):%FT%T}Z",
            "cwd": FOLDER,
            "sessionId": SESSION,
            "type": kind,
            "message": {"role": kind} | message,
        }
        self.rows.append(row | fields | ({"isSidechain": True, "agentId": self.agent} if self.agent else {}))

    def prompt(self, text: str) -> None:
        self.add("user", {"content": text})

    def respond(self, block: Json) -> None:
        usage = {"input_tokens": 10, "cache_read_input_tokens": 1000 + len(self.rows), "output_tokens": 20}
        self.add(
            "assistant", {"id": self.name("msg"), "model": "claude-sonnet-4-5", "content": [block], "usage": usage}
        )

    def reply(self, text: str) -> None:
        self.respond({"type": "text", "text": text})

    def tool(self, name: str, arguments: Json, output: str, detail: Json) -> None:
        call = self.name("toolu")
        self.respond({"type": "tool_use", "id": call, "name": name, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        self.add("user", {"content": [result]}, toolUseResult=detail)

    def shell(self, command: str, output: str) -> None:
        self.tool("Bash", {"command": command}, output, {"stdout": output, "stderr": "", "interrupted": False})

    def write(self, name: str, content: str) -> None:
        self.tool("Write", {"file_path": f"{FOLDER}/{name}", "content": content}, "Created.", {"type": "create"})

    def edit(self, old: str, new: str) -> None:
        self.tool("Edit", {"file_path": f"{FOLDER}/src/a.js", "old_string": old, "new_string": new}, "Updated.", {})


def repeating(step: Callable[[Transcript, int], None]) -> Shape:
    """A run that writes src/a.js and then takes one step after another, with a new prompt now and then."""

    def shape(path: Path, count: int) -> None:
        run = Transcript()
        run.prompt("Do the work")
        run.write("src/a.js", "".join(f"const line{line} = compute({line}, 0);\n" for line in range(LINES)))
        for number in range(count):
            step(run, number)
            if number % 20 == 19:
                run.reply("Done.")
                run.prompt(f"Go on from {number}")
        run.reply("Finished.")
        write_lines(path, run.rows)

    shape.__name__ = step.__name__
    return shape


@repeating
def edits(run: Transcript, number: int) -> None:
    earlier, line = divmod(number, LINES)
    run.edit(f"line{line} = compute({line}, {earlier});", f"line{line} = compute({line}, {earlier + 1});")


@repeating
def insertions(run: Transcript, number: int) -> None:
    run.edit("const line299 ", f"const added{number} = {number};\nconst line299 ")


@repeating
def files(run: Transcript, number: int) -> None:
    run.write(f"src/d{number % 50}/f{number}.js", f"export const x = {number};\n" * 3)


@repeating
def scripts(run: Transcript, number: int) -> None:
    run.write(f"src/f{number}.js", f"x{number}\n")
    run.shell(f"python3 tools/gen{number}.py", "ok")


@repeating
def commands(run: Transcript, number: int) -> None:
    run.shell(f"grep -rn word{number} src", f"src/f{number}.js:1: hit {number}\n" * 3)


@repeating
def secrets(run: Transcript, number: int) -> None:
    token = f"{random.Random(number).getrandbits(128):032x}"
    run.shell(f"curl -s localhost/login/{number}", json.dumps({"access_token": token}))


def subagents(path: Path, count: int) -> None:
    folder = path.with_name(SESSION) / "subagents"
    folder.mkdir(parents=True, exist_ok=True)

    def delegate(run: Transcript, number: int) -> None:
        agent = Transcript(f"a{number:016x}", run.second)
        agent.prompt(f"Do job {number}")
        agent.shell(f"grep x{number} src", "hit")
        agent.edit("const line299 ", f"const n{number} = 1;\nconst line299 ")
        agent.reply("Done.")
        write_lines(folder / f"agent-{agent.agent}.jsonl", agent.rows)
        run.second = agent.second
        run.tool("Agent", {"prompt": f"Do job {number}"}, "Done.", {"status": "completed", "agentId": agent.agent})

    repeating(delegate)(path, count)


def threads(path: Path, count: int) -> None:
    """An AG-UI log of many conversations."""

    def events() -> Iterator[Json]:
        for number in range(count):
            run, message = {"threadId": f"t{number}", "runId": f"r{number}"}, {"messageId": f"m{number}"}
            yield {"type": "RUN_STARTED"} | run
            yield {"type": "TEXT_MESSAGE_START", "role": "assistant"} | message
            yield from ({"type": "TEXT_MESSAGE_CONTENT", "delta": f"w{word} "} | message for word in range(40))
            yield {"type": "TEXT_MESSAGE_END"} | message
            yield {"type": "RUN_FINISHED"} | run

    write_lines(path, events())


def spans(path: Path, count: int) -> None:
    """An OTLP log of one conversation, with a trace for each turn."""

    def batch(number: int) -> Json:
        def span(index: int, operation: str, **attributes: str) -> Json:
            start = (1_780_000_000 + 10 * number + index) * 10**9
            attributes |= {"conversation_id": "c", "operation_name": operation}
            return {
                "traceId": f"{number + 1:032x}",
                "spanId": f"{3 * number + index + 1:016x}",
                "parentSpanId": f"{3 * number + 1:016x}" if index else "",
                "name": operation,
                "startTimeUnixNano": str(start),
                "endTimeUnixNano": str(start + (10**9 if index else 4 * 10**9)),
                "attributes": [
                    {"key": f"gen_ai.{key.replace('_', '.')}", "value": {"stringValue": value}}
                    for key, value in attributes.items()
                ],
            }

        call = {
            "tool_call_id": f"k{number}",
            "tool_call_arguments": json.dumps({"n": number}),
            "tool_call_result": "12",
        }
        own = [span(1, "chat", request_model="m"), span(2, "execute_tool", tool_name="t", **call)]
        return {"resourceSpans": [{"scopeSpans": [{"spans": [*own, span(0, "invoke_agent")]}]}]}

    write_lines(path, map(batch, range(count)))
