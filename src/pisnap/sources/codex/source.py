"""Codex as a source."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from pisnap.facts.history import History, LogFile, Producer
from pisnap.facts.log import REPEATED, TURN_ENDINGS, Checkpoint, Kind, Log
from pisnap.sources.base import Source
from pisnap.sources.codex import output
from pisnap.sources.codex.parser import parse
from pisnap.sources.codex.threads import ids_in_name
from pisnap.sources.discovery import Unit
from pisnap.sources.lines import opening_lines
from pisnap.sources.linking import set_launcher
from pisnap.sources.registry import TITLES
from pisnap.sources.saved_output import undated_output

_FIRST_LINES = ("session_meta", output.FIRST_LINE)
_INSTANT_MS = 1000


class CodexSource(Source):
    producer = Producer("codex", TITLES["codex"], own_providers=("openai", "openai-codex"))
    signs = ("sessions/[12][0-9][0-9][0-9]/[01][0-9]", "*sessions/rollout-*", "session_index.jsonl")
    log_folders = ("sessions", "archived_sessions")

    def usual_homes(self, environ: Mapping[str, str], home: Path) -> list[Path]:
        named = environ.get("CODEX_HOME", "").strip()
        return [Path(os.path.expanduser(named)) if named else home / ".codex"]

    def recognises(self, path: str) -> bool:
        # The first releases' lines have no such type, so only the name tells their files.
        is_named = os.path.basename(path).startswith("rollout-") and bool(ids_in_name(path))
        return is_named or any(line.get("type") in _FIRST_LINES for line in opening_lines(path))

    def read(self, unit: Unit, interactive_tools: Collection[str]) -> Log:
        log = parse(unit.path, unit.size)
        return log if log.header else output.parse(unit.path, unit.size) or log

    def link(self, files: list[LogFile], history: History) -> None:
        files[:] = output.counted_once(list(_without_imports(files)))
        super().link(files, history)
        history.problems += undated_output(files)

    def link_further(self, files: list[LogFile]) -> None:
        # A base is known by the last id in its file's name. Of its backups, the longest has it all.
        by_length = sorted(files, key=lambda file: len(file.log.checkpoints))
        by_name = {file.header.id: file for file in by_length}
        by_name |= {ids[-1]: file for file in by_length if (ids := ids_in_name(file.path))}
        for file in files:
            _go_on_from_base(file, list(_checkpoints_before(file, by_name)))
        _link_reviews(files)


def _without_imports(files: Sequence[LogFile]) -> Iterator[LogFile]:
    """Leave out imported turns that release 0.2 archived, without the ids that mark them.

    They open a log, and each is completed at once with no request or call.
    """
    for file in files:
        log, imported = file.log, 0
        for first, last, start, end, _, ending, _ in log.turns.sliced():
            kinds = {log.actions[action].kind for action in log.steps.action[first : last + 1]}
            is_instant = end - start < _INSTANT_MS and TURN_ENDINGS[ending] == "completed"
            if not (is_instant and first == imported and kinds == {Kind.PROMPT, Kind.NOTE}):
                break
            imported = last + 1
        file.repeated_steps |= set(range(imported))
        if not imported or imported < log.steps.rows:
            yield file


def _checkpoints_before(file: LogFile, by_name: Mapping[str, LogFile]) -> Iterator[Checkpoint]:
    """The states that a log's bases went through before it began, the latest first."""
    seen = {file}
    while (base := file.log.base) and (file := by_name.get(base.name, file)) not in seen:
        seen.add(file)
        yield from (
            checkpoint
            for checkpoint in reversed(file.log.checkpoints)
            if checkpoint.position < base.position
        )


def _go_on_from_base(file: LogFile, earlier: Sequence[Checkpoint]) -> None:
    """Give a log the model and the running total of its base, until it has its own."""
    log = file.log
    models = [
        *(checkpoint.model for checkpoint in earlier),
        *(action.model for action in log.actions),
    ]
    model = next(filter(None, models), "")
    log.actions = [
        replace(action, model=model)
        if action.status and action.kind is not Kind.TOOL and not action.model
        else action
        for action in log.actions
    ]
    total = next(filter(None, (checkpoint.total for checkpoint in earlier)), None)
    if log.base and log.base.opening and log.base.opening[1] in (total, REPEATED):
        file.repeated_steps = frozenset([log.base.opening[0]])


def _link_reviews(files: Sequence[LogFile]) -> None:
    """Link each older review, which names no launcher, to the log that shares its first turn."""
    reviews = {
        file.log.steps.key[0]: file
        for file in files
        if file.log.agent and not file.log.launcher and file.log.steps.rows
    }
    for file in files if reviews else ():
        for key in reviews.keys() & file.log.steps.key if not file.log.agent else ():
            started = reviews[key].header.started or 0
            if not reviews[key].launcher and file.header.born <= started <= file.log.latest:
                set_launcher(reviews[key], file)


SOURCE = CodexSource()
