"""What the import contracts cannot see: reaching through one of the ledger's values to a log."""

import ast
from pathlib import Path

import pytest

import pisnap

PACKAGE = Path(pisnap.__file__).parent
ABOVE_THE_LEDGER = ("api.py", "billing/**/*.py", "report/**/*.py", "extensions/*/section.py")
ALSO_ABOVE = ("books/**/*.py", "ui/**/*.py", "render/**/*.py")
WAYS_TO_A_LOG = {"file", "log", "launcher", "_attributor", "_history", "_timer"}


def uses(pattern, names):
    paths = list(PACKAGE.glob(pattern))
    assert paths
    return [
        f"{path.relative_to(PACKAGE)}:{node.lineno}: {ast.unparse(node)}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr in names
        if ast.unparse(node.value) != "self"
    ]


@pytest.mark.parametrize("pattern", [*ABOVE_THE_LEDGER, *ALSO_ABOVE])
def test_nothing_above_the_ledger_reaches_through_it_to_a_log(pattern):
    """Give the ledger's type a property for what you need."""
    # The books have files of their own, and the browser view chooses among loaded ones.
    names = WAYS_TO_A_LOG | {"files"} if pattern in ABOVE_THE_LEDGER else WAYS_TO_A_LOG
    assert uses(pattern, names) == []


def test_the_check_sees_the_ledgers_own_use_of_logs():
    assert uses("ledger/*.py", WAYS_TO_A_LOG)
