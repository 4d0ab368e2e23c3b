"""What the reference traces must read as, beyond the totals that the conformance scorer checks."""

import base64
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import SHARED, needs_shared
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

pytestmark = needs_shared
CAPTURES = SHARED / "captures"
TRUTH = json.loads((CAPTURES / "truth.json").read_text()) if CAPTURES.is_dir() else []


def story(name):
    native = [
        entry for entry in TRUTH if entry["story"] == name and entry["format"] in ("session", "rollout", "export")
    ]
    return [CAPTURES / entry["file"] for entry in native]


@pytest.mark.parametrize(
    ("good", "bad"), list(zip(story("A"), story("B"), strict=True)), ids=lambda path: path.name[-14:]
)
def test_each_native_format_tells_both_stories(machine, good, bad):
    shown = machine.ask("show", good)
    stages = [(stage["kind"], stage["status"] if stage["kind"] == "verify" else None) for stage in shown["stages"]]
    assert [kind for kind, _ in stages] == "prompt plan explore change verify change verify response".split()
    assert [status for _, status in stages if status] == ["failed", "passed"]
    assert (shown["stages"][2]["calls"], shown["findings"]) == (9, [])
    assert {"loop", "false-claim", "denied"} <= {finding["code"] for finding in machine.ask("show", bad)["findings"]}
    assert machine.ask("check", good)["passed"]
    assert not machine.ask("check", bad, code=1)["passed"]
    parting = machine.ask("compare", good, bad)["firstDivergence"]
    assert (parting["a"]["seq"], parting["b"]["kind"]) == (shown["stages"][5]["seq"], "verify")
    assert machine.ask("compare", story("A")[0], good)["same"]


@pytest.mark.parametrize("trace", story("A") + story("B"), ids=lambda path: path.name[-14:])
def test_git_applies_the_patch(machine, trace):
    versions = json.loads((CAPTURES / "file-versions.json").read_text())["A" if trace in story("A") else "B"]
    for name, contents in versions.items():
        machine.write(name, contents[0])
    machine.run("agentdbg", "export", trace, "-o", "run.patch")
    machine.run("git", "apply", "run.patch")
    assert {name: (machine.home / name).read_text() for name in versions} == {n: c[-1] for n, c in versions.items()}


def test_streams_are_views_of_the_sessions_beside_them(machine):
    machine.ask("load", CAPTURES / "claude-code/projects")
    alone = machine.ask("stats")
    assert machine.ask("load", CAPTURES / "claude-code/stream-json")["new"] == 4
    assert machine.ask("stats") == alone
    assert all(run["sameAs"] for run in machine.ask("list"))


def test_a_tool_appears_at_the_second_call_of_the_pling_sample(machine):
    (sample,) = (SHARED / "samples").glob("pling*")
    assert "coupon_apply" in machine.ask("calls", sample, 2, "--changes")["toolsAdded"]


def test_every_command_reads_every_run(machine):
    machine.run("agentdbg", "load", CAPTURES, SHARED / "samples", SHARED / "cases", code=None)
    for run in machine.ask("list"):
        for command in (
            ["show"],
            ["timeline"],
            ["calls"],
            ["diff"],
            ["compare", run["id"]],
            ["export", "--format", "html"],
        ):
            machine.run("agentdbg", command[0], run["id"], *command[1:])
    assert machine.ask("verify")["ok"]


@pytest.mark.parametrize("name", ["agents", "agents-chunked", "agents-next"])
def test_resolved_links_equal_the_connectors_own_view(machine, name):
    expected = json.loads((SHARED / f"fabric/{name}.expected.json").read_text())
    space = shutil.copy(SHARED / "fabric" / expected["db"], machine.home)
    for session in expected["sessions"]:
        resolved = machine.ask("value-at", space, session["manifestId"], "--follow-links", "--full-depth")
        assert resolved["unresolved"] == []
        if "manifest" in session:
            assert resolved["value"] == session["manifest"]
        if "messages" in session:
            assert resolved["value"]["normalized"]["messages"] == session["messages"]
    if "health" in expected:
        (status,) = machine.ask("status", space)["connectors"]
        assert status["activity"] == expected["health"]["activity"]


def test_requests_are_signed_as_in_the_cf1_vectors(machine):
    vectors = (SHARED / "fabric/cf1-vectors.json").read_text()
    key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(json.loads(vectors)["seedHex"]))
    machine.write("key", key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode())
    seen = []

    class Listing(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"spaces": []}')

    server = HTTPServer(("127.0.0.1", 0), Listing)
    threading.Thread(target=server.handle_request).start()
    machine.ask("pull", "--all", "--remote", f"http://127.0.0.1:{server.server_port}", "--identity", "key")
    (headers,) = seen
    issued, did = int(re.search(r"issued-at=(\d+)", headers["CF-Request-Auth"])[1]), headers["CF-User-DID"]
    lines = ["common-toolshed-first-party-request-v1", "method: GET", f"authority: {headers['Host']}"]
    lines += ["path: /api/storage/memory/dump", f"user-did: {did}", f"issued-at: {issued}"]
    lines += [f"valid-until: {issued + 60}", "proof-kind: ed25519"]
    assert did in vectors
    assert headers["CF-Request-Proof"] == base64.urlsafe_b64encode(key.sign("\n".join(lines).encode())).decode().rstrip(
        "="
    )
