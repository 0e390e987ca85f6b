"""Real Claude Code from `make claude`, in a scratch home, talking to a mock model on loopback."""

import json
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import ROOT

PROGRAM = next(ROOT.glob(".tools/claude/node_modules/@anthropic-ai/claude-code-*/claude"), None)
INPUT_TOKENS, OUTPUT_TOKENS = 100, 11
PATIENCE_SECONDS = 90


class Messages(ThreadingHTTPServer):
    """Answers every request with "Done."."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Message)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def environment(self, home):
        """All that Claude Code is given. Its PATH is a folder that holds only `claude`."""
        (home / "bin").mkdir()
        (home / "bin" / "claude").symlink_to(PROGRAM)
        return {
            "HOME": str(home),
            "PATH": str(home / "bin"),
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }


class _Message(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 0}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
        message |= {"model": request["model"], "content": [], "usage": usage}
        events = {
            "message_start": {"message": message},
            "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
            "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": "Done."}},
            "content_block_stop": {"index": 0},
            "message_delta": {
                "delta": {"stop_reason": "end_turn"},
                "usage": {"output_tokens": OUTPUT_TOKENS},
            },
            "message_stop": {},
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for type, event in events.items():
            data = json.dumps({"type": type, **event})
            self.wfile.write(f"event: {type}\ndata: {data}\n\n".encode())

    def log_message(self, *_):
        pass


def shell(command, cwd, env):
    """Run a command line as a user would type it. Returns what it printed on both streams."""
    done = subprocess.run(
        ["/bin/sh", "-c", command],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, done.stderr
