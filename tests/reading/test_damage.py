"""Files as people really have them: the right value, and a diagnostic for whatever was lost."""

import codecs
import os

import pytest

import pisnap
from pisnap import textfiles
from pisnap.sources.pi import reader
from tests.checks import assert_adds_up
from tests.support import codes, cost, tokens, write
from tools.pilog import Log, ms, to_line, usage


@pytest.fixture
def log():
    """Three responses, of 1, 10 and 100 tokens."""
    log = Log()
    for count in (1, 10, 100):
        log.reply((count, 0, 0, 0))
    return log


@pytest.fixture
def read(cli, sessions):
    def read(data):
        (sessions / "a.jsonl").write_bytes(data)
        report = cli.json("history")
        assert_adds_up(report)
        assert_adds_up(cli.json("session", sessions / "a.jsonl"))
        assert b"CANARY" not in cli.html("history")
        return tokens(report["totals"]), codes(report)

    return read


HARMLESS = {
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "UTF-16 from PowerShell": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": lambda data: codecs.BOM_UTF16_BE + data.decode().encode("utf-16-be"),
    "blank lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\n"),
    "no final newline": lambda data: data.rstrip(),
    "raw U+2028": lambda data: data.replace(b"CANARY", "\u2028\u0085CANARY".encode()),
    "lone surrogate": lambda data: data.replace(b"CANARY", rb"\ud83dCANARY"),
    "invalid UTF-8": lambda data: data.replace(b"CANARY", b"\xff\xfeCANARY"),
    "oh-my-pi title": lambda data: b'{"type":"title","title":"Fix cart"}   \n' + data,
    "second header": lambda data: data + data.split(b"\n")[0],
    "counts written as 10.0": lambda data: data.replace(b'"input":10,', b'"input":10.0,'),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_variations_read_the_same(read, log, change):
    assert read(HARMLESS[change](log.to_bytes())) == (111, {})


@pytest.mark.parametrize(
    "junk", [b'{"type":"mess', b"[1]", b"42", b'{"a":1}', b"\0\0", b"[" * 100_000]
)
def test_a_bad_line_is_counted_and_located(read, log, cli, junk):
    header, *entries = log.to_bytes().splitlines()
    assert read(b"\n".join([header, junk, *entries])) == (111, {"unreadable-line": 1})
    assert "a.jsonl:2: unreadable-line" in cli("json", "history").err
    strict = cli("json", "history", "--strict")
    assert (strict.code, strict.out) == (1, b"")


def test_two_entries_on_one_line_both_count(read, log):
    header, one, two, three = log.to_bytes().splitlines()
    assert read(b"\n".join([header, one + two, three])) == (111, {"recovered-line": 1})
    assert read(b"\n".join([header + one, two, three])) == (111, {"recovered-line": 1})


def test_an_entry_glued_to_a_fragment_is_recovered_wherever_the_cut_is(read, log):
    header, one, two, three = log.to_bytes().splitlines()
    for cut in range(1, len(one), 23):
        damage = {"unreadable-line": 1, "recovered-line": 1}
        assert read(b"\n".join([header, one[:cut] + two, three])) == (110, damage), cut


@pytest.mark.parametrize(
    ("broken", "wanted", "code"),
    [
        (None, 110, "missing-usage"),
        ("lots", 110, "invalid-usage"),
        ({"input": 1}, 111, "invalid-usage"),
        (usage((1, 5, 0, 0)) | {"output": None}, 111, "invalid-usage"),
        (usage((1, 5, 0, 0)) | {"output": -5}, 111, "invalid-usage"),
        (usage((1, 5, 0, 0)) | {"output": 10**30}, 111, "invalid-usage"),
        (usage((1, 5, 0, 0)) | {"output": True}, 111, "invalid-usage"),
        (usage((1, 0, 0, 0)) | {"input": "1"}, 111, "invalid-usage"),
        (usage((1, 0, 0, 0)) | {"cost": [3]}, 111, "invalid-usage"),
        (usage((1, 0, 0, 0)) | {"cost": {"total": 1e300}}, 111, "invalid-usage"),
    ],
)
def test_bad_usage_keeps_its_readable_part(read, log, broken, wanted, code):
    log.entries[0]["message"]["usage"] = broken
    total, found = read(log.to_bytes())
    assert (total, found[code]) == (wanted, 1)


