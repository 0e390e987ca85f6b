"""umbra's runs."""

import os
from collections.abc import Iterator
from typing import Literal

from pisnap.facts.tally import Tally
from pisnap.facts.umbra import Job, UmbraRun
from pisnap.report.basis import Basis
from pisnap.report.dto.teams import Run, RunBranch
from pisnap.report.figures import grouped, usage_if_any

_TIMEOUT_EXIT_CODE = 124
_DEEPEST = 8


def runs(basis: Basis) -> tuple[Run, ...]:
    spent: dict[tuple[str, str], dict[str, list[Tally]]] = {}
    for spend in basis.selection.spend if basis.umbra_runs else ():
        if job := spend.stretch.file.log.umbra_job:
            of_run = spent.setdefault((spend.stretch.attribution.project, job[0]), {})
            of_run.setdefault(job[1], []).append(spend.tally)
    return tuple(
        _run(basis, run, spent.get((run.project, os.path.basename(run.folder)), {}))
        for run in basis.umbra_runs
    )


def _run(basis: Basis, run: UmbraRun, spent: dict[str, list[Tally]]) -> Run:
    names = basis.names
    branches = tuple(
        RunBranch(
            label=f"{names.of('phase', job.phase)}:{names.of('branch', job.name)}",
            depth=depth,
            timed_out=job.exit_code == _TIMEOUT_EXIT_CODE,
            settled=job.is_settled,
            status=_status(job),
            report=job.report,
            exit_code=job.exit_code,
            model=names.optional("model", job.model),
            offset_ms=_between(run.started, job.started),
            elapsed_ms=_between(job.started, job.updated),
            tokens=job.context_tokens,
            usage=usage_if_any(spent.get(job.stem, ())),
        )
        for depth, job in _in_order(run.jobs)
    )
    return Run(
        name=names.of("run", run.name),
        project=names.project(run.project),
        started_at=basis.local(run.started) if run.started else None,
        phases=tuple(names.of("phase", phase) for phase in run.phases),
        active_phase=names.optional("phase", _active_phase(run)),
        total=len(branches),
        settled=sum(job.settled for job in branches),
        tokens=sum(job.tokens or 0 for job in branches),
        elapsed_ms=_between(run.started, max((one.updated or 0 for one in run.jobs), default=0)),
        usage=usage_if_any(tally for tallies in spent.values() for tally in tallies),
        branches=branches,
    )


def _in_order(jobs: list[Job]) -> Iterator[tuple[int, Job]]:
    """Jobs as umbra lists them: by launch order, children under their parent, and cycles last."""
    left: dict[str, Job] = {}
    for job in sorted(jobs, key=lambda job: job.index):
        left.setdefault(job.stem, job)
    children = grouped(left.values(), lambda one: one.parent if one.parent in left else None)

    def walk(parent: str | None, depth: int) -> Iterator[tuple[int, Job]]:
        for child in children.get(parent, ()) if depth <= _DEEPEST else ():
            yield depth, left.pop(child.stem)
            yield from walk(child.stem, depth + 1)

    yield from walk(None, 0)
    yield from ((0, job) for job in left.values())


def _status(job: Job) -> Literal["done", "error", "stopped", "unknown"]:
    if job.status in ("done", "error"):
        return "done" if job.status == "done" else "error"
    return "stopped" if job.has_exited else "unknown"


def _active_phase(run: UmbraRun) -> str | None:
    """The first phase with a live job, else the last: known only if no earlier one may be live."""
    unsettled = {job.phase for job in run.jobs if not job.is_settled}
    return run.phases[-1] if run.phases and unsettled.isdisjoint(run.phases[:-1]) else None


def _between(start: int | None, end: int | None) -> int | None:
    return max(end - start, 0) if start and end else None
