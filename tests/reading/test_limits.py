"""Huge and hostile input, in a process whose memory and processor time are capped."""

import gzip
import json
import sys
from pathlib import Path

import pytest

from pisnap.textfiles import zstd
from tests.support import codes, configure, spawn, tokens
from tools.pilog import Log, to_line

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")


def capped(*arguments):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return spawn(*arguments, preexec_fn=cap)


@pytest.fixture
def around(sessions):
    """The total and diagnostics of a session of 1 and 10 tokens with something in between."""

    def around(*chunks):
        log = Log()
        log.reply((1, 0, 0, 0))
        with (path := log.write(sessions)).open("ab") as file:
            file.writelines(chunks)
            file.write(b"\n" + to_line(log.reply((10, 0, 0, 0))))
        result = capped("json", "global")
        path.unlink()
        assert result.code == 0, result.err
        report = json.loads(result.out)
        return tokens(report["totals"]), codes(report)

    return around


@pytest.mark.parametrize("ending", ["", "\ud83d"], ids=["plain", "lone surrogate"])
def test_a_line_of_50_mb_is_ordinary(around, ending):
    reply = Log("2026-11-03").reply((100, 0, 0, 0), content="x" * 50_000_000 + ending)
    assert around(to_line(reply)) == (111, {})


def test_a_line_over_256_mib_is_skipped(around):
    assert around(*[b"x" * 2**20] * 400) == (11, {"oversized-line": 1})


@pytest.mark.parametrize(
    ("depth", "wanted"), [(500, (111, {})), (500_000, (11, {"unreadable-line": 1}))]
)
def test_nesting(around, depth, wanted):
    line = to_line(Log("2026-11-03").reply((100, 0, 0, 0), extra="NEST"))
    assert around(line.replace(b'"NEST"', b"[" * depth + b"]" * depth)) == wanted


def test_a_line_of_endless_fragments_is_given_up_on(around):
    assert around(b'{"type":"message","a":' * 200_000) == (11, {"unreadable-line": 1})


def test_a_flood_of_bad_lines_is_one_message(around):
    assert around(b"oops\n" * 200_000) == (11, {"unreadable-line": 200_000})


def test_a_configuration_over_1_mib_is_refused():
    Path("pisnap.toml").write_text("#" * 2**21)
    result = capped("json", "global")
    assert (result.code, result.err) == (
        2,
        "pisnap: cannot read pisnap.toml: Larger than 1,024 KiB\n",
    )


def test_a_headerless_file_of_endless_short_lines_is_given_up_on(sessions):
    Log().write(sessions)
    (sessions / "b.jsonl").write_bytes(to_line(Log().reply()) + b"\n" * 2**21)
    assert codes(json.loads(capped("json", "global").out)) == {"foreign-file": 1}


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".zst", zstd.compress)])
@pytest.mark.parametrize(
    "filling", [b"\n", b"x", b"x" * 4095 + b"\n"], ids=["lines", "line", "long"]
)
def test_a_log_that_expands_without_end_is_refused(sessions, suffix, pack, filling):
    path = Log().write(sessions)
    endless = pack(filling * (2**22 // len(filling))) * 1000
    (sessions / f"b.jsonl{suffix}").write_bytes(pack(path.read_bytes()) + endless)
    result = capped("json", "global")
    assert codes(json.loads(result.out)) == {"unreadable-file": 1}
    assert "Expands to" in result.err


def test_a_compressed_line_of_50_mb_is_ordinary(sessions):
    log = Log()
    log.reply((100, 0, 0, 0), content="x" * 50_000_000)
    path = log.write(sessions)
    path.rename(f"{path}.zst").write_bytes(zstd.compress(Path(f"{path}.zst").read_bytes()))
    assert tokens(json.loads(capped("json", "global").out)["totals"]) == 100


def test_an_archive_file_that_expands_without_end_is_refused(sessions):
    Log().write(sessions)
    Path("kept").mkdir()
    Path(f"kept/log-{'0' * 16}-{'0' * 16}.json.gz").write_bytes(gzip.compress(b" " * 2**22) * 1000)
    result = capped("json", "global", "--session-dir", sessions, "--archive", "kept")
    assert codes(json.loads(result.out)) == {"unreadable-file": 1}
    assert "Expands to over 200 times its size" in result.err


@pytest.mark.parametrize(
    ("pattern", "said"),
    [(r"(\w|\w\w| )+-\d+", "takes too long"), ("((a{999}){999}){999}", "100,000 repeats")],
)
def test_a_tickets_pattern_that_would_run_on_is_refused(sessions, pattern, said):
    log = Log(cwd="/w/acme")
    log.add(
        "session_info",
        name="Refactor the payments service " * 4 + "- 1",
    )
    log.reply((1, 0, 0, 0))
    log.write(sessions)
    configure(f"[clients.acme]\nprojects = 'acme'\nitemise = 'ticket'\ntickets = '{pattern}'")
    result = capped("json", "statement", "--client", "acme")
    assert result.code == 2
    assert "tickets" in result.err
    assert said in result.err
