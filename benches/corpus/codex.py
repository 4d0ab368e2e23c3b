"""Codex's rollouts."""

from __future__ import annotations

import random
from collections import Counter
from pathlib import Path

from .project import Project, ShellRun
from .session import BYTES_PER_TOKEN, Corpus, Json, Session, compact_json


class CodexSession(Session):
    source = "codex"

    def __init__(self, corpus: Corpus, project: Project, budget: int) -> None:
        super().__init__(corpus, project, budget)
        self.totals: Counter[str] = Counter()
        self.turn_id = ""

    def path(self) -> Path:
        name = f"{self.corpus.now:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        return self.corpus.home / ".codex/sessions" / name

    def record(self, kind: str, payload: Json, delay_ms: int = 5) -> None:
        stamp = self.corpus.tick(delay_ms)
        self.emit({"timestamp": stamp, "type": kind, "payload": payload})

    def item(self, kind: str, **fields: object) -> None:
        self.record("response_item", {"type": kind, **fields}, 800)

    def event(self, kind: str, **fields: object) -> None:
        self.record("event_msg", {"type": kind, **fields})

    def begin(self) -> None:
        project = self.project
        meta = {
            "id": self.id,
            "timestamp": self.corpus.tick(1),
            "cwd": project.cwd,
            "originator": "codex_cli_rs",
            "cli_version": "0.130.0",
            "source": "cli",
            "model_provider": "openai",
            "base_instructions": {"text": self.base_instructions()},
            "git": {"commit_hash": self.fake.hex(40), "branch": "main"},
        }
        self.record("session_meta", meta)
        for text in (
            f"# AGENTS.md instructions for {project.cwd}\n\n{project.instructions}",
            f"<environment_context>\n  <cwd>{project.cwd}</cwd>\n</environment_context>",
        ):
            content = [{"type": "input_text", "text": text}]
            self.item("message", role="user", content=content)

    def base_instructions(self) -> str:
        """The system prompt, which is the same in every session."""
        return " ".join(random.Random(0).choices(self.fake.word_table, k=2_200))

    def turn(self) -> None:
        fake = self.fake
        if not self.written:
            self.begin()
        self.turn_id = fake.uuid()
        self.corpus.tick(40_000)
        self.event("task_started", turn_id=self.turn_id, model_context_window=258_400)
        context = {
            "turn_id": self.turn_id,
            "cwd": self.project.cwd,
            "approval_policy": "on-request",
            "sandbox_policy": {"type": "workspace-write", "network_access": False},
            "model": "gpt-5.3-codex",
            "effort": "high",
        }
        self.record("turn_context", context)
        text = self.plant("prompt", fake.prose(25))
        self.add_to_context(text)
        content = [{"type": "input_text", "text": text}]
        if image := self.image():
            url = f"data:image/png;base64,{image}"
            content.append({"type": "input_image", "image_url": url})
        self.item("message", role="user", content=content)
        self.event("user_message", message=text, images=[])
        for _ in range(fake.size(8, 1.0, 120)):
            if self.has_room():
                self.step()
        reply = self.plant("reply", fake.prose(90))
        self.say(reply)
        self.report_usage(len(reply) // BYTES_PER_TOKEN + 10)
        self.event("task_complete", turn_id=self.turn_id, last_agent_message=reply)

    def say(self, text: str) -> None:
        self.event("agent_message", message=text)
        content = [{"type": "output_text", "text": text}]
        self.item("message", role="assistant", content=content)

    def step(self) -> None:
        fake = self.fake
        if summary := self.compaction_summary():
            self.record("compacted", {"message": summary})
        if fake.chance(0.6):
            sealed = "gAAAAA" + fake.opaque(fake.size(850, 0.5, 9_000))
            self.item("reasoning", summary=[], content=None, encrypted_content=sealed)
        if fake.chance(0.3):
            self.say(fake.prose(25))
        if self.opened and fake.chance(0.15):
            self.apply_patch()
        else:
            self.run_commands([self.choose_command() for _ in range(fake.randint(1, 3))])

    def choose_command(self) -> ShellRun:
        roll = self.fake.random()
        if roll < 0.4:
            file, last = self.open_file(), self.fake.choice((80, 160, 220, 260))
            command = f"sed -n '1,{last}p' {self.project.relative(file)}"
            return ShellRun(command, "\n".join(file.lines[:last]) + "\n", 0)
        if roll < 0.65:
            pattern, hits = self.project.grep(median_hits=40)
            return ShellRun(f"rg -n {pattern} src", hits, 0)
        return self.shell_run()

    def run_commands(self, runs: list[ShellRun]) -> None:
        fake, cwd = self.fake, self.project.cwd
        calls = {fake.api_id("call_"): run for run in runs}
        for key, run in calls.items():
            arguments = compact_json({"cmd": run.command, "workdir": cwd})
            self.item("function_call", name="exec_command", arguments=arguments, call_id=key)
        self.report_usage(60 * len(runs) + fake.size(100, 1.0, 4_000))
        for key, run in calls.items():
            if fake.chance(0.3):
                self.event(
                    "exec_command_end",
                    call_id=key,
                    turn_id=self.turn_id,
                    command=["/bin/bash", "-lc", run.command],
                    cwd=cwd,
                    aggregated_output=run.output,
                    exit_code=run.exit_code,
                )
            output = (
                f"Chunk ID: {fake.hex(6)}\n"
                f"Wall time: {fake.uniform(0, 3):.4f} seconds\n"
                f"Process exited with code {run.exit_code}\nOutput:\n{run.output}"
            )
            self.item("function_call_output", call_id=key, output=output)
            self.count_call(output, run.exit_code != 0)

    def apply_patch(self) -> None:
        file, key = self.recent_file(), self.fake.api_id("call_")
        change = self.project.plan_change(file)
        change.apply(file)
        path, hunk = self.project.relative(file), "\n".join(change.hunk())
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n{hunk}\n*** End Patch\n"
        self.item("custom_tool_call", call_id=key, name="apply_patch", input=patch)
        self.report_usage(len(patch) // BYTES_PER_TOKEN)
        first, old_length, new_length = change.extent()
        diff = f"@@ -{first},{old_length} +{first},{new_length} @@\n{hunk}\n"
        stdout = f"Success. Updated the following files:\nM {path}\n"
        self.event(
            "patch_apply_end",
            call_id=key,
            turn_id=self.turn_id,
            stdout=stdout,
            success=True,
            changes={file.path: {"type": "update", "unified_diff": diff}},
        )
        output = compact_json({"output": stdout, "metadata": {"exit_code": 0}})
        self.item("custom_tool_call_output", call_id=key, output=output)
        self.count_call(output, failed=False)

    def report_usage(self, output: int) -> None:
        cached, fresh = self.bill(output)
        self.tally["input"] += fresh
        last = {
            "input_tokens": cached + fresh,
            "cached_input_tokens": cached,
            "output_tokens": output,
            "reasoning_output_tokens": output // 3,
            "total_tokens": cached + fresh + output,
        }
        self.totals.update(last)
        info = {
            "total_token_usage": self.totals,
            "last_token_usage": last,
            "model_context_window": 258_400,
        }
        for _ in range(2 if self.fake.chance(0.1) else 1):
            self.event("token_count", info=info, rate_limits=None)
