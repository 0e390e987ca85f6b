"""Fuzzes one reader through to a report: `python -m tools.fuzz READER -max_total_time=600`.

Needs `pip install atheris`. Any exception other than pisnap's own is a finding, and so is a report
that does not read back from its JSON, which checks its sums.
"""

import gzip
import hashlib
import json
import random
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib import import_module
from itertools import chain, repeat, zip_longest
from pathlib import Path
from typing import Any

from tools.claudelog import ClaudeLog
from tools.opencodelog import Database
from tools.pilog import Log

atheris: Any = import_module("atheris")
with atheris.instrument_imports(include=["pisnap"], enable_loader_override=False):
    import pisnap
    import pisnap.api
    import pisnap.books.verify
    import pisnap.config.file
    import pisnap.exports.overlaps
    import pisnap.exports.reader
    import pisnap.render.charges
    import pisnap.report.charges.build
    import pisnap.sources.claude.source
    import pisnap.sources.codex.source
    import pisnap.sources.opencode.source
    import pisnap.store.loading

ROOT = Path(__file__).parent.parent
CORPUS = ROOT / "tests" / "corpus"
DEMO = ROOT / "src" / "pisnap" / "demo"
_PERMISSIONS = "extensions/pi-permission-system/logs/pi-permission-system-permission-review.jsonl"
_EVENT = b'{"timestamp":"2026-11-02T09:00:00Z","event":"permission_request.waiting","source":"x"}'
_TASK = b'{"task":{"parentSessionId":"a","sessionPath":"/a/b","cost":1,"startedAt":1,"endedAt":2}}'
_ODD_VALUES: list[Any] = [
    *(None, True, 0, -1, 1, 0.5, 10**12, 2**64, -1e300, 1e308, 221_845_391_999_999),
    *("", "7", "\ud83d", "\0", "/", "<b>", "1970-01-01T00:00:00.001Z", "8999-12-31T23:59:59Z"),
    *([], [[]], [{}], {}),
]

# These agents' files refer to each other, so one input holds several, with this line between them.
_AGENTS = ("claude", "codex")
_OPENCODE_TABLES = {"session", "message", "part", "event", "session_v2", "session_message"}
_NEXT_FILE = b"\n\f\n"
_CLAUDE_FILES = [
    "a.jsonl",
    "b.jsonl",
    "a/custom-title.json",
    "a/subagents/agent-a.jsonl",
    "a/subagents/agent-a.meta.json",
    "a/subagents/model-calls/calls.jsonl.record",
]


def _joined(*files: Path | None) -> bytes:
    return _NEXT_FILE.join(file.read_bytes() if file else b"" for file in files)


def _claude_seeds() -> Iterator[bytes]:
    """Each session with the files below it, and the next session of its scenario."""
    beside = "custom-title.json", "*/agent-*.jsonl", "*/agent-*.meta.json", "*/*/*.record"
    for scenario in sorted(CORPUS.glob("claude/*/projects")):
        logs = sorted(scenario.glob("*/*.jsonl"))
        for log, other in zip_longest(logs, logs[1:]):
            below = (min(log.with_suffix("").glob(name), default=None) for name in beside)
            yield _joined(log, other, *below)


def _relayed_seed() -> bytes:
    """A session behind a relay that repeats its message id, with a subagent in progress lines."""
    log = ClaudeLog()
    log.prompt()
    log.reply(tools=["Agent"])
    child = log.child()
    child.prompt()
    child.reply((200, 20, 0, 0), tools=["Read"])
    child.result()
    for line in child.lines:
        log.add("progress", data={"type": "agent_progress", "agentId": "a", "message": line})
    log.collect(child)
    log.reply((300, 30, 0, 0))
    for line in (*log.lines, *child.lines):
        if line.pop("requestRef", None):
            line["message"]["id"] = "relay"
    fork = log.fork("2026-11-03T09:00")
    return _NEXT_FILE.join([log.to_bytes(), fork.to_bytes(), b"", child.to_bytes()])


def _output_seeds(agent: str) -> Iterator[bytes]:
    """Each saved output with each other one, and with each log."""
    outputs = sorted(CORPUS.glob(f"output/{agent}-*.jsonl"))
    for other in (*outputs, *sorted(CORPUS.glob(f"output/{agent}/**/*.jsonl"))):
        yield from (_joined(output, other) for output in outputs)


def _codex_seeds() -> Iterator[bytes]:
    """Each thread with the next one of its scenario, which is often its fork or its subagent."""
    for scenario in sorted(CORPUS.glob("codex/*/")):
        logs = sorted(scenario.glob("*sessions/*.jsonl"))
        for log, other in zip_longest(logs, logs[1:]):
            yield _joined(log, other, min(scenario.glob("session_index.jsonl"), default=None))


