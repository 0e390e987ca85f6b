"""The table of query fields, and all that follows from it."""

import shlex
from dataclasses import replace
from datetime import date

import pytest

import pisnap
from pisnap.cli.main import pisnap as commands
from pisnap.query import FIELDS, FILTERS, Query, parse_options
from pisnap.render.command import command_parts, filters_in_words, recorded_query
from pisnap.report.dto.report import Options

ASKED = Query(
    first=date(2026, 11, 1),
    last=date(2026, 11, 30),
    timezone="Asia/Tokyo",
    projects=("a b", "c*"),
    models=("opus",),
    branches=("--redact",),
    people=("O'Neil",),
    sessions=("12ab",),
    theme="dark",
)


def test_every_field_is_an_option_and_is_recorded():
    flags = {flag for option in commands.commands["snapshot"].params for flag in option.opts}
    assert {row.flag for row in FIELDS.values()} - flags == {"--date"}  # which `close` has
    assert FIELDS.keys() - Options.model_fields.keys() == {"timezone"}  # which is in `range`


def test_a_report_gives_its_query_back_by_its_options_and_by_its_command():
    report = pisnap.project(pisnap.History(), ASKED)
    assert recorded_query(report) == ASKED
    words = shlex.split(" ".join(command_parts(report)))
    assert words[:3] == ["pisnap", "snapshot", "global"]
    assert parse_options("global", words[3:]) == (ASKED, {})
    assert filters_in_words(report)[0] == "Only projects matching a b, c*"


def test_options_that_are_no_part_of_a_query_are_handed_back():
    words = ["--scope", "tree", "--redact", "--source", "pi", "--source", "codex"]
    query = Query(target="current", redact=True, sources=("pi", "codex"))
    assert parse_options("current", words) == (query, {"--scope": ["tree"]})


@pytest.mark.parametrize("row", FILTERS, ids=lambda row: row.name)
@pytest.mark.parametrize("blank", ["", " "])
def test_a_blank_filter_is_refused(row, blank):
    with pytest.raises(pisnap.UsageError, match=f"a {row.parameter} filter cannot be empty"):
        replace(Query(), **{row.name: row.packed([blank])})


@pytest.mark.parametrize("flag", [row.flag for row in FIELDS.values() if row.metavar])
def test_an_option_without_its_value_is_refused(cli, flag):
    result = cli("close", flag) if flag == "--date" else cli("json", "global", "--demo", flag)
    assert (result.code, "requires an argument" in result.err) == (2, True)
