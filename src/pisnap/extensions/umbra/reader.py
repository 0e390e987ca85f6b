"""The runs in a project's `.pi-out` folder. No process id, file time or clock is consulted."""

import os
import re
from typing import Any

from pisnap.facts.extensions import UmbraJob, UmbraRun
from pisnap.facts.instants import parse_instant
from pisnap.facts.paths import normal_path
from pisnap.facts.problems import Code, Located, Problem
from pisnap.facts.text import clean_name
from pisnap.sources.discovery import list_folder
from pisnap.sources.lenient import Count, Shape, read_record
from pisnap.textfiles import read_small

FOLDER = ".pi-out"

_STATUSES = ("starting", "running", "done", "error")
_REPORTS = ("OK", "PARTIAL", "NEED_STRONGER", "ASKING")


class _RunFile(Shape):
    phases: list[Any]
    name: Any = None
    cwd: Any = None
    started_at: Any = None


class _State(Shape):
    phase: str
    name: str
    parent: str | None = None
    index: float = 0
    model: str | None = None
    status: str = ""
    report: str | None = None
    tokens: Count | None = None
    started_at: float | None = None
    updated_at: float | None = None


def run_folders(project: str | os.PathLike[str], problems: list[Located]) -> list[str]:
    entries = list_folder(os.path.join(os.path.abspath(project), FOLDER), problems)
    return [entry.path for entry in entries if os.path.isdir(entry.path)]


def read_run(folder: str, problems: list[Located]) -> UmbraRun | None:
    path = os.path.join(folder, "run.json")
    if not os.path.lexists(path):
        problems.append(Located(folder, Problem(Code.INVALID_RUN)))
        return None
    run = read_record(path, _RunFile, Code.INVALID_RUN, problems)
    if run is None:
        return None
    started, found = parse_instant(run.started_at), list[Located]()
    states = (
        entry
        for entry in list_folder(os.path.join(folder, "state"), found)
        if entry.name.endswith(".json")
    )
    jobs = [job for entry in states if (job := _read_job(entry.path, found))]
    started = started or min((job.started for job in jobs if job.started), default=None)
    for located in found:
        located.problem.at = started
    problems += found
    return UmbraRun(
        folder=folder,
        name=clean_name(run.name if isinstance(run.name, str) else os.path.basename(folder)),
        project=normal_path(run.cwd) if isinstance(run.cwd, str) else "",
        started=started,
        phases=[clean_name(phase) for phase in run.phases if isinstance(phase, str)],
        jobs=jobs,
    )


def _read_job(path: str, problems: list[Located]) -> UmbraJob | None:
    state = read_record(path, _State, Code.INVALID_RUN, problems)
    if state is None:
        return None
    exit_file = path.removesuffix(".json") + ".exit"
    has_exited = os.path.lexists(exit_file)
    return UmbraJob(
        stem=f"{state.phase}-{state.name}",
        phase=clean_name(state.phase),
        name=clean_name(state.name),
        parent=state.parent,
        index=state.index,
        model=clean_name(state.model or ""),
        status=state.status if state.status in _STATUSES else "unknown",
        report=state.report if state.report in _REPORTS else None,
        context_tokens=state.tokens,
        started=parse_instant(state.started_at),
        updated=parse_instant(state.updated_at),
        has_exited=has_exited,
        exit_code=_exit_code(exit_file) if has_exited else None,
    )


def _exit_code(path: str) -> int | None:
    """A job's exit code as umbra reads it: an empty file is 0, and other text is no code."""
    try:
        text = read_small(path, 1024).strip() or b"0"
    except OSError:
        return None
    return int(text) if re.fullmatch(rb"-?\d{1,10}", text) else None
