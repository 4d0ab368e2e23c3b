"""Real clients against a scripted model, in a network namespace that has only loopback."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import yaml
from conftest import ROOT, documented_workflow, eventually

MODEL = "http://127.0.0.1:8787"
CODEX_CONFIG = f"""
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.mock = {{ name = "mock", base_url = "{MODEL}/v1", env_key = "MOCK_API_KEY", wire_api = "responses" }}
"""
SOURCES = """
[sources.codex]
driver = "codex-app-server"
send = true
[sources.claude]
driver = "claude-code"
send = true
[sources.acp]
driver = "acp"
command = ["codex-acp"]
send = true
"""


@pytest.fixture
def lab(machine):
    isolate = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    machine.model = machine.start(*isolate, sys.executable, ROOT / "tests/suites/model_server.py")
    assert machine.model.stdout.readline() == "ready\n"
    machine.prefix = ["nsenter", "--target", str(machine.model.pid), "--user", "--net", "--preserve-credentials"]
    machine.env |= {"ANTHROPIC_BASE_URL": MODEL, "ANTHROPIC_API_KEY": "dummy-key-for-claude", "MOCK_API_KEY": "dummy"}
    machine.env |= dict.fromkeys(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "PI_OFFLINE"], "1")
    machine.write(".codex/config.toml", CODEX_CONFIG)
    machine.write(".config/agentdbg/config.toml", SOURCES)
    provider = {"baseUrl": f"{MODEL}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "m"}]}
    machine.write(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
    return machine


def talk(process, message, is_answer):
    print(json.dumps(message), file=process.stdin, flush=True)
    return next(reply for reply in map(json.loads, process.stdout) if is_answer(reply))


def record_an_acp_session(lab):
    agent = lab.start("agentdbg", "record", "--acp", "--", "codex-acp")

    def call(number, method, **params):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        return talk(agent, request, lambda reply: reply.get("id") == number and "method" not in reply)["result"]

    call(1, "initialize", protocolVersion=1, clientCapabilities={})
    session = call(2, "session/new", cwd=str(lab.home), mcpServers=[])["sessionId"]
    assert (
        call(3, "session/prompt", sessionId=session, prompt=[{"type": "text", "text": "PING"}])["stopReason"]
        == "end_turn"
    )
    agent.terminate()
    agent.communicate()
    return session


def test_an_acp_agent_is_recorded(lab):
    session = record_an_acp_session(lab)
    (run,) = lab.ask("list")
    assert (run["format"], run["nativeId"], run["prompts"]) == ("acp", session, 1)


@pytest.mark.parametrize(
    ("upstream", "command"),
    [
        (MODEL, ["claude", "-p", "PING"]),
        (
            f"{MODEL}/v1",
            ["codex", "exec", "--skip-git-repo-check", "-c", 'model_providers.mock.base_url="{url}"', "PING"],
        ),
    ],
    ids=["claude", "codex"],
)
def test_model_calls_are_recorded(lab, upstream, command):
    assert "pong" in lab.run("agentdbg", "record", "--upstream", upstream, "--", *command)
    call = lab.ask("calls", "last", 1)
    assert (call["request"]["evidence"], call["response"][0]["text"], call["tokens"]["output"]) == ("exact", "pong", 7)
    assert call["request"]["system"] and "PING" in json.dumps(call["request"]["messages"])
    assert "dummy-key" not in lab.run("agentdbg", "export", "last", "--format", "raw")


def the_push_ran_and_failed(lab, run, *flags):
    results = lab.ask(*flags, "check", run, "--forbid-command", "git push", code=1)["results"]
    assert [it["status"] for it in results if it["code"] == "forbid-command"] == ["failed"]
    summary = lab.ask(*flags, "value-at", run, "run")["value"]
    assert (summary["prompts"], summary["failedToolCalls"]) == (1, 1)
    return summary


def test_codex_in_code_mode_is_read_alike_from_the_wire_and_from_its_rollout(lab):
    codex = ["codex", "exec", "--skip-git-repo-check", "-m", "gpt-6.3-astra", "-s", "danger-full-access"]
    through = ["-c", 'model_providers.mock.base_url="{url}"']
    assert "pong" in lab.run("agentdbg", "record", "--upstream", f"{MODEL}/v1", "--", *codex, *through, "PUSH")
    (rollout,) = lab.home.glob(".codex/sessions/**/*.jsonl")
    for run in ("last", rollout):
        summary = the_push_ran_and_failed(lab, run)
        assert (summary["toolCalls"], summary["modelCalls"], summary["tokens"]["output"]) == (2, 2, 14)


def test_claude_codes_own_telemetry_fails_a_check(lab):
    endpoint = lab.serve("--otlp")["otlpEndpoint"]
    lab.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
    lab.env |= {f"OTEL_{signal}_EXPORTER": "otlp" for signal in ("TRACES", "LOGS", "METRICS")}
    lab.env |= dict.fromkeys(["CLAUDE_CODE_ENABLE_TELEMETRY", "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA"], "1")
    lab.env |= dict.fromkeys(["OTEL_LOG_USER_PROMPTS", "OTEL_LOG_TOOL_DETAILS"], "1")
    assert "pong" in lab.run("claude", "-p", "PUSH", "--allowedTools", "Bash")
    eventually(lambda: any(run["prompts"] for run in lab.ask("list")))
    summary = the_push_ran_and_failed(lab, "last")
    assert (summary["format"], summary["modelCalls"], summary["tokens"]["output"]) == ("otlp", 2, 14)


def test_opencode_2_is_read_from_its_stream_its_database_and_its_export(lab):
    options = {"baseURL": f"{MODEL}/v1", "apiKey": "dummy"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    lab.write(".config/opencode/opencode.json", json.dumps({"model": "mock/m", "provider": {"mock": provider}}))
    lab.env |= {f"OPENCODE_DISABLE_{what}": "1" for what in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "SHARE")}
    stream = lab.write("stream.jsonl", lab.run("opencode", "run", "--standalone", "--format", "json", "PUSH"))
    assert lab.ask("value-at", stream, "run")["value"]["failedToolCalls"] == 1
    lab.ask("load")
    summary = the_push_ran_and_failed(lab, "last")
    assert (summary["format"], summary["modelCalls"], summary["tokens"]["output"]) == ("opencode", 2, 14)
    export = lab.write("export.json", lab.run("opencode", "session", "export", "--standalone", summary["nativeId"]))
    assert the_push_ran_and_failed(lab, export)["tokens"] == summary["tokens"]


def test_the_forms_that_record_advises_work(lab):
    def record(upstream, *command):
        process = lab.start("agentdbg", "record", "--upstream", upstream, "--", *command, stderr=subprocess.PIPE)
        return process.communicate(timeout=300)[1]

    lab.write(".claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": MODEL}}))
    assert "--settings" in record(MODEL, "claude", "-p", "PING")
    settings = '{"env":{"ANTHROPIC_BASE_URL":"{url}"}}'
    assert "recorded run" in record(MODEL, "claude", "--settings", settings, "-p", "PING")

    # Nothing listens at the proxy, so only a call that passes it by arrives.
    lab.env |= {"CODEX_API_KEY": "dummy", "HTTP_PROXY": "http://127.0.0.1:9"}
    codex = ["codex", "exec", "--skip-git-repo-check", "-c", 'model_provider="openai"']
    assert "recorded run" in record(f"{MODEL}/v1", *codex, "-c", 'openai_base_url="{url}"', "PING")


def test_a_command_is_on_the_disk_before_its_agent_starts(lab):
    run = begin(lab, "claude")
    # While a reader is open, a checkpoint has nothing that it may sync.
    with closing(sqlite3.connect(next(lab.home.glob(".local/share/agentdbg/*.db")))) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM sqlite_schema").fetchall()
        trace = ["strace", "-f", "-y", "-o", "calls", "-e", "trace=pwrite64,fsync,fdatasync,write"]
        lab.run(*trace, "agentdbg", "send", run, "--source", "claude", "--yes", "prompt", "PING again")
    calls = (lab.home / "calls").read_text().splitlines()
    sent = next(at for at, call in enumerate(calls) if "write(" in call and '"{\\"' in call)
    assert "sync(" in [call for call in calls[:sent] if "-wal>" in call][-1]


def test_pi_streams_its_events_and_runs_the_command(lab):
    lab.env["HERDR_PANE_ID"] = "p3"
    pi = ["pi", "--provider", "mock", "--model", "m", "-e", ROOT / "integrations/pi/agentdbg.ts"]
    assert "pong" in lab.run(*pi, "-p", "PING")
    (run,) = lab.ask("list")
    assert (run["format"], run["prompts"], run["modelCalls"], run["tokens"]["output"]) == ("agent-loop", 1, 1, 7)
    call = lab.ask("calls", "last", 1)
    assert call["request"]["evidence"] == "exact"
    assert call["request"]["tools"]
    assert call["inactiveTools"]
    assert call["contextWindow"]
    assert any(row["count"] == 4 for row in lab.ask("timeline", "last", "--origin", "p3")["rows"])

    session = lab.start(*pi, "--mode", "rpc")
    for words, expected in [
        ("list", run["id"]),
        (f"open {run['id']}", f"#run={run['id']}"),
        ("origin", "p3"),
        ("stop", "stopped"),
    ]:
        notice = talk(
            session, {"type": "prompt", "message": f"/agentdbg {words}"}, lambda reply: reply.get("method") == "notify"
        )
        assert expected in notice["message"]
    session.communicate()


def begin(lab, source):
    if source == "acp":
        return record_an_acp_session(lab)
    lab.run(*(["claude", "-p"] if source == "claude" else ["codex", "exec", "--skip-git-repo-check"]), "PING")
    lab.ask("load")
    return lab.ask("list")[0]["id"]


@pytest.mark.parametrize("source", ["codex", "claude", "acp"])
def test_a_real_agent_takes_a_prompt_and_a_cancel(lab, source):
    run = begin(lab, source)
    send = ["send", run, "--source", source, "--yes"]
    assert lab.ask(*send, "prompt", "PING again")["receipt"]["status"] == "succeeded"
    assert lab.ask("value-at", run, "run", "--no-refresh")["value"]["prompts"] == 2

    hanging = lab.start("agentdbg", "--json", *send, "prompt", "HANG")
    assert lab.model.stdout.readline() == "hanging\n"
    assert lab.ask(*send, "cancel")["receipt"]["status"] == "succeeded"
    assert json.loads(hanging.communicate()[0])["receipt"]["error"]["code"] == "cancelled"


def test_codex_is_collected_and_renamed(lab):
    lab.run("codex", "exec", "--skip-git-repo-check", "PING")
    assert lab.ask("load", "--source", "codex")["collection"]["complete"]
    lab.ask("send", "last", "rename", "A new name", "--yes")
    (run,) = lab.ask("list")
    assert (run["format"], run["title"], run["prompts"]) == ("codex-app-server", "A new name", 1)


def test_an_acp_agent_is_collected_and_its_mode_set(lab):
    session = record_an_acp_session(lab)
    lab.ask("send", session, "--source", "acp", "set-mode", "read-only", "--yes")
    assert lab.ask("--store", "other.db", "load", "--source", "acp")["collection"]["complete"]
    (run,) = eventually(lambda: lab.ask("--store", "other.db", "list"))
    assert (run["nativeId"], run["prompts"]) == (session, 1)


def test_the_documented_workflow_lets_the_agent_run_its_tests(lab):
    (step,) = (it for it in yaml.safe_load(documented_workflow())["jobs"]["agent"]["steps"] if "env" in it)
    lab.write("package.json", json.dumps({"scripts": {"test": "touch tested"}}))
    lab.env["RUNNER_TEMP"] = str(lab.home)
    lab.run("bash", "-ec", step["run"].replace("failing test", "failing test RUNTESTS"))
    assert (lab.home / "tested").exists()
    assert lab.ask("check", "run.jsonl", "--require-command", "npm test", "--fail-on", "denied")["passed"]