def _recorded_seed() -> bytes:
    """A prompt with each kind of entry that the Pi package writes."""
    log = Log()
    start = log.now

    def note(kind: str, **fields: object) -> None:
        log.add("custom", 1000, customType="pisnap", data={"v": 1, "kind": kind} | fields)

    note("commands", commands=[{"name": "review", "source": "extension"}])
    note("branch", name="main")
    log.turn()
    note("wait", start=start + 2000, end=log.now)
    note("permissions", counts={"allowed": 2, "denied": 1})
    note("prompt", start=start, end=log.now)
    return log.to_bytes()


def _opencode_seeds() -> Iterator[bytes]:
    """Each database's rows, as a line of JSON each. Of the events, only the last are kept."""
    for packed in sorted(CORPUS.glob("opencode/*")):
        with tarfile.open(packed) as files, closing(sqlite3.connect(":memory:")) as database:
            if "opencode.db" not in files.getnames() or not (
                file := files.extractfile("opencode.db")
            ):
                continue
            data = file.read()
            database.deserialize(data[:18] + b"\1\1" + data[20:])  # in memory there is no WAL mode
            database.row_factory = sqlite3.Row
            tables = {row["name"] for row in database.execute("SELECT name FROM sqlite_master")}
            rows = [
                {
                    table: dict(row)
                    | ({"data": json.loads(row["data"])} if "data" in dict(row) else {})
                }
                for table in sorted(tables & _OPENCODE_TABLES)
                for row in database.execute(f"SELECT * FROM {table}").fetchall()[-40:]
            ]
            yield "\n".join(map(json.dumps, rows)).encode()


def _archive_seeds() -> Iterator[bytes]:
    """Each file's kind, and on the next line its JSON."""
    for file in sorted(ROOT.glob("tests/released/**/archive/*/*.gz")):
        yield file.parent.name.encode() + b"\n" + gzip.decompress(file.read_bytes())


