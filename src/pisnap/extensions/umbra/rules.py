"""Which of umbra's runs a filter keeps, what their jobs spent, and how they stand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec.structs import replace

from pisnap.facts.extensions import UmbraJob, UmbraRun
from pisnap.facts.tally import Tally
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.spend import Spend

_DEEPEST = 8


def runs_in(ledger: Ledger, filter: Filter) -> list[UmbraRun]:
    """A filter's runs, each under the project that its folder counts as."""
    period = filter.period
    return [
        replace(run, project=ledger.client_rules.project_of(run.project))
        for run in ledger.extension_facts.umbra_runs
        if ledger.keeps_folder(filter, run.project)
        and (period.holds(run.started) if run.started else not (period.first or period.last))
    ]


def projects_before(ledger: Ledger, end: int) -> set[str]:
    """The projects in which a run began before some time."""
    begun = (run for run in ledger.extension_facts.umbra_runs if (run.started or 0) < end)
    return {ledger.client_rules.project_of(run.project) for run in begun}


def spend_by_job(spends: Iterable[Spend]) -> dict[tuple[str, str], dict[str, list[Tally]]]:
    """By a run's project and the name of its folder, and then by the job's stem."""
    spent: dict[tuple[str, str], dict[str, list[Tally]]] = {}
    for spend in spends:
        if job := spend.stretch.file.log.umbra_job:
            of_run = spent.setdefault((spend.stretch.attribution.project, job[0]), {})
            of_run.setdefault(job[1], []).append(spend.tally)
    return spent


def listed(jobs: list[UmbraJob]) -> Iterator[tuple[int, UmbraJob]]:
    """Jobs as umbra lists them: by launch order, children under their parent, and cycles last."""
    left: dict[str, UmbraJob] = {}
    for job in sorted(jobs, key=lambda job: job.index):
        left.setdefault(job.stem, job)
    children: defaultdict[str | None, list[UmbraJob]] = defaultdict(list)
    for job in left.values():
        children[job.parent if job.parent in left else None].append(job)

    def walk(parent: str | None, depth: int) -> Iterator[tuple[int, UmbraJob]]:
        for child in children.get(parent, ()) if depth <= _DEEPEST else ():
            yield depth, left.pop(child.stem)
            yield from walk(child.stem, depth + 1)

    yield from walk(None, 0)
    yield from ((0, job) for job in left.values())


def status_of(job: UmbraJob) -> Literal["done", "error", "stopped", "unknown"]:
    if job.status in ("done", "error"):
        return "done" if job.status == "done" else "error"
    return "stopped" if job.has_exited else "unknown"


def active_phase(run: UmbraRun) -> str | None:
    """The first phase with a live job, else the last: known only if no earlier one may be live."""
    unsettled = {job.phase for job in run.jobs if not job.is_settled}
    return run.phases[-1] if run.phases and unsettled.isdisjoint(run.phases[:-1]) else None
