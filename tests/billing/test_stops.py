"""`close` stops, by name, where a statement could be wrong."""

import gzip
import json
import shutil
from datetime import date
from pathlib import Path

import pytest

import pisnap
from pisnap.facts.history import Retention, Watch
from pisnap.facts.instants import DAY_MS
from pisnap.store.archive.watches import intact, merged
from tests.agent_logs import DAY, Claude, stamp
from tests.billing.test_books import close, closed, issued, overview, terms, work
from tools.pilog import Log

pytestmark = pytest.mark.usefixtures("no_pdf")
ESTIMATED = "rate = 60\nbill_estimates = true"
KEPT = 'archive = "drive/kept"'


def stops(cli, *options, **named):
    """The names of the stops that a close meets. It must have written nothing if there are any."""
    result = close(cli, *options, **named)
    names = {line.split()[1][:-1] for line in result.text.splitlines() if line.startswith("FAIL")}
    assert (result.code, Path("books").exists()) == ((1, False) if names else (0, True)), result
    assert all(f"--accept {name}" in result.text for name in names)
    return names


def seconds(day):
    return (date.fromisoformat(f"2026-{day}") - date(2026, 10, 30)).days * DAY


def claude(home, *days):
    """A session of one minute on each day, such as 11-30."""
    logs = (Claude(f"s{day}").turn(seconds(day), 0, took=60) for day in days)
    return [log.save(home / ".claude") for log in logs]


def test_all_stops_show_at_once_and_each_is_accepted_by_itself(cli, home, sessions):
    terms(f"{ESTIMATED}\nbudget = 2")
    work(sessions, "2026-11-02T09:00")
    (sessions / "lost.jsonl").symlink_to("nowhere")
    claude(home, "11-11", "12-10")
    assert stops(cli) == {"damaged-logs", "deleted-logs", "over-budget"}
    assert stops(cli, "--force") == {"deleted-logs"}
    assert stops(cli, "--accept=deleted-logs", "--accept=over-budget") == {"damaged-logs"}
    assert stops(cli, "--accept=deleted-logs", "--force") == set()
    assert "--accept deleted-logs: Claude Code may have deleted" in overview().text
    assert "2026-11-01 to 2026-11-10" in overview().text
    assert "--force despite over-budget" in overview().text


def test_a_torn_compressed_log_stops_its_own_month_only(cli, sessions):
    def tear(start):
        log = Log(start, "/home/dev/acme-api")
        log.turn((1000, 0, 0, 0))
        log.write(sessions)
        plain = sessions / log.path
        Path(f"{plain}.gz").write_bytes(gzip.compress(plain.read_bytes())[:-40])
        plain.unlink()

    terms()
    work(sessions, "2026-11-02T09:00")
    tear("2026-12-05")
    assert stops(cli) == set()
    shutil.rmtree("books")
    tear("2026-11-05")
    assert stops(cli) == {"damaged-logs"}


def test_a_mistyped_stop_is_refused(cli):
    terms()
    result = close(cli, "--accept=deleted")
    assert (result.code, "deleted-logs" in result.err) == (2, True)
    month = {"month": date(2026, 11, 1), "books": Path("books")}
    assert pisnap.Closing(**month, accept="over-budget").accept == ("over-budget",)


def test_nothing_accepts_billing_twice(cli, sessions):
    terms()
    work(sessions, "2026-11-02T09:00")
    closed(cli)
    config = Path("pisnap.toml")
    config.write_text(config.read_text().replace("clients.acme", "clients.acme-corp"))
    assert close(cli, "--correct", "--force").code == 1
    assert list(issued()) == ["2026-11/acme"]


@pytest.mark.parametrize("top", ["", KEPT, "archive = false"])
@pytest.mark.parametrize(
    ("days", "is_stopped"),
    [
        (("11-11", "12-10"), True),
        (("11-11", "12-01"), True),  # at 09:01, which is over 30 days after the month's start
        (("11-11", "11-30"), False),
        (("10-31", "11-11", "12-10"), False),
    ],
)
def test_deleted_logs_at_the_first_archiving(cli, home, top, days, is_stopped):
    terms(ESTIMATED, top=top)
    claude(home, *days)
    assert stops(cli) == ({"deleted-logs"} if is_stopped else set())


@pytest.mark.parametrize(
    ("file", "content", "is_stopped"),
    [
        (".claude/settings.json", {"cleanupPeriodDays": 90}, False),
        (".claude/settings.json", {"cleanupPeriodDays": 7}, True),
        (".claude/settings.json", {"cleanupPeriodDays": "long"}, True),
        (".claude.json", {"firstStartTime": stamp(seconds("11-20") - 60)}, False),
        (".claude.json", {"firstStartTime": stamp(seconds("11-15"))}, False),
        (".claude.json", {"firstStartTime": stamp(seconds("11-05"))}, True),
        (".claude.json", {"firstStartTime": stamp(seconds("12-01"))}, True),  # it was made anew
    ],
)
def test_what_a_home_says_of_its_cleaning_counts(cli, home, file, content, is_stopped):
    terms(ESTIMATED)
    claude(home, "11-20", "12-10")
    (home / file).write_text(json.dumps(content))
    assert stops(cli) == ({"deleted-logs"} if is_stopped else set())


@pytest.mark.parametrize("top", ["", KEPT])
@pytest.mark.parametrize(("later", "is_stopped"), [("12-05", False), ("12-20", True)])
def test_deleted_logs_between_archivings(cli, home, top, later, is_stopped):
    terms(ESTIMATED, top=top)
    early = claude(home, "10-31", "11-10")
    cli.json("global")
    for log in early:
        log.unlink()
    claude(home, "11-25", later)
    if is_stopped:
        assert "2026-11-10 to 2026-11-20" in close(cli).text
    assert stops(cli) == ({"deleted-logs"} if is_stopped else set())
    closed(cli, "--accept=deleted-logs")
    assert issued()["2026-11/acme"][1] == "2.00"


