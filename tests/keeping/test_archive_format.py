"""The stored format: it has every fact, refuses what it does not know, and never changes."""

import gzip
import hashlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import inspect

from pisnap.facts.columns import Table
from pisnap.facts.extensions import LANES
from pisnap.facts.log import TURN_ENDINGS
from pisnap.facts.tally import LOGGED_FIELDS, Tally
from pisnap.store.archive import format
from pisnap.store.archive.conversion import from_json
from pisnap.store.archive.files import ArchiveKey, change, changed, write_state
from pisnap.store.archive.folder import ArchiveFolder
from pisnap.store.archive.kinds import KINDS

FORMAT_1 = Path(__file__).with_name("archive-format-1.txt")


def paths(info, at, *, as_stored=False):
    """Every field and listed value below a type, in order, spelt as in `format.ADDITIONS`."""
    if at.endswith(".nested"):  # such logs are stored one by one
        return
    yield at
    below = []
    match info:
        case inspect.StructType(cls=kind) if issubclass(kind, Table):
            yield from (f"{at}.{name}" for name in ("rows", *kind.names()))
        case inspect.StructType(cls=kind) if kind is Tally:
            yield from (f"{at}.{name}" for name in LOGGED_FIELDS)
        case inspect.StructType(fields=fields) | inspect.NamedTupleType(fields=fields):
            names = (field.encode_name if as_stored else field.name for field in fields)
            below = [(f.type, f"{at}.{name}") for f, name in zip(fields, names, strict=True)]
        case inspect.UnionType(types=(first, *_)):
            yield from list(paths(first, at, as_stored=as_stored))[1:]
        case inspect.ListType(item_type=member) | inspect.DictType(value_type=member):
            yield from list(paths(member, f"{at}.*", as_stored=as_stored))[1:]
        case inspect.LiteralType(values=values):
            yield from (f"{at}.{value}" for value in values)
        case inspect.EnumType(cls=kind):
            yield from (f"{at}.{value}" for value in kind)
    for inner, path in below:
        yield from paths(inner, path, as_stored=as_stored)


def stored_paths(**options):
    shapes = format.SHAPES.items()
    return [p for kind, shape in shapes for p in paths(inspect.type_info(shape), kind, **options)]


def test_format_1_is_as_released_and_all_else_is_listed_as_an_addition():
    added = tuple(f"{path}." for paths in format.ADDITIONS.values() for path in paths)
    first = [path for path in stored_paths(as_stored=True) if not f"{path}.".startswith(added)]
    assert first == FORMAT_1.read_text("utf-8").split()


def test_every_field_of_a_fact_is_stored_and_every_stored_field_is_a_fact():
    facts = {p for kind in KINDS.values() for p in paths(inspect.type_info(kind.type), kind.name)}
    # Requests are stored by action, together with their misses and rollups.
    stored = {
        path.replace("requests.*.misses", "misses")
        .replace("requests.*.rollups", "rollups")
        .replace("requests.*.", "requests.")
        for path in stored_paths()
    }
    found_in_linking = {path for path in facts if path.endswith(".code.undated-output")}
    used_in_search = {path for path in facts if ".slow_calls" in path}
    assert facts - stored - found_in_linking - used_in_search == {"log.log.requests.action"}
    # A fact has plain text where the format lists the values.
    assert {path.split(".")[-2] for path in stored - facts} == {"status", "lane"}


def test_the_values_that_are_stored_by_position_or_as_text_are_those_of_the_facts():
    assert TURN_ENDINGS[:3] == ("unfinished", "completed", "aborted")
    assert set(LANES) == set(format.Lane.__args__)


def log(**fields):
    """A log of two steps, of which the second is a request."""
    whole = {
        "header": {"id": "a", "cwd": "/a", "started": 1, "born": 0, "parent": None, "version": 3},
        "problems": [],
        "actions": [{"kind": "generation"}],
        "steps": {"rows": 2, "key": [2, 2**64 - 1], "at": [1000, 5], "back": [0, 1]},
        "requests": {"0": {"rows": 1, "step": [1], "records": [1], "output": [7]}},
    }
    return {"source": "pi", "name": "/a.jsonl", "folders": "", "log": whole | fields}


