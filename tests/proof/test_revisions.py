"""A field says from which revision it exists, and a report can be given any earlier shape."""

import json
from typing import Annotated, get_args

import pytest

import pisnap
from pisnap.report.dto.base import REVISION, Model, Since
from pisnap.report.saved import at_revision, fields_at, revision_of
from tests.support import ROOT

RELEASED = ROOT / "tests" / "released"


class Leaf(Model):
    old: int
    new: Annotated[int | None, Since(3)] = None


class Tree(Model):
    rows: tuple[Leaf, ...]
    named: dict[str, Leaf]
    extra: Annotated[Leaf | None, Since(2)] = None


@pytest.mark.parametrize(
    ("revision", "leaf", "has_extra"),
    [(1, {"old": 1}, False), (2, {"old": 1}, True), (3, {"old": 1, "new": 2}, True)],
)
def test_newer_fields_are_dropped_at_any_depth(revision, leaf, has_extra):
    full = Leaf(old=1, new=2)
    wanted = {"rows": (leaf,), "named": {"a": leaf}} | ({"extra": leaf} if has_extra else {})
    assert fields_at(Tree(rows=(full,), named={"a": full}, extra=full), revision) == wanted


def fields_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Model):
        for name, field in annotation.model_fields.items():
            yield f"{annotation.__name__}.{name}", field
            yield from fields_in(field.annotation)
    for argument in get_args(annotation):
        yield from fields_in(argument)


def test_a_field_has_a_default_exactly_if_it_says_since_when_it_exists():
    fields = dict(fields_in(pisnap.Report))
    assert "StatementLine.measure" in fields
    for name, field in fields.items():
        marks = [mark.revision for mark in field.metadata if isinstance(mark, Since)]
        assert len(marks) == (not field.is_required()), name
        assert all(2 <= revision <= REVISION for revision in marks), name


def test_a_report_without_a_revision_is_dated_by_its_keys():
    first, second = (
        pisnap.parse_report((RELEASED / release / "reports" / "global.json").read_bytes())
        for release in ("0.1", "0.2-reports")
    )
    assert (revision_of(first), revision_of(second)) == (1, 2)
    old, cut = (json.loads(pisnap.render_json(r)) for r in (first, at_revision(second, 1)))
    assert (list(cut), list(cut["totals"]["cost"])) == (list(old), list(old["totals"]["cost"]))
