"""oh-my-pi: its `task` tool, its skills and its homes."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Raw

from pisnap.facts.log import Action, Kind, RunNote, Summary, SummaryMatch
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import Milliseconds, Shape, decode_loosely
from pisnap.sources.pi.entries import Named, PiUsage
from pisnap.sources.pi.usage import tally_of

TASK_TOOL = "task"
SKILL_TYPE = "skill-prompt"
ARCHIVE_FOLDER = "archive/sessions"  # in the agent directory
# Begins a `RunNote.child` that lies in the folder named after its launcher's log.
BELOW = "./"


class _TaskResult(Shape):
    id: str = ""
    agent: str = ""
    exit_code: int | None = None
    aborted: bool = False
    duration_ms: Milliseconds | None = None
    usage: PiUsage | None = None


class _TaskDetails(Shape):
    results: list[_TaskResult] | None = None
    usage: PiUsage | None = None


def homes(environ: Mapping[str, str], home: Path) -> list[Path]:
    """The agent directories that it may use, with those of all its profiles."""
    return [
        agent
        for root, inner in _roots(environ, home)
        for agent in (root / inner, *sorted(root.glob(str(Path("profiles/*", inner)))))
    ]


def is_profile(agent: Path, environ: Mapping[str, str], home: Path) -> bool:
    """Whether an agent directory lies where a profile's would, even if it is gone."""
    return any(agent.is_relative_to(root / "profiles") for root, _ in _roots(environ, home))


def _roots(environ: Mapping[str, str], home: Path) -> list[tuple[Path, str]]:
    """Each folder that it may use, with the name of the agent directory in that."""
    roots = [(home / (environ.get("PI_CONFIG_DIR") or ".omp"), "agent")]
    return [*roots, (Path(data, "omp"), "")] if (data := environ.get("XDG_DATA_HOME")) else roots


def skill_name(details: Raw) -> str:
    return clean_name((decode_loosely(details, Named) or Named()).name)


def runs_in_task(details: Mapping[str, Raw], call_id: str) -> tuple[list[RunNote], list[Summary]]:
    """The runs that a `task` result lists, and what it says they spent."""
    task = decode_loosely(msgspec.json.encode(details), _TaskDetails) or _TaskDetails()
    notes = [_note(result, call_id) for result in task.results or () if result.id]
    action = Action(Kind.SUBAGENT, tool=TASK_TOOL)
    summaries = [
        Summary(action, note.reported, SummaryMatch.WHOLE, note.run, note.child)
        for note in notes
        if note.reported
    ]
    if task.usage and not summaries:
        summaries = [Summary(action, tally_of(task.usage), SummaryMatch.POOL)]
    return notes, summaries


def _note(result: _TaskResult, call_id: str) -> RunNote:
    name = clean_name(result.id)
    ending = {None: "", 0: "succeeded"}.get(result.exit_code, "failed")
    return RunNote(
        run=f"{call_id}/{name}",
        agent=clean_name(result.agent),
        status="interrupted" if result.aborted else ending,
        child=f"{BELOW}{name}.jsonl",
        reported=tally_of(result.usage) if result.usage else None,
        duration_ms=None if result.duration_ms is None else round(result.duration_ms),
    )
