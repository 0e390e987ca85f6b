"""Real Pi from `make pi`, in a scratch home, talking to a mock model on loopback."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support import ROOT

BIN = ROOT / ".tools" / "pi" / "node_modules" / ".bin"
PI = [str(BIN / "node"), str(BIN / "pi")]
PATIENCE_SECONDS = 60


class Model(HTTPServer):
    """Calls the tool that a prompt `call NAME` names, and otherwise says "Done."."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Completion)
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def offer(self, home):
        """Make this the default model of the Pi that has this home."""
        provider = {
            "baseUrl": f"http://127.0.0.1:{self.server_port}/v1",
            "api": "openai-completions",
            "apiKey": "dummy",
            "models": [{"id": "mock-1"}],
        }
        settings = {"defaultProvider": "mock", "defaultModel": "mock-1"}
        folder = home / ".pi" / "agent"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        (folder / "settings.json").write_text(json.dumps(settings))


class _Completion(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        content = request["messages"][-1]["content"]
        text = content if isinstance(content, str) else content[0]["text"]
        choice = {"delta": {"content": "Done."}, "finish_reason": "stop"}
        if text.startswith("call "):
            function = {"name": text.removeprefix("call "), "arguments": "{}"}
            call = {"index": 0, "id": f"call{len(self.server.requests)}", "function": function}
            choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        chunk = {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 11}}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_):
        pass


class Pi:
    """Pi in RPC mode, where dialogs, notifications and the status line are JSON lines."""

    def __init__(self, cwd, env, *arguments):
        self.events = []
        self._process = subprocess.Popen(
            [*PI, "--mode", "rpc", *arguments],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._watchdog = threading.Timer(PATIENCE_SECONDS, self._process.kill)
        self._watchdog.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
        self._watchdog.cancel()
        assert self._process.returncode == 0, "Pi did not end by itself"

    def send(self, **message):
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def until(self, **wanted):
        for line in self._process.stdout:
            self.events.append(event := json.loads(line))
            if wanted.items() <= event.items():
                return event
        raise AssertionError(f"Pi ended before {wanted}: {self.events[-5:]}")

    def prompt(self, text):
        self.send(type="prompt", message=text)
        self.until(type="agent_settled")

    def command(self, text):
        """The notification that a slash command shows."""
        self.send(type="prompt", message=text)
        return self.until(method="notify")["message"]
