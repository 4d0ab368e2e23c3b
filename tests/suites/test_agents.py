"""Real clients against a scripted model, in a network namespace that has only loopback."""

import json
import sys

import pytest
from conftest import ROOT, eventually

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
