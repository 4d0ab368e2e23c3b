"""A scripted model that has Claude Code or Codex make a dozen edits, of which one breaks a test.

Run as `editing_model.py FOLDER COPIES`. Before it answers, it copies FOLDER to COPIES/N, where N calls have ended.
"""

import json
import shutil
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from model_server import messages, responses

PORT = 8788
FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices):\n    return sum(prices)\n\n\ndef count(prices):\n    return len(prices)\n",
    "shop/tax.py": "RATE = 20\n\n\ndef gross(net):\n    return net + net * RATE // 100\n",
    "test.py": "from shop import cart, tax\n\nassert cart.total([1, 2]) == 3\nassert tax.gross(100) == 120\n",
    "README.md": "# Shop\n\nIt sells things.\n",
    "NOTES": "To do\n",
}
BREAKING = ("edit", "shop/tax.py", "    return net + net * RATE // 100", "    return net - net * RATE // 100")
STEPS = [
    ("edit", "README.md", "It sells things.", "It sells things, with tax."),
    ("edit", "shop/cart.py", "def total(prices):", "def total(prices):\n    # In cents."),
    ("write", "shop/stock.py", "def has(stock, item):\n    return item in stock\n"),
    ("edit", "shop/tax.py", "RATE = 20", "RATE = 20  # per cent"),
    ("shell", "git checkout -- README.md"),
    ("edit", "shop/stock.py", "    return item in stock", "    return stock.get(item, 0) > 0"),
    ("shell", "git add -A && git commit -m 'Add stock'"),
    BREAKING,
    ("edit", "shop/cart.py", "def count(prices):", "def count(prices):\n    # Of items."),
    ("shell", "git mv NOTES TODO"),
    ("edit", "test.py", "assert cart.total([1, 2]) == 3", "assert cart.total([1, 2, 3]) == 6"),
    ("shell", "cat >> TODO <<'EOF'\nRound the tax\nEOF"),
    ("edit", "shop/cart.py", "    return sum(prices)", "    return sum(prices, 0)"),
    ("edit", "README.md", "# Shop", "# The shop"),
]


def claude_calls(folder):
    """Each call with its step. Claude Code edits only what it has read, so one line is read first."""
    for step in STEPS:
        match step:
            case ("edit", name, old, new):
                path = str(folder / name)
                yield None, "Read", {"file_path": path, "limit": 1}
                yield step, "Edit", {"file_path": path, "old_string": old, "new_string": new}
            case ("write", name, content):
                yield step, "Write", {"file_path": str(folder / name), "content": content}
            case ("shell", command):
                yield step, "Bash", {"command": command}


def codex_calls(_):
    def marked(mark, text):
        return "".join(f"{mark}{line}\n" for line in text.splitlines())

    for step in STEPS:
        match step:
            case ("edit", name, old, new):
                patch = f"*** Update File: {name}\n@@\n{marked('-', old)}{marked('+', new)}"
            case ("write", name, content):
                patch = f"*** Add File: {name}\n{marked('+', content)}"
            case ("shell", command):
                yield step, "exec_command", {"cmd": command, "login": False}
                continue
        yield step, "apply_patch", f"*** Begin Patch\n{patch}*** End Patch\n"


def to_claude(number, name, arguments):
    start, _, _, *rest = messages(number)
    block = {"type": "tool_use", "id": f"call_{number}", "name": name, "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    rest[1]["delta"]["stop_reason"] = "tool_use"
    opening = {"type": "content_block_start", "index": 0, "content_block": block}
    return [start, opening, {"type": "content_block_delta", "index": 0, "delta": delta}, *rest]


def to_codex(number, name, arguments):
    start, done, end = responses(number)
    call = {"type": "function_call", "arguments": json.dumps(arguments)}
    if name == "apply_patch":
        call = {"type": "custom_tool_call", "input": arguments}
    return [start, done | {"item": call | {"call_id": f"call_{number}", "name": name}}, end]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        folder, copies = map(Path, sys.argv[1:])
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_claude = "messages" in body
        calls = list((claude_calls if is_claude else codex_calls)(folder))
        said = json.dumps(body["messages" if is_claude else "input"])
        ended = sum(f'"call_{number}"' in said for number in range(len(calls)))
        events = (messages if is_claude else responses)("last")
        if body.get("tools") and not (copies / str(ended)).exists():
            shutil.copytree(folder, copies / str(ended), symlinks=True, ignore=shutil.ignore_patterns(".git"))
        if body.get("tools") and ended < len(calls):
            events = (to_claude if is_claude else to_codex)(ended, *calls[ended][1:])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", PORT), Model)
    print("ready", flush=True)
    server.serve_forever()
