"""`pisnap init`."""

import os
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pisnap.cli import options
from pisnap.cli.hooks import install_hints
from pisnap.cli.output import say, tell, write_output
from pisnap.errors import FileError, UsageError
from pisnap.workspace.machine import CONFIG_NAME, local_zone, remember_config

if TYPE_CHECKING:
    from pisnap import History
    from pisnap.cli.job import Job
    from pisnap.config.starter import ProposedPlan, Survey

_PLAN_NAMES = {"anthropic": "Claude", "openai": "ChatGPT", "openai-codex": "ChatGPT"}


@click.command(short_help="Write a pisnap.toml with your clients and plans.")
@options.logs
def init(**shared: Any) -> None:
    """Write a pisnap.toml with the clients and the plans that your logs show.

    Type in your name, the rates and the fees. From then on, pisnap finds the file from any folder.
    An existing file is never overwritten.
    """
    from pisnap.cli.job import Job
    from pisnap.config import Config
    from pisnap.config.starter import starter_config
    from pisnap.facts.history import History

    path = Path(CONFIG_NAME)
    if os.path.lexists(path):
        raise UsageError(f"{path} already exists; edit it, or move it away first")
    job = Job(given := options.GivenOptions(**shared))
    homes = (folder for _, folder in given.homes)
    named = *given.logs, *given.agent_dirs, *given.session_dirs, *homes, *given.archives
    logs = list(map(_from_here, named))
    if not given.names_logs and any(folder.is_dir() for folder in Path().glob("logs/*")):
        logs = ["./logs/*"]
    # Read as the new file will. Of another that applies here, only a wish to keep nothing holds.
    archive = False if job.config.archive is False else None
    job.locations = job.workspace.locations_with(given, Config(logs=tuple(logs), archive=archive))
    job.check_output(path, ".toml")
    try:
        history = job.load()
    except FileError as nothing_found:
        if given.names_logs:
            raise
        tell(*str(nothing_found).split("\n"))
        history = History()
    survey = _survey(job, history, logs)
    write_output(path, [starter_config(survey).encode()])
    say(*_next_steps(job, path.absolute(), survey))


def _survey(job: "Job", history: "History", logs: list[str]) -> "Survey":
    from pisnap.config.grouping import is_too_wide, proposed_clients
    from pisnap.config.starter import Survey
    from pisnap.facts.paths import normal_path

    projects, mains = _projects(history)
    home = normal_path(os.path.realpath(Path.home()))
    mains = {folder: main for folder, main in mains.items() if not is_too_wide(main, home)}
    proposal = proposed_clients(projects, mains, home)
    sources = () if "all" in job.options.sources else job.options.sources
    return Survey(local_zone(), logs, sources, _people(history), proposal, mains, *_plans(history))


def _next_steps(job: "Job", path: Path, survey: "Survey") -> Iterator[str]:
    from pisnap.config.starter import client_keys

    keys = client_keys(survey.proposal)
    yield f"Wrote {path}."
    if not job.options.demo and (usual := remember_config(path)) != path:
        yield f"It applies in this folder. Elsewhere, {usual or 'no file'} does."
    yield f"  Clients: {', '.join(keys) or 'none found; add them by hand'}"
    if survey.plans:
        yield f"  Plans: {', '.join(plan.name for plan in survey.plans)}"
    if survey.people:
        yield f"  People: {', '.join(survey.people)}"
    if survey.possible_plans:
        yield "  Some logs do not show who paid: choose a subscription or `bill_estimates` there."
    if keys:
        fees = " and each plan's fee" if survey.plans else ""
        yield ""
        yield f"Type in your name{',' if fees else ' and'} each client's rate{fees}. Then:"
        month = "--month last --output"
        yield f"  pisnap snapshot statement --client {keys[0]} {month} {keys[0]}.html"
        yield f"  pisnap close {month} books"
    if hints := list(install_hints(job.locations)):
        yield from ("", *hints)


def _plans(history: "History") -> tuple[list["ProposedPlan"], list["ProposedPlan"]]:
    """The plans that the logs show, and those that may have paid where the logs do not say."""
    from pisnap.billing.payers import uncovered
    from pisnap.config import Config
    from pisnap.config.starter import ProposedPlan
    from pisnap.ledger.selection import select
    from pisnap.query import Query
    from pisnap.report.resolve import filter_of, open_ledger

    config, query = Config(), Query()
    spend = select(open_ledger(history, query, config), filter_of(query, config)).spend
    shown, unknown, metered = (
        {channel[:2] for channel in uncovered(spend, config, way)}
        for way in ("plan", "unknown", "metered")
    )
    # A cost of zero for a model that has a list price is how OpenCode logs a plan's login.
    free = uncovered(spend, config, "zero")
    unknown |= {channel[:2] for channel, tally in free.items() if tally.from_table} - metered

    def plans(channels: set[tuple[str, str]]) -> list[ProposedPlan]:
        """One fee pays for a plan, whichever agents use it."""
        sources: dict[str, list[str]] = {}
        for source, provider in sorted(channels):
            is_shared = (source, provider) == ("codex", "openai") and any(
                other == "openai-codex" for _, other in channels
            )
            sources.setdefault("openai-codex" if is_shared else provider, []).append(source)
        return [
            ProposedPlan(f"{_PLAN_NAMES.get(provider, provider)} plan", [provider], agents)
            for provider, agents in sources.items()
        ]

    return plans(shown), plans(unknown - shown)


def _projects(history: "History") -> tuple[set[str], dict[str, str]]:
    """The projects in the logs, and the main folder of each that is in a git repository."""
    from pisnap.config import Config
    from pisnap.ledger.client_rules import ClientRules
    from pisnap.ledger.worktrees import Worktrees

    folders = {file.folder for file in history.files if not file.launcher}
    folders.update(folder for file in history.files for folder in file.log.folders.values())
    folders.update(record.project for log in history.worklogs for record in log.records)
    project_of, trees = ClientRules(Config(), history).project_of, Worktrees(history)
    projects, mains = set(), {}
    for folder, id in (visit for visit in history.visits() if visit[0] in folders):
        project = project_of(folder, id)
        if tops := trees.around(folder, id):
            # A worktree's subfolder is listed, so that it is no project of its own.
            project = project if folder == tops[0] else folder
            mains[project] = project_of(tops[1])
        projects.add(project)
    return projects, mains


def _people(history: "History") -> dict[str, list[str]]:
    """A person for each home, if the logs come from several. An archive's names know better."""
    from pisnap.ledger.user_homes import proposed_names, user_homes

    homes = set(user_homes(history, lambda file: history.owners.get(file.path, "")).values())
    if not any(home.may_differ(other) for home, other in combinations(homes, 2)):
        return {}
    names = proposed_names(homes, set(history.owners.values()))
    return {name: list(map(_from_here, folders)) for name, folders in names.items()}


def _from_here(folder: str | Path) -> str:
    if str(folder).startswith("~"):
        return str(folder)
    path = Path(os.path.abspath(folder))
    is_below = path.is_relative_to(Path.cwd())
    return f"./{path.relative_to(Path.cwd()).as_posix()}" if is_below else path.as_posix()
