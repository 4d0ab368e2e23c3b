"""Claude Code's transcripts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .project import Project
from .session import BYTES_PER_TOKEN, Corpus, Json, Session, compact_json


def numbered(lines: list[str], first: int) -> str:
    return "\n".join(f"{n:6}→{line}" for n, line in enumerate(lines, first))


@dataclass
class ToolCall:
    name: str
    input: Json
    content: str
    detail: Json | str
    failed: bool = False


class ClaudeSession(Session):
    source = "claude"
    MODELS = ("claude-sonnet-4-5-20250929", "claude-opus-4-5-20251101")

    def __init__(self, corpus: Corpus, project: Project, budget: int) -> None:
        super().__init__(corpus, project, budget)
        self.model = self.fake.choice(self.MODELS)
        self.branch = self.fake.choice(("main", f"fix/{self.fake.identifier()}"))
        self.agent: Json = {}
        self.parent: str | None = None
        self.todos = [self.fake.sentence(7) for _ in range(self.fake.randint(3, 8))]

    def path(self) -> Path:
        folder = self.project.cwd.replace("/", "-")
        return self.corpus.home / ".claude/projects" / folder / f"{self.id}.jsonl"

    def entry(self, kind: str, delay_ms: int, **fields: object) -> None:
        parent, self.parent = self.parent, self.fake.uuid()
        self.emit(
            {
                "parentUuid": parent,
                "isSidechain": bool(self.agent),
                "userType": "external",
                "cwd": self.project.cwd,
                "sessionId": self.id,
                "version": "2.1.19",
                "gitBranch": self.branch,
                **self.agent,
                "type": kind,
                **fields,
                "uuid": self.parent,
                "timestamp": self.corpus.tick(delay_ms),
            }
        )

    def user(self, content: object, delay_ms: int, **fields: object) -> None:
        message = {"role": "user", "content": content}
        self.entry("user", delay_ms, message=message, **fields)

    def turn(self) -> None:
        text = self.plant("prompt", self.fake.prose(25))
        self.add_to_context(text)
        if image := self.image():
            source = {"type": "base64", "media_type": "image/png", "data": image}
            picture = {"type": "image", "source": source}
            self.user([picture, {"type": "text", "text": text}], 40_000)
        else:
            self.user(text, 40_000)
        self.snapshot()
        self.work(self.fake.size(5, 1.0, 120))
        self.answer(self.plant("reply", self.fake.prose(90)))
        elapsed = self.fake.size(45_000, 1.0, 3_600_000)
        self.entry("system", 20, subtype="turn_duration", durationMs=elapsed)

    def snapshot(self) -> None:
        snapshot: Json = {
            "messageId": self.parent,
            "trackedFileBackups": {},
            "timestamp": self.corpus.tick(1),
        }
        self.emit(
            {
                "type": "file-history-snapshot",
                "messageId": self.parent,
                "snapshot": snapshot,
                "isSnapshotUpdate": False,
            }
        )

    def work(self, steps: int) -> None:
        for _ in range(steps):
            if not self.has_room():
                return
            self.compact()
            self.step()

    def answer(self, text: str) -> None:
        self.respond([{"type": "text", "text": text}], "end_turn")

    def compact(self) -> None:
        metadata = {"trigger": "auto", "preTokens": self.cached_tokens}
        if summary := self.compaction_summary():
            previous, self.parent = self.parent, None
            self.entry(
                "system",
                30_000,
                subtype="compact_boundary",
                content="Conversation compacted",
                logicalParentUuid=previous,
                compactMetadata=metadata,
            )
            self.user(summary, 5, isCompactSummary=True)

    def step(self) -> None:
        """One model response that calls tools, followed by the results."""
        fake = self.fake
        blocks: list[Json] = []
        if fake.chance(0.2):
            thought = fake.prose(50)
            signature = fake.opaque(150 + len(thought))
            blocks.append({"type": "thinking", "thinking": thought, "signature": signature})
        if fake.chance(0.5):
            blocks.append({"type": "text", "text": fake.prose(14)})
        calls = {fake.api_id("toolu_01"): self.choose_tool()() for _ in range(fake.choices((1, 2, 3), (88, 8, 4))[0])}
        for key, call in calls.items():
            blocks.append({"type": "tool_use", "id": key, "name": call.name, "input": call.input})
        self.respond(blocks, "tool_use")
        for key, call in calls.items():
            result = {
                "tool_use_id": key,
                "type": "tool_result",
                "content": call.content,
            }
            flag = {"is_error": call.failed} if call.failed or call.name == "Bash" else {}
            self.user([result | flag], 300, toolUseResult=call.detail)
            self.count_call(call.content, call.failed)

    def respond(self, blocks: list[Json], stop_reason: str) -> None:
        fake = self.fake
        output = 10 + len(compact_json(blocks)) // BYTES_PER_TOKEN
        cached, fresh = self.bill(output)
        uncached, partial_output = fake.randint(1, 12), fake.randint(1, 8)
        self.tally.update(input=uncached, cache_write=fresh)
        message_id, request_id = fake.api_id("msg_01"), fake.api_id("req_01")
        for block in blocks:
            last = block is blocks[-1]
            message = {
                "model": self.model,
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "content": [block],
                "stop_reason": stop_reason if last else None,
                "stop_sequence": None,
                "usage": {
                    "input_tokens": uncached,
                    "cache_creation_input_tokens": fresh,
                    "cache_read_input_tokens": cached,
                    "cache_creation": {
                        "ephemeral_5m_input_tokens": fresh,
                        "ephemeral_1h_input_tokens": 0,
                    },
                    "output_tokens": output if last else partial_output,
                    "service_tier": "standard",
                },
            }
            self.entry("assistant", 1_500, message=message, requestId=request_id)

    def choose_tool(self) -> Callable[[], ToolCall]:
        may_delegate = not (self.corpus.one_session or self.agent)
        weights = {
            self.bash: 32,
            self.read: 21,
            self.edit: 22 if self.opened and not self.agent else 0,
            self.todo_write: 11,
            self.grep: 9,
            self.write_file: 0 if self.agent else 2,
            self.task: 0.7 if may_delegate else 0,
        }
        return self.fake.choices(list(weights), list(weights.values()))[0]

    def bash(self) -> ToolCall:
        run = self.shell_run()
        arguments = {"command": run.command, "description": self.fake.sentence(5)}
        if run.exit_code:
            text = f"Exit code {run.exit_code}\n{run.output}"
            return ToolCall("Bash", arguments, text, f"Error: {text}", failed=True)
        detail = dict(stdout=run.output, stderr="", interrupted=False, isImage=False)
        return ToolCall("Bash", arguments, run.output, detail)

    def read(self) -> ToolCall:
        file = self.open_file()
        arguments: Json = {"file_path": file.path}
        first, lines, content = 1, file.lines, file.text()
        if self.fake.chance(0.55):
            first = self.fake.randint(1, len(lines) // 2)
            lines = lines[first - 1 :][: self.fake.size(30, 0.7, 300)]
            content = "\n".join(lines)
            arguments.update(offset=first, limit=len(lines))
        shown = {
            "filePath": file.path,
            "content": content,
            "numLines": len(lines),
            "startLine": first,
            "totalLines": len(file.lines),
        }
        detail = {"type": "text", "file": shown}
        return ToolCall("Read", arguments, numbered(lines, first), detail)

    def edit(self) -> ToolCall:
        file = self.recent_file()
        change = self.project.plan_change(file)
        old, new = "\n".join(change.old), "\n".join(change.new)
        arguments = {"file_path": file.path, "old_string": old, "new_string": new}
        if self.fake.chance(0.1):
            arguments["old_string"] = f"{old} {self.fake.hex(6)}"
            reason = "String to replace not found in file."
            text = f"<tool_use_error>{reason}</tool_use_error>"
            return ToolCall("Edit", arguments, text, f"Error: {reason}", failed=True)
        first, old_length, new_length = change.extent()
        hunk = {
            "oldStart": first,
            "oldLines": old_length,
            "newStart": first,
            "newLines": new_length,
            "lines": change.hunk(),
        }
        detail = {
            "filePath": file.path,
            "oldString": old,
            "newString": new,
            "originalFile": file.text(),
            "structuredPatch": [hunk],
            "userModified": False,
            "replaceAll": False,
        }
        change.apply(file)
        snippet = numbered(change.before + change.new + change.after, first)
        text = f"The file {file.path} has been updated:\n{snippet}"
        return ToolCall("Edit", arguments, text, detail)

    def write_file(self) -> ToolCall:
        file = self.project.new_file(median_lines=50)
        self.opened.append(file)
        arguments = {"file_path": file.path, "content": file.text()}
        detail: Json = {
            "type": "create",
            "filePath": file.path,
            "content": file.text(),
            "structuredPatch": [],
            "originalFile": None,
        }
        text = f"File created successfully at: {file.path}"
        return ToolCall("Write", arguments, text, detail)

    def grep(self) -> ToolCall:
        pattern, hits = self.project.grep(median_hits=4)
        arguments = {"pattern": pattern, "output_mode": "content", "-n": True}
        detail = {
            "mode": "content",
            "numFiles": 0,
            "filenames": [],
            "content": hits,
            "numLines": hits.count("\n") + 1,
        }
        return ToolCall("Grep", arguments, hits, detail)

    def todo_write(self) -> ToolCall:
        previous, self.todos = self.todos, self.todos[1:] + [self.fake.sentence(7)]
        old, new = (
            [{"content": todo, "status": "pending", "activeForm": todo} for todo in todos]
            for todos in (previous, self.todos)
        )
        text = "Todos have been modified successfully."
        detail = {"oldTodos": old, "newTodos": new}
        return ToolCall("TodoWrite", {"todos": new}, text, detail)

    def task(self) -> ToolCall:
        child = ClaudeSubagent(self)
        child.write()
        self.written += child.written
        self.tally["subagent_files"] += 1
        arguments = {
            "description": self.fake.sentence(4),
            "prompt": child.brief,
            "subagent_type": "Explore",
        }
        detail = {
            "status": "completed",
            "prompt": child.brief,
            **child.agent,
            "content": [{"type": "text", "text": child.report}],
        }
        return ToolCall("Task", arguments, child.report, detail)


class ClaudeSubagent(ClaudeSession):
    """A one-turn sidechain that explores without editing and holds no needles."""

    def __init__(self, owner: ClaudeSession) -> None:
        super().__init__(owner.corpus, owner.project, owner.budget - owner.written)
        self.id, self.branch = owner.id, owner.branch
        self.model = "claude-haiku-4-5-20251001"
        self.agent = {"agentId": "a" + self.fake.hex(16)}
        self.unplanted = set()
        self.brief, self.report = self.fake.prose(80), self.fake.prose(250)

    def path(self) -> Path:
        folder = super().path().with_suffix("") / "subagents"
        return folder / f"agent-{self.agent['agentId']}.jsonl"

    def turn(self) -> None:
        self.user(self.brief, 50)
        self.work(self.fake.size(10, 0.7, 60))
        self.answer(self.report)
        self.budget = 0
