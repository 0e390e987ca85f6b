"""Usage errors, configuration, and where output goes."""

import json
import os
from pathlib import Path

import pytest

from tests.support import scenario, spawn

LOGS = scenario("plain-tools")
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX links, pipes or limits")


@pytest.mark.parametrize(
    "arguments",
    [
        "snapshot",
        "snapshot everything",
        "json session",
        "json global extra",
        "json session abc --month 2026-11",
        "json global --scope tree",
        "json global --preset 7 --from 2026-11-01",
        "json global --month 2026-11 --to 2026-11-05",
        "json global --preset 9",
        "json global --from 2026-11-05 --to 2026-11-01",
        "json global --from 2026-02-30",
        "json global --from 01/02/2026",
        "json global --month 2026-13",
        "json global --to 9999-12-31",
        "json global --tz ../../etc/passwd",
        "json global --project=",
        "json global --demo --agent-dir .",
        "json global --config missing.toml",
        "json global -o report.html",
        "snapshot global -o report.json",
        "snapshot global -o report",
        "snapshot global -o session.jsonl",
        "json global --bogus",
        "frobnicate",
    ],
)
def test_bad_usage_is_one_line_and_exit_2_before_any_log_is_sought(cli, arguments):
    result = cli(*arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (2, b"", 1)
    assert list(Path().iterdir()) == []


def test_an_unknown_zone_gets_a_suggestion(cli):
    assert "Europe/Berlin" in cli("json", "global", "--tz", "Berlin").err


def test_options_beat_the_local_file_which_beats_the_users(cli, home, monkeypatch):
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: home / "config" / name)
    user_file = home / "config" / "pisnap" / "pisnap.toml"
    user_file.parent.mkdir(parents=True)
    user_file.write_text('timezone = "Asia/Tokyo"\ntheme = "dark"')
    report = cli.json("global", LOGS)
    assert (report["range"]["timezone"], report["options"]["theme"]) == ("Asia/Tokyo", "dark")
    Path("pisnap.toml").write_text('timezone = "Europe/Berlin"')
    assert cli.json("global", LOGS)["range"]["timezone"] == "Europe/Berlin"
    assert cli.json("global", LOGS, "--config", user_file)["range"]["timezone"] == "Asia/Tokyo"
    assert cli.json("global", LOGS, "--tz", "UTC")["range"]["timezone"] == "UTC"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('time_zone = "UTC"', "unknown key time_zone (did you mean timezone?)"),
        ('timezone = "Mars/Olympus"', "timezone: unknown time zone"),
        ('theme = "blue"', "theme: should be 'light' or 'dark'"),
        ('[providers]\nopenai = "free"', "providers.openai"),
        ("theme = dark", "line 1"),
        ("a = " + "[" * 5000, "pisnap.toml"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_configuration_names_the_key(cli, text, message):
    Path("pisnap.toml").write_text(text)
    result = cli("json", "global", LOGS)
    assert result.code == 2
    assert message in result.err


def test_output_inside_a_sessions_folder_is_refused(cli, sessions):
    for options in ([], [LOGS], ["--session-dir", sessions]):
        assert cli("snapshot", "global", *options, "-o", sessions / "x.html").code == 2
    assert cli("json", "global", LOGS, "-o", sessions.parent / "settings.json").code == 2
    assert list(sessions.iterdir()) == []


@posix_only
def test_a_link_cannot_smuggle_output_into_a_sessions_folder(cli, sessions, tmp_path):
    Path("innocent").symlink_to(sessions)
    (sessions / "project").symlink_to(tmp_path)
    for output in ("innocent/x.html", tmp_path / "x.html"):
        assert cli("snapshot", "global", "-o", output).code == 2


@posix_only
def test_a_link_is_replaced_and_its_target_is_untouched(cli):
    Path("precious").write_text("keep")
    Path("out.json").symlink_to("precious")
    cli.output("json", "global", LOGS, "-o", "out.json")
    assert Path("precious").read_text() == "keep"
    assert not Path("out.json").is_symlink()
    assert Path("out.json").read_bytes() == cli.output("json", "global", LOGS)


def test_a_missing_output_folder_is_exit_3(cli):
    assert cli("json", "global", LOGS, "-o", "missing/out.json").code == 3


@posix_only
def test_a_full_disk_leaves_the_previous_output_and_no_draft():
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    Path("out.html").write_text("previous")
    result = spawn("snapshot", "global", LOGS, "-o", "out.html", preexec_fn=limit_file_size)
    assert (result.code, result.err) == (3, "pisnap: cannot write out.html: File too large\n")
    assert [path.read_text() for path in Path().iterdir()] == ["previous"]


def test_without_output_the_page_goes_to_the_cache_and_its_path_is_printed(cli, home):
    path = Path(cli("snapshot", "global", LOGS).text.strip())
    assert path.is_relative_to(home / "cache")
    assert path.read_bytes() == cli.html("global", LOGS)


def test_a_page_in_the_cache_replaces_the_last_one_of_its_target(cli):
    runs = ["global"], ["history"], ["global", "--theme", "dark"]
    first, other, last = (Path(cli("snapshot", *run, LOGS).text.strip()) for run in runs)
    assert first == last
    assert sorted(last.parent.iterdir()) == [last, other]
    assert last.read_bytes() == cli.html("global", "--theme", "dark", LOGS)


@pytest.mark.parametrize("obstacle", ["folder", "file"])
def test_a_page_that_the_cache_cannot_take_asks_for_an_output(cli, obstacle):
    usual = Path(cli("snapshot", "global", LOGS).text.strip())
    usual.unlink()
    # Permissions would not stop root, so something of the wrong kind is put in the way.
    if obstacle == "folder":
        usual.mkdir()
    else:
        usual.parent.rmdir()
        usual.parent.touch()
    result = cli("snapshot", "global", LOGS)
    assert (result.code, result.out) == (3, b"")
    assert result.err.endswith("; use --output\n")


@pytest.mark.parametrize(
    ("terminal", "options", "opens"), [(True, [], 1), (True, ["--no-open"], 0), (False, [], 0)]
)
def test_the_browser_opens_only_on_a_terminal(cli, monkeypatch, terminal, options, opens):
    opened = []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("pisnap.cli.output.is_terminal", lambda: terminal)
    cli.output("snapshot", "global", LOGS, "-o", "out.html", *options)
    assert opened == [Path("out.html").absolute().as_uri()] * opens


def test_reports_satisfy_the_published_schema(cli):
    import jsonschema

    schema = json.loads(cli.output("schema"))
    for target in ("current", "history"):
        jsonschema.validate(cli.json(target, "--demo", "--month", "2026-11"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(cli.json("global", "--demo") | {"totals": {}}, schema)


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_import_nothing_heavy(option):
    result = spawn(option, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.code == 0
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "click" in imported
    assert not imported & {"pydantic", "jinja2", "msgspec", "rich", "orjson", "sqlite3"}