def test_a_message_time_beyond_64_bits_does_not_lose_the_usage(read, log):
    log.entries[0]["message"]["timestamp"] = 2**64
    assert read(log.to_bytes())[0] == 111


def test_a_wrong_type_elsewhere_does_not_lose_the_usage(read, log):
    log.entries[0]["message"] |= {"content": [7, None], "model": 5, "durationMs": "slow"}
    assert read(log.to_bytes()) == (111, {"invalid-field": 1})


@pytest.mark.parametrize(
    "stamp",
    ["2026-11-05T01:00:00+02:00", "2026-11-04 23:00:00", ms("2026-11-04T23:00"), 1793833200],
)
def test_other_spellings_of_a_time_are_understood(read, log, cli, stamp):
    log.entries[2]["timestamp"] = stamp
    assert read(log.to_bytes()) == (111, {})
    assert [day["date"] for day in cli.json("global")["days"]] == ["2026-11-02", "2026-11-04"]


@pytest.mark.parametrize(
    "stamp", [None, "soon", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z", -1]
)
def test_an_undated_entry_counts_once_on_its_messages_day(read, log, cli, sessions, stamp):
    log.entries[0]["timestamp"] = stamp
    assert read(log.to_bytes()) == (111, {"undated-entry": 1})
    log.fork("2026-12-01").write(sessions)
    assert [(d["date"], tokens(d["usage"])) for d in cli.json("global")["days"]] == [
        ("2026-11-02", 111)
    ]


def test_a_far_future_date_still_gives_a_small_page(read, log, cli):
    log.entries[2]["timestamp"] = "8000-01-01T00:00:00.000Z"
    assert read(log.to_bytes()) == (111, {})
    assert len(cli.html("global")) < 100_000


def test_duplicate_ids_and_parent_cycles_lose_nothing(read, log):
    one, two, three = log.entries
    one["parentId"] = two["id"]
    three["id"] = two["id"]
    assert read(log.to_bytes()) == (111, {"duplicate-id": 1})


def test_a_header_without_its_fields_still_counts_its_entries(read, log):
    log.header = {"type": "session"}
    assert read(log.to_bytes()) == (111, {"invalid-header": 1})


def test_usage_counts_only_where_it_is_spend(read, log):
    big = usage((5000, 0, 0, 0))
    log.add("model_usage", purpose="title", provider="p", model="m", usage=usage((1000, 0, 0, 0)))
    log.add("compaction", retainedTail=[{"role": "assistant", "usage": big}])
    log.add("custom", customType="x", data={"usage": big})
    log.add("hologram", usage=big)
    assert read(log.to_bytes()) == (1111, {"unknown-usage": 1})


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"role": "hookMessage", "content": "CANARY"}, {}),
        ({"content": "CANARY"}, {}),
        ({"role": "oracle", "usage": usage((5000, 0, 0, 0))}, {"unknown-usage": 1}),
        ({"role": ["assistant"]}, {"invalid-field": 1}),
        ({"role": "toolResult", "content": 7}, {"invalid-field": 1}),
        ({"role": "oracle", "content": 7}, {"invalid-field": 1}),
        ({"role": "custom", "details": {"digits": 10**400}}, {}),
        ({"role": "user", "model": 5}, {"invalid-field": 1}),
        ({"role": "toolResult", "content": [{"id": 7}]}, {"invalid-field": 1}),
    ],
)
def test_an_odd_message_spoils_none_around_it(read, log, message, expected):
    log.add("message", message=message)
    log.reply((1000, 0, 0, 0))
    assert read(log.to_bytes()) == (1111, expected)


def test_a_header_field_is_checked_on_any_entry(read, log):
    log.add("custom", customType="x", version="1.2")
    assert read(log.to_bytes()) == (111, {"invalid-field": 1})


def test_a_role_may_come_last(read, log):
    for entry in log.entries:
        entry["message"]["role"] = entry["message"].pop("role")
    assert read(log.to_bytes()) == (111, {})


