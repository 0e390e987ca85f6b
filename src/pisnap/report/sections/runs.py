"""umbra's runs."""

import os
from collections.abc import Iterator
from typing import Literal

from pisnap.records.tally import Tally
from pisnap.records.umbra import Branch, UmbraRun
from pisnap.report.basis import Basis
from pisnap.report.dto.teams import Run, RunBranch
from pisnap.report.figures import grouped, usage_if_any

_TIMEOUT_EXIT_CODE = 124
_DEEPEST = 8


def runs(basis: Basis) -> tuple[Run, ...]:
    if not basis.runs:
        return ()
    # A branch's files lie in <run>/sessions/<stem>/.
    spent: dict[tuple[str, str], dict[str, list[Tally]]] = {}
    for session in basis.selection.sessions:
        for excerpt in session.excerpts:
            folder, _, below = excerpt.file.path.rpartition(f"{os.sep}sessions{os.sep}")
            if excerpt.spend:
                of_run = spent.setdefault((session.session.project, os.path.basename(folder)), {})
                of_run.setdefault(below.split(os.sep)[0], []).append(excerpt.tally)
    return tuple(
        _run(basis, run, spent.get((run.project, os.path.basename(run.folder)), {}))
        for run in basis.runs
    )


def _run(basis: Basis, run: UmbraRun, spent: dict[str, list[Tally]]) -> Run:
    names = basis.names
    branches = tuple(
        RunBranch(
            label=f"{names.of('phase', branch.phase)}:{names.of('branch', branch.name)}",
            depth=depth,
            timed_out=branch.exit_code == _TIMEOUT_EXIT_CODE,
            settled=branch.is_settled,
            status=_status(branch),
            report=branch.report,
            exit_code=branch.exit_code,
            model=names.optional("model", branch.model),
            offset_ms=_between(run.started, branch.started),
            elapsed_ms=_between(branch.started, branch.updated),
            tokens=branch.context_tokens,
            usage=usage_if_any(spent.get(branch.stem, ())),
        )
        for depth, branch in _in_order(run.branches)
    )
    return Run(
        name=names.of("run", run.name),
        project=names.project(run.project),
        started_at=basis.local(run.started) if run.started else None,
        phases=tuple(names.of("phase", phase) for phase in run.phases),
        active_phase=names.optional("phase", _active_phase(run)),
        total=len(branches),
        settled=sum(branch.settled for branch in branches),
        tokens=sum(branch.tokens or 0 for branch in branches),
        elapsed_ms=_between(
            run.started, max((one.updated or 0 for one in run.branches), default=0)
        ),
        usage=usage_if_any(tally for tallies in spent.values() for tally in tallies),
        branches=branches,
    )


def _in_order(branches: list[Branch]) -> Iterator[tuple[int, Branch]]:
    """As umbra lists them: by launch order, children under their parent, and cycles last."""
    left: dict[str, Branch] = {}
    for branch in sorted(branches, key=lambda branch: branch.index):
        left.setdefault(branch.stem, branch)
    children = grouped(left.values(), lambda one: one.parent if one.parent in left else None)

    def walk(parent: str | None, depth: int) -> Iterator[tuple[int, Branch]]:
        for child in children.get(parent, ()) if depth <= _DEEPEST else ():
            yield depth, left.pop(child.stem)
            yield from walk(child.stem, depth + 1)

    yield from walk(None, 0)
    yield from ((0, branch) for branch in left.values())


def _status(branch: Branch) -> Literal["done", "error", "stopped", "unknown"]:
    if branch.status in ("done", "error"):
        return "done" if branch.status == "done" else "error"
    return "stopped" if branch.has_exited else "unknown"


def _active_phase(run: UmbraRun) -> str | None:
    """The first with a live branch, else the last: known only if no earlier one may be live."""
    unsettled = {branch.phase for branch in run.branches if not branch.is_settled}
    return run.phases[-1] if run.phases and unsettled.isdisjoint(run.phases[:-1]) else None


def _between(start: int | None, end: int | None) -> int | None:
    return max(end - start, 0) if start and end else None