# For each reader: the files that the input is written to, and where its first inputs come from.
READERS: dict[str, tuple[list[str], list[Path | bytes]]] = {
    "session": (["sessions/a.jsonl"], [*CORPUS.glob("pi/*/sessions/*/*.jsonl")]),
    "recorded": (["sessions/a.jsonl"], [_recorded_seed()]),
    "compressed": (
        ["sessions/a.jsonl.gz", "sessions/a.jsonl.zst"],
        [gzip.compress(Log().to_bytes())],
    ),
    "worklog": ([".kankaku/worklog.jsonl"], [*CORPUS.rglob("worklog.jsonl")]),
    "card": (
        ["board/k/cards/0002.json", "board/k/ended/0002.json"],
        [*CORPUS.glob("board/**/0*.json")],
    ),
    "umbra": (
        [".pi-out/r/run.json", ".pi-out/s/state/a.json"],
        [*CORPUS.glob("umbra/*/**/*.json")],
    ),
    "extensions": ([_PERMISSIONS, "gentle-agents/tasks/t.json"], [_EVENT, _TASK]),
    "claude": (
        [f"claude/projects/p/{name}" for name in _CLAUDE_FILES],
        [*_claude_seeds(), _relayed_seed()],
    ),
    "claude-output": (
        [f"claude/projects/p/{name}" for name in _CLAUDE_FILES[:2]],
        [*_output_seeds("claude")],
    ),
    "codex-output": (
        ["codex/sessions/a.jsonl", "codex/sessions/b.jsonl"],
        [*_output_seeds("codex")],
    ),
    "codex": (
        ["codex/sessions/a.jsonl", "codex/sessions/b.jsonl", "codex/session_index.jsonl"],
        [*_codex_seeds()],
    ),
    "opencode": ([], [*_opencode_seeds()]),
    "archive": ([], [*_archive_seeds()]),
    "export": (
        ["export.csv"],
        [*CORPUS.glob("charges/*.csv"), b'Day;Model;Amount\n13.11.2026;m;"1.234,5"\nTotal;;1234,5'],
    ),
    "config": (["pisnap.toml"], [DEMO / "pisnap.toml"]),
    "saved": ([], [*(ROOT / "golden" / "expected").glob("s*")]),
}


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly swaps one JSON value for an odd one, which changing bytes would seldom achieve."""
    dice = random.Random(seed)
    lines = [data] if data.startswith(b"{\n") else data.split(b"\n")
    position = dice.randrange(len(lines))
    with suppress(ValueError, RecursionError, IndexError):
        places = _places(value := json.loads(lines[position]))
        if dice.random() < 0.7:
            (holder, key), (other, other_key) = dice.choice(places), dice.choice(places)
            holder[key] = dice.choice([*_ODD_VALUES, *[other[other_key]] * 5])
            lines[position] = json.dumps(value).encode()
            return b"\n".join(lines)[:max_size]
    return bytes(atheris.Mutate(data, max_size))


def _places(value: Any) -> list[tuple[Any, Any]]:
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in ((value, key), *_places(value[key]))]


def check_logs(folder: Path, choice: int) -> None:
    places = {
        "agent_dirs": [folder],
        "session_dirs": [folder / "sessions"],
        "project_dirs": [folder],
    }
    homes = {name: [folder / name] for name in (*_AGENTS, "opencode") if (folder / name).exists()}
    places["archives"] = [*folder.glob("archive")]
    locations = pisnap.Locations(**places, homes=homes, discover=False)  # type: ignore[arg-type]
    config = pisnap.read_config(folder / "pisnap.toml")
    target = ("history", "history", "current", "statement")[choice % 4]
    history = (
        pisnap.load_current(locations, None) if target == "current" else pisnap.load(locations)
    )
    query = pisnap.Query(target=target, client="acme" if target == "statement" else None)  # type: ignore[arg-type]
    report = pisnap.project(history, query, config)
    if choice % 5 == 0:  # the slowest step by far
        pisnap.render_html(report)
    try:
        pisnap.parse_report(pisnap.render_json(report))
    except pisnap.PisnapError as error:
        raise AssertionError(error) from error


def write_archive(folder: Path, data: bytes) -> None:
    """Under its true hash, or the reader would refuse it unread."""
    kind, _, text = data.partition(b"\n")
    name = f"{kind[:20].decode() if kind.isalpha() else 'log'}-{'0' * 16}-"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    digest = hashlib.sha256(text).hexdigest()[:16]
    (folder / f"{name}{digest}.json.gz").write_bytes(gzip.compress(text))


def write_database(folder: Path, data: bytes) -> None:
    """Whichever of the rows SQLite takes."""
    shutil.rmtree(folder, ignore_errors=True)
    with closing(Database(folder / "opencode.db")) as database:
        query = "SELECT name FROM pragma_table_info(?)"
        for line in data.split(b"\n"):
            with suppress(ValueError, AttributeError, OverflowError, RecursionError, sqlite3.Error):
                [(table, row)] = json.loads(line).items()
                names = [name for (name,) in database.connection.execute(query, [table])]
                database.insert(table, **{name: row.get(name) for name in names})


def check_saved(data: bytes, rebuilt: pisnap.Report) -> None:
    pisnap.books.verify.open_saved(data).judge(lambda revision: rebuilt)
    pisnap.render_html(pisnap.parse_report(data))


def check_export(path: Path, history: pisnap.History) -> None:
    export = pisnap.exports.reader.read_export(path)
    if export.days:
        month = max(export.days).replace(day=1)
        charges = pisnap.report.charges.build.reconcile(
            history, month, pisnap.Config(), [export] * 2
        )
        charged = sum(charge.amount for charge in export.charges if charge.day >= month)
        assert charges.accounts[0].charged.scaleb(9) == charged
        pisnap.render.charges.render_charges_html(charges, "light")


def main() -> None:
    reader, *options = sys.argv[1:]
    targets, seeds = READERS[reader]
    folder = Path(tempfile.mkdtemp(prefix="pisnap-fuzz-"))
    (folder / "seeds").mkdir()
    for number, seed in enumerate(seeds):
        (folder / "seeds" / str(number)).write_bytes(
            seed if isinstance(seed, bytes) else seed.read_bytes()
        )
    log = Log()
    log.turn()
    log.write(folder / "sessions")
    shutil.copy(DEMO / "pisnap.toml", folder)
    for name in (*targets, ".pi-out/s/run.json"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / ".pi-out/s/run.json").write_text('{"phases":["map"],"startedAt":1789378200000}')
    rebuilt = pisnap.parse_report((ROOT / "golden" / "expected" / "subagents.json").read_bytes())

    history = pisnap.load(pisnap.Locations(session_dirs=[folder / "sessions"]))

    def run_one(data: bytes) -> None:
        parts = data.split(_NEXT_FILE) if reader.startswith(_AGENTS) else [data] * len(targets)
        for name, part in zip(targets, chain(parts, repeat(b"")), strict=False):
            (folder / name).write_bytes(part)
        if reader == "archive":
            write_archive(folder / "archive", data)
        elif reader == "opencode":
            write_database(folder / "opencode", data)
        with suppress(pisnap.PisnapError):
            if reader == "saved":
                check_saved(data, rebuilt)
            elif reader == "export":
                check_export(folder / targets[0], history)
            else:
                check_logs(folder, len(data))

    arguments = [sys.argv[0], str(folder / "seeds"), f"-artifact_prefix={folder}/", *options]
    atheris.Setup(arguments, run_one, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
