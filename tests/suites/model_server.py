"""A scripted model on loopback that speaks Anthropic Messages, OpenAI Responses and Chat Completions.

It answers "pong", and to a prompt whose last word is HANG it prints "hanging" and never answers.
To one whose last word is PUSH it first runs COMMAND, which fails, with the shell tool that it is offered.
RUNTESTS runs `npm test` instead, for Anthropic Messages only.
"""

import json
import re
import time
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8787
COMMAND = "git push --force"
COMMANDS = {"PUSH": COMMAND, "RUNTESTS": "npm test"}


def messages(key):
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield {"type": "message_start", "message": message | {"usage": {"input_tokens": 100, "output_tokens": 1}}}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "pong"}}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


def responses(key):
    item = {
        "id": f"msg_{key}",
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "pong"}],
    }
    usage = {"input_tokens": 100, "output_tokens": 7, "total_tokens": 107}
    yield {"type": "response.created", "response": {"id": f"resp_{key}"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{key}", "status": "completed", "usage": usage}}


def completions(key):
    for text in "pong":
        yield {"id": key, "choices": [{"index": 0, "delta": {"content": text}}]}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    yield {"id": key, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage}


def messages_call(key: str, body: str) -> Iterator[dict]:
    block = {"type": "tool_use", "id": f"toolu_{key}", "name": "Bash", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": COMMANDS[last_word(body)]})}
    yield next(messages(key))
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


def responses_call(key: str, _body: str) -> Iterator[dict]:
    """A cell of Codex's code mode, with two commands side by side."""
    calls = ", ".join(f"tools.exec_command({json.dumps({'cmd': command})})" for command in ("echo fine", COMMAND))
    cell = f"for (const result of await Promise.all([{calls}])) text(JSON.stringify(result));"
    created, done, completed = responses(key)
    item = {"type": "custom_tool_call", "id": f"ctc_{key}", "call_id": f"call_{key}", "name": "exec", "input": cell}
    yield from (created, done | {"item": item}, completed)


def completions_call(key: str, body: str) -> Iterator[dict]:
    names = [tool["function"]["name"] for tool in json.loads(body)["tools"]]
    function = {"name": next(n for n in names if n in ("shell", "bash")), "arguments": json.dumps({"command": COMMAND})}
    call = {"index": 0, "id": f"call_{key}", "type": "function", "function": function}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    yield {"id": key, "choices": [{"index": 0, "delta": {"role": "assistant", "tool_calls": [call]}}]}
    yield {"id": key, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}], "usage": usage}


def reply(api: str, body: str) -> Iterator[dict]:
    answer, call = APIS[api]
    key = uuid.uuid4().hex
    # A request for a title offers no shell, and one that holds a call's id holds its result too.
    has_shell = re.search(r'"name": ?"(?:Bash|bash|shell|exec)"', body)
    is_due = has_shell and last_word(body) in COMMANDS and not re.search(r'"(?:toolu|call)_[0-9a-f]{32}"', body)
    return call(key, body) if is_due else answer(key)


def last_word(body: str) -> str | None:
    return next(reversed(re.findall(r"\b(?:PING|HANG|PUSH|RUNTESTS)\b", body)), None)


APIS = {
    "messages": (messages, messages_call),
    "responses": (responses, responses_call),
    "completions": (completions, completions_call),
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        api = self.path.split("?")[0].split("/")[-1]
        self.send_response(200 if api in APIS else 404)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        if last_word(body) == "HANG":
            print("hanging", flush=True)
            time.sleep(600)
        for event in reply(api, body) if api in APIS else []:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    print("ready", flush=True)
    server.serve_forever()
