"""A simulated repository, so that files stay consistent from step to step."""

from __future__ import annotations

from dataclasses import dataclass

from .faker import JARGON, STATEMENTS, Faker, zipf_table

TEST_COMMANDS = {"py": "pytest -v", "rs": "cargo test", "ts": "npm test --"}


@dataclass
class SourceFile:
    path: str
    names: list[str]
    lines: list[str]

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"


@dataclass
class Change:
    """Replaces `old`, found at zero-based line `start`, with `new`."""

    start: int
    old: list[str]
    new: list[str]
    before: list[str]
    after: list[str]

    def hunk(self) -> list[str]:
        return (
            [" " + line for line in self.before]
            + ["-" + line for line in self.old]
            + ["+" + line for line in self.new]
            + [" " + line for line in self.after]
        )

    def extent(self) -> tuple[int, int, int]:
        """The hunk's first line number, old length and new length."""
        context = len(self.before) + len(self.after)
        first = self.start - len(self.before) + 1
        return first, context + len(self.old), context + len(self.new)

    def apply(self, file: SourceFile) -> None:
        file.lines[self.start : self.start + len(self.old)] = self.new


@dataclass
class ShellRun:
    command: str
    output: str
    exit_code: int


class Project:
    """A simulated repository that sessions read, edit and run commands in."""

    def __init__(self, fake: Faker, number: int) -> None:
        self.fake = fake
        self.cwd = f"/home/dev/src/{fake.choice(JARGON)}-{fake.choice(JARGON)}{number}"
        self.language = fake.choice(sorted(STATEMENTS))
        self.names = [fake.identifier() for _ in range(600)]
        self.files: list[SourceFile] = []
        self.instructions = "\n\n".join(fake.prose(60) for _ in range(6))

    def new_file(self, median_lines: int = 150) -> SourceFile:
        fake = self.fake
        length = 12 + fake.size(median_lines, 0.9, 1_900)
        own = [fake.identifier() for _ in range(length // 2)]
        names = zipf_table(own + fake.sample(self.names, 20), length // 4)
        stem = f"{fake.choice(JARGON)}/{own[0]}{len(self.files)}"
        path = f"{self.cwd}/src/{stem}.{self.language}"
        file = SourceFile(path, names, fake.code(self.language, names, length))
        self.files.append(file)
        return file

    def any_file(self) -> SourceFile:
        if len(self.files) < 8 or self.fake.chance(0.35):
            return self.new_file()
        return self.fake.choice(self.files)

    def relative(self, file: SourceFile) -> str:
        return file.path[len(self.cwd) + 1 :]

    def plan_change(self, file: SourceFile) -> Change:
        """Choose an edit whose old text occurs exactly once in the file."""
        fake, lines, text = self.fake, file.lines, file.text()
        start = fake.randrange(len(lines))
        end = min(len(lines), start + fake.size(5, 0.8, 60))
        while text.count("\n".join(lines[start:end])) != 1:
            start, end = max(0, start - 1), min(len(lines), end + 1)
        old = lines[start:end]
        added = fake.code(self.language, file.names, 2 + fake.size(3, 1.0, 80))
        new = old[: len(old) // 2] + added
        before, after = lines[max(0, start - 3) : start], lines[end : end + 3]
        return Change(start, old, new, before, after)

    def grep(self, median_hits: int) -> tuple[str, str]:
        fake, hits = self.fake, []
        for _ in range(1 + fake.size(median_hits, 1.2, 300) // 4):
            file = fake.choice(self.files) if self.files else self.new_file()
            path = self.relative(file)
            for n in sorted(fake.sample(range(len(file.lines)), 4)):
                hits.append(f"{path}:{n + 1}:{file.lines[n]}")
        return fake.choice(self.names), "\n".join(hits)

    def run_tests(self) -> ShellRun:
        fake = self.fake
        suite = fake.choice(self.names)
        cases = fake.choices(self.names, k=fake.size(8, 1.2, 400))
        report = [f"test {suite}::{case} ... ok" for case in cases]
        failed = fake.chance(0.3)
        if failed:
            report += [
                f"test {suite}::{fake.identifier()} ... \x1b[31mFAILED\x1b[0m",
                *fake.code(self.language, self.names, 8),
                f"assertion failed: {fake.randrange(999)} != {fake.randrange(999)}",
            ]
        seconds = fake.uniform(0, 30)
        report.append(f"{len(cases)} passed; {int(failed)} failed in {seconds:.2f}s")
        command = f"{TEST_COMMANDS[self.language]} {suite}"
        return ShellRun(command, "\n".join(report), int(failed))

    def run_command(self) -> ShellRun:
        fake = self.fake
        kind = fake.choices(("test", "git", "log", "quiet"), (4, 2, 2, 2))[0]
        if kind == "test":
            return self.run_tests()
        count = fake.size(4, 1.3, 300)
        if kind == "git":
            commits = (f"{fake.hex(7)} {fake.sentence(6)}" for _ in range(count))
            return ShellRun(f"git log --oneline -{count}", "\n".join(commits), 0)
        name = fake.choice(self.names)
        if kind == "log":
            entries = (
                f"{fake.uniform(0, 9999):9.3f} INFO {name}: {fake.sentence(5)} id={fake.hex(8)}" for _ in range(count)
            )
            return ShellRun(f"tail -{count} logs/{name}.log", "\n".join(entries), 0)
        return ShellRun(f"mkdir -p build/{name}", "", 0)
