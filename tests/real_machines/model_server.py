"""A scripted stand-in for a model service, on loopback. It asks for one shell command after another, and then ends.

It speaks the streaming APIs of Anthropic, OpenAI and Gemini. It is also the programs'
proxy, and forwards nothing, so that whatever they try to send elsewhere goes no further.
"""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "a-key-made-for-this-test"
# Each answer is billed alike. The cached tokens are part of the input, and those of reasoning part of the output.
INPUT, CACHED, OUTPUT, REASONING = 1000, 400, 50, 20
SHELL_TOOLS = ("Bash", "bash", "exec", "run_shell_command")


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commands, self.last_words = [], "Done."
        # The bodies of the requests that were billed.
        self.answered = []

    def next_call(self, tools):
        """A tool's name and its arguments. A request with no shell, such as for a title, gets words."""
        name = next((name for name in SHELL_TOOLS if name in tools), None)
        if not (name and self.commands):
            return None
        command = self.commands.pop(0)
        if name == "exec":  # Codex's models reach the shell through JavaScript.
            arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
            return name, f'// @exec: {{"yield_time_ms": 30000}}\ntext(await tools.exec_command({arguments}))'
        return name, {"command": command, "description": "Take a step"}


@contextmanager
def model_server():
    with Model() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        # 426 tells Codex that there is no WebSocket here, if it comes in this version of HTTP.
        self.protocol_version = "HTTP/1.1"
        self.send_error(426 if self.headers["Upgrade"] else 404)

    do_CONNECT = do_HEAD = do_GET

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"] or 0))
        path = self.path.partition("?")[0]
        speak = next((each for end, each in _APIS.items() if path.endswith(end)), None)
        if not (speak and path.startswith("/")):
            return self.do_GET()
        if KEY not in str(self.headers):
            return self.send_error(401)
        self.server.answered.append(body := json.loads(content))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with suppress(ConnectionError):
            for event in speak(self.server, body, f"{len(self.server.answered):024}"):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None


def _anthropic(model, body, number):
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "cache_creation_input_tokens": 0}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    if call := model.next_call([each["name"] for each in body.get("tools", [])]):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": model.last_words}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT}}
    yield {"type": "message_stop"}


def _responses(model, body, number):
    response = {"id": f"resp_{number}", "model": body["model"], "created_at": 0}
    yield {"type": "response.created", "response": response}
    groups = [group for each in body["input"] for group in each.get("tools", [])]
    if call := model.next_call([each["name"] for group in groups for each in group.get("tools", [])]):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": call[0], "input": call[1]}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": model.last_words}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item | {"id": f"item_{number}"}}
    usage = {
        "input_tokens": INPUT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "output_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": INPUT + OUTPUT,
    }
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _gemini(model, body, _):
    tools = [each["name"] for group in body.get("tools", []) for each in group.get("functionDeclarations", [])]
    call = model.next_call(tools)
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": model.last_words}
    usage = {
        "promptTokenCount": INPUT,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT - REASONING,
        "thoughtsTokenCount": REASONING,
        "totalTokenCount": INPUT + OUTPUT,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    yield {"candidates": [candidate], "usageMetadata": usage}


_APIS = {"/messages": _anthropic, "/responses": _responses, ":streamGenerateContent": _gemini}
