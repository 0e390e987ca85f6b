"""Whole outputs, byte for byte, and the same bytes under any circumstances."""

import difflib
import os
import shlex
import shutil

import pytest

from tests.support import CORPUS, ROOT, spawn
from tools.make_demo import DEMO, write_demo

GOLDEN = ROOT / "golden"
CASES = dict(line.split(None, 1) for line in (GOLDEN / "cases.txt").read_text().splitlines())


@pytest.mark.parametrize("name", CASES)
def test_output_equals_its_golden_file(cli, monkeypatch, name):
    monkeypatch.chdir(ROOT)
    actual = cli.output(*shlex.split(CASES[name]), "--output", "-")
    golden = GOLDEN / "expected" / name
    if os.environ.get("PISNAP_ACCEPT"):
        golden.write_bytes(actual)
    wanted = golden.read_bytes() if golden.exists() else b""
    if actual != wanted:
        lines = (data.decode().splitlines(keepends=True) for data in (wanted, actual))
        diff = "".join(list(difflib.unified_diff(*lines, name, "now"))[:80])
        pytest.fail(f"{diff}\nIf this is intended, run `make accept`.", pytrace=False)


def test_no_golden_file_is_left_without_a_case():
    assert {path.name for path in (GOLDEN / "expected").iterdir()} == set(CASES)


def test_the_demo_is_what_its_generator_writes(tmp_path):
    def contents(folder):
        files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".toml")
        return {path.relative_to(folder): path.read_bytes() for path in files}

    write_demo(tmp_path)
    assert contents(tmp_path) == contents(DEMO)


@pytest.mark.parametrize("command", [["json", "history"], ["snapshot", "global", "-o", "-"]])
def test_the_same_bytes_in_another_zone_locale_seed_order_and_place(tmp_path, command):
    names = ["forks", "export-import", "subagents-foreground", "days-and-projects"]
    here = [f"--agent-dir={CORPUS / 'pi' / name}" for name in names]
    first = spawn(*command, *here, env={"TZ": "UTC", "LC_ALL": "C.UTF-8", "PYTHONHASHSEED": "1"})

    there = []
    for number, name in enumerate(reversed(names)):
        source, target = CORPUS / "pi" / name, tmp_path / f"ünï {number}"
        for age, file in enumerate(sorted(source.rglob("*.jsonl"), reverse=True)):
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
            os.utime(copy, (age, age))
        there.append(f"--agent-dir={target}")
    odd = {"TZ": "Pacific/Chatham", "LC_ALL": "POSIX", "PYTHONHASHSEED": "2"}
    second = spawn(*command, *there, env=odd | {"PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"})
    assert first.code == 0
    assert second == first