def test_a_log_is_read_as_the_manual_describes():
    facts = from_json("log", log()).log
    assert list(facts.steps.at) == [1000, 1005]
    assert facts.requests.tally(0) == Tally(records=1, output=7)


UNSOUND = {
    "unknown field": {"colour": "red"},
    "unknown column": {"steps": {"rows": 2, "colour": [1, 2]}},
    "unknown value": {"actions": [{"kind": "dream"}]},
    "an estimate": {"unlogged": {"0": {"model": {"estimated": 5}}}},
    "control character": {"names": {"0": "\x1b[2J"}},
    "control character in a key": {"unlogged": {"0": {"a\n": {}}}},
    "negative": {"size": -1},
    "no such step": {"names": {"2": "late"}},
    "no such action": {"requests": {"1": {"rows": 1, "step": [1]}}},
    "no such offer": {"actions": [{"kind": "generation", "offer": 0}]},
    "short column": {"steps": {"rows": 2, "at": [1]}},
    "time before 1970": {"steps": {"rows": 2, "at": [1, -2]}},
    "time going back": {"steps": {"rows": 2, "at": [9, -2]}},
    "time without end": {"calls": {"rows": 1, "answered_at": [2**63]}},
    "parent before the start": {"steps": {"rows": 2, "back": [2, 0]}},
    "key of 65 bits": {"steps": {"rows": 2, "key": [2**64, 0]}},
    "total of 65 bits": {"checkpoints": [{"position": 1, "model": "", "total": 2**64}]},
    "rows without columns": {"steps": {"rows": 10**12}},
    "many such tables": {"requests": {str(action): {"rows": 9999} for action in range(999)}},
    "requests out of order": {"requests": {"0": {"rows": 2, "step": [1, -1]}}},
    "turn that ends first": {"turns": {"rows": 1, "start": [5], "end": [4]}},
    "miss of nothing": {"requests": {"0": {"rows": 1, "misses": {"0": {"tokens": 1, "cost": 0}}}}},
}


def put(document):
    data = json.dumps({"format": "pisnap.archive/1"} | document).encode()
    name = hashlib.sha256(data).hexdigest()[:16]
    Path(f"log-{'0' * 16}-{name}.json.gz").write_bytes(gzip.compress(data))
    return name


def refusals():
    problems = []
    ArchiveFolder(Path.cwd(), Path.home() / "cache", problems)
    return [found.describe() for found in problems]


@pytest.mark.parametrize("fields", UNSOUND.values(), ids=UNSOUND)
def test_a_file_with_unsound_facts_is_refused_by_name(fields):
    name = put({"facts": log(**fields)})
    [said] = refusals()
    assert name in said
    assert said.isprintable()


@pytest.mark.parametrize(
    "document",
    [
        {"facts": {"change": {"colour": {"set": 1}}, "drop": []}},
        {"facts": {"change": {}, "drop": [], "colour": 1}},
        {"facts": {"change": {}, "drop": []}, "colour": 1},
    ],
)
def test_an_unknown_field_in_a_change_is_refused_by_name(document):
    name = put({"extends": put({"facts": log()})} | document)
    [said] = refusals()
    assert name in said


@pytest.mark.parametrize(
    ("fields", "number"),
    [
        ({}, 1),
        ({"actions": [{"kind": "tool"}, {"kind": "tool", "payer": "plan"}]}, 2),
        ({"requests": {"0": {"rows": 1, "searches": [1]}}}, 3),
        ({"problems": [{"code": "empty-file"}]}, 1),
        ({"problems": [{"code": "new-code"}]}, 3),
    ],
)
def test_a_file_states_the_lowest_format_that_has_all_it_holds(monkeypatch, fields, number):
    additions = {
        1: [],
        2: ["log.log.actions.*.payer"],
        3: ["log.log.requests.*.searches", "log.log.problems.*.code.new-code"],
    }
    monkeypatch.setattr(format, "ADDITIONS", additions)
    file = write_state(Path.cwd(), ArchiveKey.of("log", "a"), log(**fields), None)
    stated = json.loads(gzip.decompress(Path(file.path).read_bytes()))["format"]
    assert stated == f"pisnap.archive/{number}"


_VALUES = st.recursive(
    st.integers(0, 3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@given(_VALUES, _VALUES)
def test_a_change_leads_from_one_value_to_the_other(old, new):
    assert changed(old, change(old, new)) == new
