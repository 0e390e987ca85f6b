"""umbra's runs in a report, which calls their jobs branches, as umbra does."""

from pisnap.extensions.umbra.rules import active_phase, listed, spend_by_job, status_of
from pisnap.facts.extensions import UmbraRun
from pisnap.facts.instants import elapsed_ms
from pisnap.facts.tally import Tally
from pisnap.report.basis import Basis
from pisnap.report.dto.teams import Run, RunBranch
from pisnap.report.figures import usage_if_any

_TIMEOUT_EXIT_CODE = 124


def runs(basis: Basis) -> tuple[Run, ...]:
    spent = spend_by_job(basis.selection.spend if basis.umbra_runs else ())
    return tuple(_run(basis, run, spent.get(run.identity[1:], {})) for run in basis.umbra_runs)


def _run(basis: Basis, run: UmbraRun, spent: dict[str, list[Tally]]) -> Run:
    names = basis.names
    branches = tuple(
        RunBranch(
            label=f"{names.of('phase', job.phase)}:{names.of('branch', job.name)}",
            depth=depth,
            timed_out=job.exit_code == _TIMEOUT_EXIT_CODE,
            settled=job.is_settled,
            status=status_of(job),
            report=job.report,
            exit_code=job.exit_code,
            model=names.optional("model", job.model),
            offset_ms=elapsed_ms(run.started, job.started),
            elapsed_ms=elapsed_ms(job.started, job.updated),
            tokens=job.context_tokens,
            usage=usage_if_any(spent.get(job.stem, ())),
        )
        for depth, job in listed(run.jobs)
    )
    return Run(
        name=names.of("run", run.name),
        project=names.project(run.project),
        started_at=basis.local(run.started) if run.started else None,
        phases=tuple(names.of("phase", phase) for phase in run.phases),
        active_phase=names.optional("phase", active_phase(run)),
        total=len(branches),
        settled=sum(job.settled for job in branches),
        tokens=sum(job.tokens or 0 for job in branches),
        elapsed_ms=elapsed_ms(run.started, max((job.updated or 0 for job in run.jobs), default=0)),
        usage=usage_if_any(tally for tallies in spent.values() for tally in tallies),
        branches=branches,
    )
