"""Starting `pisnap ui` as a user does, and asking it for things."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

from bs4 import BeautifulSoup

PATIENCE_SECONDS = 60


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, dict(response.headers), response.read())

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().removesuffix("\n")
        assert self.url, process.stderr.read()
        parts = urlsplit(self.url)
        self.port, self.root, self.token = parts.port, parts.path, parts.path.strip("/")

    def get(self, path="", headers=None, *, method="GET", **connecting):
        """A path that does not begin with a slash goes after the token."""
        connection = HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS, **connecting)
        with closing(connection):
            full = path if path.startswith("/") else self.root + path
            connection.request(method, full, headers=headers or {})
            return Reply.of(connection.getresponse())

    def page(self, path="", status=200):
        """What a browser gets."""
        reply = self.get(path.partition("#")[0], {"Accept": "text/html,*/*;q=0.8"})
        assert (reply.status, reply.headers["Content-Type"][:9]) == (status, "text/html"), (
            reply.body
        )
        return BeautifulSoup(reply.body, "html.parser")

    def follow(self, page, text, within="body"):
        """The page behind the first link with this text."""
        links = (link for link in page.select(f"{within} a") if link.text.strip() == text)
        return self.page(next(links)["href"])

    def stop(self):
        """What it wrote after the URL, to stdout and to stderr."""
        self.process.terminate()
        return self.process.communicate(timeout=PATIENCE_SECONDS)


def fields(page, form="form"):
    """The values in the inputs of a page's first such form."""
    return {one["name"]: one["value"] for one in page.select_one(form).select("input")}


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "pisnap", "ui", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield Server(process)
        finally:
            process.kill()
