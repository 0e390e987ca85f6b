"""Driving a stock Firefox over its own protocol, Marionette. Playwright needs a patched build."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

_PATIENCE_SECONDS = 90


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self._send("NewSession")

    def open(self, url):
        self._send("Navigate", url=url)

    def click(self, selector, using="css selector"):
        [id] = self._send("FindElement", using=using, value=selector)["value"].values()
        self._send("ElementClick", id=id)

    def evaluate(self, expression):
        return self._send("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def visible(self, selector):
        found = f"[...document.querySelectorAll({selector!r})]"
        return self.evaluate(f"{found}.filter(one => one.checkVisibility()).length")

    def _send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(program, profile):
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program, "--headless", "--marionette", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, env={"HOME": str(profile), "PATH": "/usr/bin:/bin"}, **quiet
    ) as run:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + _PATIENCE_SECONDS
            while not (port.exists() and port.read_text()):
                assert time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            address = "127.0.0.1", int(port.read_text())
            with (
                socket.create_connection(address, _PATIENCE_SECONDS) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            run.terminate()