def test_a_colleagues_archive_tells_of_its_gaps(cli, home):
    claude(home / "ann", "11-11", "12-10")
    cli.output("archive", "--claude-dir", home / "ann/.claude", "--archive=logs/a", "--person=Ann")
    shutil.rmtree(home / "ann")
    terms(ESTIMATED, top='logs = ["./logs/*"]')
    assert "Ann's" in close(cli).text
    assert stops(cli) == {"deleted-logs"}


def test_an_archive_from_before_watches_vouches_for_its_logs(cli, home):
    terms(ESTIMATED, top=KEPT)
    [old, _] = claude(home, "10-31", "11-20")
    cli.output("archive")
    old.unlink()
    for folder in ("drive/kept/watch", home / "data/pisnap"):
        shutil.rmtree(folder)
    claude(home, "12-10")
    assert stops(cli) == set()


def test_a_holiday_during_which_archiving_went_on_is_no_gap():
    def look(oldest, newest, day):
        spans = intact(oldest * DAY_MS, newest * DAY_MS, Retention(30, 0))
        return Watch("claude", "", "", spans, oldest * DAY_MS, day * DAY_MS)

    before, back = look(90, 100, 100), look(150, 150, 150)
    assert len(merged(before, back).spans) == 2
    assert merged(merged(before, look(90, 100, 149)), back).spans == [(70 * DAY_MS, 150 * DAY_MS)]


@pytest.fixture
def archived(cli, home, sessions):
    """Only the configured archive has the first of two sessions, as when it is a colleague's."""
    terms(top=KEPT)
    old = work(sessions, "2026-11-02T09:00")
    cli.output("archive")
    old.unlink()
    shutil.rmtree(home / "data/pisnap/archive")
    work(sessions, "2026-11-03T09:00")
    [file] = Path("drive/kept/log").iterdir()
    return file


@pytest.mark.parametrize("is_mount_point", [False, True])
def test_an_archive_that_is_gone_is_not_made_anew(cli, archived, is_mount_point):
    Path("drive").rename("unplugged")
    if is_mount_point:
        Path("drive/kept").mkdir(parents=True)
    report = cli("json", "global")
    assert (report.code, "gone" in report.err) == (0, True)
    assert cli("archive").code == 3
    assert stops(cli, "--force") == {"missing-archive"}
    assert not any(Path("drive").rglob("*.gz"))
    shutil.rmtree("drive", ignore_errors=True)
    Path("unplugged").rename("drive")
    assert stops(cli) == set()
    assert issued()["2026-11/acme"][1] == "26.00"


def test_an_archive_can_be_started_anew(cli, archived):
    shutil.rmtree("drive")
    cli.output("archive", "--archive", "drive/kept")
    assert stops(cli) == set()


PLACEHOLDERS = {
    "iCloud": lambda file: file.with_name(f".{file.name}.icloud").write_bytes(b"bplist00"),
    "OneDrive": lambda file: file.write_bytes(b""),
    "git-lfs": lambda file: file.write_text("version https://git-lfs.github.com/spec/v1\n"),
    "git-annex": lambda file: file.symlink_to("../.git/annex/objects/a/b/SHA256E-s1--0"),
    "git-annex, unlocked": lambda file: file.write_text("/annex/objects/SHA256E-s1--0\n"),
}


@pytest.mark.parametrize("leave", PLACEHOLDERS.values(), ids=PLACEHOLDERS)
def test_a_placeholder_stops_until_its_file_is_fetched(cli, archived, leave):
    content = archived.read_bytes()
    archived.unlink()
    leave(archived)
    assert stops(cli, "--force") == {"missing-archive"}
    for file in archived.parent.glob(f"*{archived.name}*"):
        file.unlink()
    archived.write_bytes(content)
    assert stops(cli) == set()


@pytest.mark.parametrize("blocked", ["work/drive", "data/pisnap/archive"])
def test_an_archive_that_cannot_be_written_stops(cli, home, sessions, blocked):
    terms(top=KEPT)
    work(sessions, "2026-11-02T09:00")
    shutil.rmtree(home / blocked, ignore_errors=True)
    (home / blocked).write_text("a file where the folder should be")
    assert cli("json", "global").code == 0
    assert stops(cli, "--force") == {"missing-archive"}


@pytest.mark.parametrize("spoil", [Path.unlink, lambda file: file.write_bytes(b"torn")])
@pytest.mark.parametrize("folder", ["work/drive/kept", "data/pisnap/archive"])
def test_a_mended_archive_no_longer_stops(cli, home, sessions, spoil, folder):
    terms(top=KEPT)
    log, files = Log("2026-11-02T09:00", "/home/dev/acme-api"), []
    for _ in range(4):
        log.turn((1_000_000, 0, 0, 0), took_ms=60_000)
        path = log.write(sessions)
        cli.output("archive")
        files += [file for file in (home / folder).rglob("log-*") if file not in files]
    spoil(files[1])
    path.rename("aside")
    if "kept" in folder:  # or else the data folder's archive would mend it
        shutil.rmtree(home / "data/pisnap/archive")
    assert stops(cli) == {"damaged-logs"}
    Path("aside").rename(path)
    cli.output("archive")
    path.unlink()
    assert stops(cli) == set()
    assert issued()["2026-11/acme"][1] == "16.00"