def test_foreign_and_empty_files_are_reported(read, log, sessions):
    (sessions / "notes.jsonl").write_bytes(to_line({"hello": "CANARY"}))
    (sessions / "binary.jsonl").write_bytes(bytes(range(256)) * 500)
    (sessions / "empty.jsonl").touch()
    assert read(log.to_bytes()) == (111, {"foreign-file": 2, "empty-file": 1})


@pytest.mark.skipif(os.name == "nt", reason="needs a FIFO and links")
def test_what_cannot_be_read_is_reported_without_blocking(read, log, sessions, cli):
    os.mkfifo(sessions / "pipe.jsonl")
    (sessions / "dangling\x1b[31m.jsonl").symlink_to("gone")
    assert read(log.to_bytes()) == (111, {"unreadable-file": 2})
    assert "\x1b" not in cli("json", "global").err


def test_a_line_over_the_limit_is_skipped_whole(read, log, monkeypatch):
    monkeypatch.setattr(textfiles, "MAX_LINE_BYTES", 1000)
    log.entries[1]["message"]["content"] = "x" * 5000
    assert read(log.to_bytes()) == (101, {"oversized-line": 1})


def test_a_file_that_grows_while_it_is_read_is_read_as_it_was(cli, log, sessions, monkeypatch):
    from pisnap.sources.pi import parser

    (path,) = write(sessions, log)
    original = parser.open_regular

    def append_first(name):
        with path.open("ab") as file:
            file.write(to_line(log.reply((1000, 0, 0, 0)))[:50])
        return original(name)

    monkeypatch.setattr(parser, "open_regular", append_first)
    report = cli.json("session", log.id)
    assert (cost(report["totals"]) * 10**6, codes(report)) == (333, {})
    assert_adds_up(report)


def test_a_file_with_a_torn_header_is_reported_in_every_period_it_reaches(cli, log, sessions):
    log.write(sessions)
    broken = Log("2026-09-30")
    broken.turn()
    broken.prompt(40 * 86_400_000)
    (sessions / "b.jsonl").write_bytes(broken.to_bytes()[5:])
    assert codes(cli.json("global", "--month", "2026-11")) == {"foreign-file": 1}
    assert codes(cli.json("global", "--month", "2026-08")) == {}


@pytest.mark.parametrize("batch_bytes", [1, 150, 700, 2000, 2**16])
def test_flaws_are_located_wherever_a_batch_of_lines_ends(tmp_path, monkeypatch, batch_bytes):
    monkeypatch.setattr(textfiles, "_BATCH_BYTES", batch_bytes)
    monkeypatch.setattr(textfiles, "_FIRST_BATCH_BYTES", batch_bytes)
    monkeypatch.setattr(reader, "_FEW_ENTRIES", 3)
    log = Log()
    for _ in range(30):
        log.reply((1, 0, 0, 0))
    replies = log.entries[-30:]
    del replies[4]["message"]["usage"]
    del replies[13]["timestamp"]
    replies[25]["id"] = replies[2]["id"]
    lines = log.to_bytes().splitlines(keepends=True)  # the header is line 1, reply 0 is line 2
    lines[10] = lines[10][:40] + b"\n"
    (tmp_path / "a.jsonl").write_bytes(b"".join(lines))

    history = pisnap.load(pisnap.Locations(session_dirs=[tmp_path]))
    assert [(found.problem.line, found.problem.code) for found in history.problems] == [
        (6, "missing-usage"),
        (11, "unreadable-line"),
        (15, "undated-entry"),
        (27, "duplicate-id"),
    ]
    assert pisnap.project(history).totals.tokens.total == 28


def test_sums_beyond_64_bits_stay_exact(cli, sessions, log):
    absurd = Log("2026-11-03")
    entry = absurd.reply()
    entry["message"]["usage"]["cost"] = {"total": 1e6}
    absurd.entries += [entry | {"id": str(number)} for number in range(19_000)]
    write(sessions, absurd, log)
    report = cli.json("history")
    assert (cost(report["totals"]) * 10**6, codes(report)) == (19_001 * 10**12 + 333, {})
