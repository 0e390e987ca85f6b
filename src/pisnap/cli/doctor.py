"""`pisnap doctor`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.hooks import install_hints
from pisnap.cli.output import say
from pisnap.sources import registry

if TYPE_CHECKING:
    from pisnap import History
    from pisnap.cli.job import Job


@click.command(short_help="Show what pisnap finds, and what it skips.")
@options.sources
@options.strict
@options.running
def doctor(**shared: Any) -> None:
    """Show where pisnap looks, what it finds, and each file or line that it skips."""
    from pisnap.cli.job import Job
    from pisnap.ledger.inventory import Inventory
    from pisnap.report.advice import last_seen
    from pisnap.workspace.places import left_out

    job = Job(options.GivenOptions(**shared))
    _section("Looking in", _places(job))
    if not (job.options.names_logs or job.options.sources):
        _section(
            "Not read, as `sources` in pisnap.toml leaves them out", left_out(job.config.sources)
        )
    _section("Archive", _archive(job))
    _section("Configuration", _configuration(job))
    _section("Cache", [str(job.reading.cache or "off")])
    history = job.read()
    _section("Not archived", history.unarchived)
    _section("Found", _findings(history))
    _section("Last seen", last_seen(Inventory(history, job.config), job.config))
    _section("Prices", _prices(job, history))
    _section("Left aside, as they hold no sessions", history.ignored)
    _section("Problems", [found.describe() for found in pisnap.problems(history)] or ["none"])
    _section("Settings that match nothing", pisnap.mistakes(history, job.query, job.config))
    job.enforce_strict(history)


def _section(title: str, lines: Iterable[str]) -> None:
    if lines := [f"  {line}" for line in lines]:
        say(title, *lines)


def _places(job: "Job") -> Iterable[str]:
    def place(path: Path, what: str) -> str:
        return f"{path} ({what}{'' if path.exists() else '; not there'})"

    locations = job.locations
    yield from (place(folder, "agent directory") for folder in locations.agent_dirs)
    yield from (place(folder, "sessions") for folder in locations.session_dirs)
    if locations.discover:
        yield from (
            place(folder, "this project's sessions") for folder in locations.nearby_sessions()
        )
    for name, homes in locations.homes.items():
        yield from (place(folder, f"{registry.TITLES[name]} home") for folder in homes)
    yield from (
        place(path, "logs") for path in locations.loose if path not in locations.session_dirs
    )
    archives = *locations.archives, *filter(None, [locations.kept_archive])
    yield from (place(folder, "archive") for folder in archives)
    yield from (place(folder, "project") for folder in locations.project_dirs)
    yield from (place(file, "work log") for file in locations.worklogs)
    if locations.discover:
        yield f"each session's working directory (work logs in {locations.kankaku_dir})"


def _archive(job: "Job") -> Iterable[str]:
    from pisnap.cli.job import HOW_TO_KEEP_NOTHING

    locations = job.locations
    if locations.data_archive:
        yield f"the facts are kept in {locations.data_archive}"
        yield HOW_TO_KEEP_NOTHING
        yield from install_hints(locations)
    elif job.options.names_logs:
        yield "nothing is kept of logs that an option names"
    else:
        yield "off"
        sources = map(registry.source, locations.sources())
        yield from (
            source.warning for source in sources if source.warning and source.has_logs(locations)
        )


def _configuration(job: "Job") -> Iterable[str]:
    config = job.config
    yield str(job.config_file or "no pisnap.toml here or in your config folder; defaults apply")
    yield f"time zone {config.timezone}, theme {config.theme}"
    yield f"clients: {', '.join(config.clients) or 'none'}"


def _prices(job: "Job", history: "History") -> Iterable[str]:
    from pisnap.report.price_list import price_check
    from pisnap.report.resolve import open_ledger

    return price_check(open_ledger(history, job.query, job.config), job.query, job.today())


def _findings(history: "History") -> Iterable[str]:
    from collections import Counter

    from pisnap.formats import plural
    from pisnap.ledger.ownership import settle_ownership

    files = history.files
    sessions = {(file.header.id, file.folder) for file in files if not file.launcher}
    kinds = Counter(
        f"in format {file.header.version}" if file.header.version else f"of {file.producer.title}"
        for file in files
    )
    megabytes = sum(file.log.size for file in files) / 1e6
    projects = len({folder for _, folder in sessions})
    yield f"{plural(len(sessions), 'session')} in {plural(projects, 'project')}"
    formats = "".join(f", {count:,} {kind}" for kind, count in sorted(kinds.items()))
    yield f"{plural(len(files), 'session log')} ({megabytes:,.1f} MB){formats}"
    yield plural(sum(file.is_run for file in files), "subagent log")
    with_copies = {holding.file for holding in settle_ownership(files) if holding.is_copy}
    yield f"{plural(len(with_copies), 'log')} with copied history"
    for worklog in history.worklogs:
        yield f"{worklog.path} ({plural(len(worklog.records), 'work record')})"
    for run in history.umbra_runs:
        yield f"{run.folder} ({plural(len(run.jobs), 'job')})"
    yield from (
        f"{board.path or board.key} ({plural(len(board.cards), 'card')})"
        for board in history.boards
    )
