"""A scripted model on loopback that speaks Anthropic Messages, OpenAI Responses and Chat Completions.

It answers "pong", and to a prompt whose last word is HANG it prints "hanging" and never answers.
"""

import json
import re
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8787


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


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        events = {"messages": messages, "responses": responses, "completions": completions}.get(
            self.path.split("?")[0].split("/")[-1]
        )
        self.send_response(200 if events else 404)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        if re.findall(r"\b(?:PING|HANG)\b", body)[-1:] == ["HANG"]:
            print("hanging", flush=True)
            time.sleep(600)
        for event in events(uuid.uuid4().hex) if events else []:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    print("ready", flush=True)
    server.serve_forever()
