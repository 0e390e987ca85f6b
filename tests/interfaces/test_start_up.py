"""Imports are much of a short run, so a command loads only what it uses."""

import subprocess
import sys

import pytest

_MODULES_AFTER = """
import sys
from pisnap.cli.main import main
assert main(sys.argv[1:]) == 0
print(*sys.modules, file=sys.stderr)
"""


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("--help", {"pydantic", "msgspec", "pisnap.store"}),
        ("daily --demo", {"jinja2", "pisnap.report.dto.spend", "pisnap.cli.books"}),
        ("tui global --demo", {"jinja2", "pisnap.report.dto.charges"}),
        ("snapshot global --demo -o page.html", {"rich", "pisnap.books", "pisnap.cli.views"}),
    ],
)
def test_a_command_imports_only_what_it_uses(cli, command, unused):
    arguments = [sys.executable, "-c", _MODULES_AFTER, *command.split()]
    done = subprocess.run(arguments, capture_output=True, check=True)
    loaded = set(done.stderr.decode().split())
    assert "pisnap.cli.main" in loaded
    assert not loaded & unused
