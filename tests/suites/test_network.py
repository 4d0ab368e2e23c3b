"""Certificates, against a server on loopback that a private authority vouches for."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import GOOD_RUN

POST = "import os, urllib.request as r; r.urlopen(os.environ['OPENAI_BASE_URL'] + '/x', b'{}')"


@pytest.fixture
def server(machine):
    make = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]
    machine.run(*make, "-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.pem")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-keyout", "server.key", "-out", "server.pem"]
    machine.run(*make, "-subj", "/CN=server", *leaf, *signed)

    class Counter(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.heard += 1
            self.send_error(404)

        do_POST = do_GET

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(machine.home / "server.pem", machine.home / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Counter) as made:
        made.socket, made.heard = context.wrap_socket(made.socket, server_side=True), 0
        threading.Thread(target=made.serve_forever, daemon=True).start()
        yield made
        made.shutdown()


@pytest.mark.parametrize(
    "command",
    [
        ["ask", GOOD_RUN, "Why?", "--model", "m", "--base-url", "URL"],
        ["export", GOOD_RUN, "--endpoint", "URL"],
        ["pull", "--all", "--remote", "URL"],
        ["record", "--upstream", "URL", "--", "python3", "-c", POST],
    ],
    ids=lambda command: command[0],
)
def test_a_private_authority_is_trusted_once_it_is_named(machine, server, command):
    words = [f"https://127.0.0.1:{server.server_port}" if word == "URL" else word for word in command]
    machine.run("agentdbg", *words, code=None)
    assert not server.heard
    machine.env["SSL_CERT_FILE"] = "ca.pem"
    machine.run("agentdbg", *words, code=None)
    assert server.heard
    machine.env["SSL_CERT_FILE"] = "missing.pem"
    assert "SSL_CERT_FILE" in machine.start("agentdbg", *words, stderr=subprocess.PIPE).communicate()[1]
