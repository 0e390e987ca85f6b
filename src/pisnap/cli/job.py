"""One run's options, resolved against the environment into what the Python API takes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pisnap
from pisnap.atomic import write_whole
from pisnap.cli.monitor import Monitor
from pisnap.cli.options import GivenOptions
from pisnap.cli.output import check_output, tell
from pisnap.cli.queries import check_options, id_or_path, is_word, query_of, zone_name
from pisnap.errors import FileError, PisnapError
from pisnap.facts.history import Scope
from pisnap.facts.problems import NOT_DAMAGE
from pisnap.query import Target
from pisnap.sources.locations import Locations
from pisnap.sources.registry import PI
from pisnap.store.reading import Reading
from pisnap.store.results import ResultCache
from pisnap.workspace.core import Workspace
from pisnap.workspace.machine import local_zone
from pisnap.workspace.places import data_archive, left_out, usual_locations
from pisnap.zones import zone

if TYPE_CHECKING:
    from pisnap.report.basis import Basis

_MOST_PROBLEMS_SHOWN = 20
ARCHIVE_NOTICE = "README.txt"  # in the data folder's archive, once the user has been told of it
HOW_TO_KEEP_NOTHING = "to keep nothing, use --no-archive or put archive = false in pisnap.toml"


class Job:
    """Making one checks the options; logs are read only by `load`."""

    def __init__(
        self, options: GivenOptions, target: Target = "global", session: str | None = None
    ):
        check_options(options, target, session)
        self.options = options
        self.session = session
        self.workspace = Workspace.of(options, tell)
        self.query = query_of(options, target, self.today)

    @cached_property
    def locations(self) -> Locations:
        return self.workspace.locations()

    def today(self) -> date:
        """In the report's zone."""
        configured = self.workspace.file_config.timezone if self.workspace.file_config else "UTC"
        return datetime.now(zone(zone_name(self.options.timezone) or configured)).date()

    @property
    def has_zone(self) -> bool:
        """Whether a time zone was given or configured."""
        return bool(self.options.timezone) or "timezone" in self.config.model_fields_set

    @property
    def config_file(self) -> Path | None:
        return self.workspace.config_file

    @cached_property
    def config(self) -> "pisnap.Config":
        return self.workspace.config_for(self.query)

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor(debug=self.options.debug)

    @cached_property
    def reading(self) -> Reading:
        reading = self.workspace.reading(self.locations, self.today)
        return replace(reading, on_progress=self.monitor.on_progress)

    def check_output(self, path: Path | None, extension: str) -> None:
        check_output(path, extension, self.locations, usual_locations())

    def read(self) -> "pisnap.History":
        """Everything, with nothing said about its problems."""
        with self._reading():
            return pisnap.load(self.locations, reading=self.reading)

    def load(self) -> "pisnap.History":
        """What the target needs."""
        self._point_out_unread()
        self._point_out_other_today()
        if self.session is not None:
            return self.load_session(id_or_path(self.session), "tree")
        if self.query.target != "current":
            return self.vetted(self.read())
        scope, is_demo = self.options.scope or "active", self.options.demo
        reads_pi = not is_demo and PI in self.locations.sources()
        if reads_pi and (running := os.environ.get("PI_SESSION_FILE")):
            return self.load_session(Path(running), scope)
        with self._reading():
            cwd = None if is_demo else Path.cwd()
            history = pisnap.load_current(
                self.locations, cwd, scope=scope, until=self._until, reading=self.reading
            )
        return self.vetted(history)

    def load_session(self, session: str | Path, scope: Scope) -> "pisnap.History":
        with self._reading():
            history = pisnap.load_session(
                self.locations, session, scope=scope, until=self._until, reading=self.reading
            )
        return self.vetted(history)

    def _results(self, history: "pisnap.History") -> ResultCache | None:
        """The cache of sums. There is none for one session, or while a forgotten one is read."""
        is_kept = not (history.focus or history.has_forgotten)
        return ResultCache(self.reading.cache) if self.reading.cache and is_kept else None

    def project(self, history: "pisnap.History") -> "pisnap.Report":
        from pisnap.report.build import build_report
        from pisnap.report.resolve import open_ledger

        with self.monitor.stage("making the report"):
            ledger = open_ledger(history, self.query, self.config)
            return build_report(ledger, self.query, results=self._results(history))

    def resolve(self, history: "pisnap.History", query: "pisnap.Query") -> "Basis":
        from pisnap.report.resolve import open_ledger, resolve

        return resolve(
            open_ledger(history, query, self.config), query, results=self._results(history)
        )

    def report(self, history: "pisnap.History") -> "pisnap.Report":
        """Make the report. If it is empty, name on stderr each filter that matches nothing."""
        report = self.project(history)
        if self.query.is_filtered and not (report.activity.sessions or history.focus):
            self.tell_mistakes(history)
        return report

    def tell_mistakes(self, history: "pisnap.History") -> None:
        for remark in pisnap.mistakes(history, self.query, self.config):
            tell(remark)

    def enforce_strict(self, history: "pisnap.History") -> None:
        is_damaged = any(found.problem.code not in NOT_DAMAGE for found in pisnap.problems(history))
        if self.options.strict and is_damaged:
            raise PisnapError("--strict: the logs are damaged, so nothing was written")

    def _point_out_unread(self) -> None:
        is_narrowed = self.options.names_logs or self.options.sources
        if (
            self.workspace.is_surveyed
            and not is_narrowed
            and (titles := list(left_out(self.config.sources)))
        ):
            tell(
                f"not read: the logs of {' and '.join(titles)}. To read every agent, delete the "
                f"`sources` line that `pisnap init` wrote in {self.config_file}; to leave them out "
                "without this remark, delete the comment above it"
            )

    def _announce_archive(self, history: "pisnap.History") -> None:
        """Say where the facts are, the first time that any are kept."""
        folder = data_archive()
        is_kept = any(os.path.isdir(home.archive) for home in history.kept_homes)
        if is_kept and not (history.unarchived or os.path.exists(folder / ARCHIVE_NOTICE)):
            notice = (
                f"the facts of your logs (no prompt or output) are kept in {folder}, "
                f"so that they outlive the logs; {HOW_TO_KEEP_NOTHING}"
            )
            tell(notice)
            with suppress(FileError):
                text = os.fsencode(f"pisnap: {notice}\n")
                write_whole(folder / ARCHIVE_NOTICE, [text], is_private=True)

    def _point_out_other_today(self) -> None:
        options = self.options
        is_relative = options.today or any(map(is_word, (options.first, options.last)))
        if is_relative and not self.has_zone:
            here = datetime.now(zone(local_zone())).date()
            if here != self.today():
                tell(f"days are in UTC, where today is {self.today()}; --tz local makes it {here}")

    @property
    def _until(self) -> datetime | None:
        return self.query.until(self.config.timezone) if self.query.last else None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        options = self.options
        # A mistake in the configuration should not wait for a long read.
        if self.config_file or options.client or options.redact:
            config = self.config
            if options.for_client:
                config.client(options.for_client)
        homes = (folder for _, folder in options.homes)
        for folder in (*options.agent_dirs, *options.session_dirs, *options.project_dirs, *homes):
            if not folder.is_dir():
                raise FileError(f"no such folder: {folder} (to see sample logs, try --demo)")
        for file in options.worklogs:
            if not file.is_file():
                raise FileError(f"no such work log: {file}")
        with self.monitor.stage("loading the logs"):
            yield
        self.workspace.note_kept(self.locations)

    def vetted(self, history: "pisnap.History") -> "pisnap.History":
        """Locate all damage on stderr, also outside the range: a torn line may hide its date."""
        self._announce_archive(history)
        for failure in history.unarchived[:1]:
            tell(f"not archived: {failure}")
        problems = pisnap.problems(history)
        for problem in problems[:_MOST_PROBLEMS_SHOWN]:
            tell(problem.describe())
        if (more := len(problems) - _MOST_PROBLEMS_SHOWN) > 0:
            tell(f"and {more:,} more; `pisnap doctor` lists them all")
        self.enforce_strict(history)
        return history
