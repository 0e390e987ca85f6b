"""The configuration, logs and cache that a command would use, for the Python API as well."""

import os
import platform
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pisnap.arguments import AnyPath, AnyPaths, as_path, as_paths
from pisnap.assets import asset_folder
from pisnap.errors import FileError, NoLogs
from pisnap.facts.problems import ARCHIVE_GONE
from pisnap.facts.unread import Narrowing, Unread
from pisnap.sources.locations import Locations, distinct
from pisnap.store.cache import clear_cache
from pisnap.store.loading import load
from pisnap.store.reading import Reading
from pisnap.textfiles import read_small
from pisnap.workspace.inputs import Inputs
from pisnap.workspace.machine import CONFIG_NAME, available_cores, cache_folder, usual_config
from pisnap.workspace.places import data_archive, locations_of, remember_archive
from pisnap.workspace.unread import beside_named, own_homes, places_of_unread, unread_agents
from pisnap.zones import zone

if TYPE_CHECKING:
    from pisnap.config import Config
    from pisnap.facts.history import History
    from pisnap.query import Query

# What release 0.2's `init` wrote above `sources`.
_SURVEY_COMMENT = (
    "# The agents whose logs are read. `pisnap doctor` names any others that it finds."
)


class Workspace:
    """What the command line would read if it were run here. Each argument is as its option.

    `config` may also be a `Config`, in place of any file.
    """

    def __init__(
        self,
        config: "AnyPath | Config | None" = None,
        *,
        logs: AnyPaths = (),
        sources: str | Iterable[str] = (),
        no_archive: bool = False,
        no_cache: bool = False,
        jobs: int = 1,
        on_remark: Callable[[str], object] = lambda remark: None,
    ) -> None:
        self._on_remark = on_remark
        path = as_path(config) if isinstance(config, str | os.PathLike) else None
        self._given_config = None if isinstance(config, str | os.PathLike) else config
        self.options = Inputs(
            config=path,
            logs=tuple(as_paths(logs)),
            sources=(sources,) if isinstance(sources, str) else tuple(sources),
            no_archive=no_archive,
            no_cache=no_cache,
            jobs=jobs,
        )

    @classmethod
    def of(cls, options: Inputs, on_remark: Callable[[str], object]) -> Self:
        """The workspace of a command, which has more options."""
        workspace = cls(on_remark=on_remark)
        workspace.options = options
        return workspace

    def load(self) -> "History":
        """Every session. Like a command, this keeps the archives up to date."""
        locations = self.locations()
        history = load(locations, reading=self.reading(locations))
        self.note_kept(locations)
        return history

    def note_kept(self, locations: Locations) -> None:
        """After a load, remember a configured archive, so that its loss will be noticed."""
        if locations.kept_archive and self.config.archive:
            remember_archive(locations.kept_archive)

    def forget(self, session: str) -> str:
        """Take a session out of the cache and of each archive that is kept. Return its id."""
        from pisnap.store.archive.corrections import forget_in

        options, folders, lost = self.options, list(self.options.archives), list[Path]()
        if not options.demo:
            own = self.locations_with(replace(options, archives=()), self.file_config)
            if own.data_archive:  # so that it knows the session's latest subagents
                with suppress(NoLogs):
                    load(replace(own, kept_archive=None), reading=self.reading(own))
            configured = [Path(self.config.archive)] if self.config.archive else []
            folders += filter(Path.is_dir, [*configured, *sorted(data_archive().glob("*"))])
            lost += own.lost_archives
        try:
            id = forget_in([Path(folder) for folder in distinct(folders)], session)
        finally:
            clear_cache(cache_folder())
        if lost:
            raise FileError(f"{lost[0]}: {ARCHIVE_GONE}. Connect it, and forget {id} again")
        return id

    @cached_property
    def config_file(self) -> Path | None:
        if self.options.config or self._given_config:
            return self.options.config
        if self.options.demo:
            return asset_folder("demo") / CONFIG_NAME
        return Path(CONFIG_NAME) if os.path.lexists(CONFIG_NAME) else usual_config()

    @cached_property
    def file_config(self) -> "Config | None":
        if not self.config_file:
            return self._given_config
        from pisnap.config.file import read_config  # slow to import

        return read_config(self.config_file)

    @cached_property
    def config(self) -> "Config":
        from pisnap.config import Config

        return self.file_config or Config()

    def config_for(self, query: "Query") -> "Config":
        """The configuration, with the user's own secret if the query redacts and it has none."""
        if not query.redact or self.config.redact_key:
            return self.config
        from pisnap.workspace.secret import own_secret

        return self.config.model_copy(update={"redact_key": own_secret()})

    @cached_property
    def is_surveyed(self) -> bool:
        """Whether `sources` is what 0.2's `init` found, which nobody need have chosen."""
        if not (self.config_file and self.config.sources):
            return False
        return _SURVEY_COMMENT in read_small(self.config_file).decode()

    def locations(self) -> Locations:
        return self.locations_with(self.options, self.file_config)

    def locations_with(
        self, options: Inputs, config: "Config | None", *, keeps_all: bool = False
    ) -> Locations:
        resolve = partial(locations_of, config=config, is_surveyed=self.is_surveyed)
        found = resolve(options, keeps_all=keeps_all, tell=self._on_remark)
        if not (config and (config.subscriptions or config.accounts)):
            return found
        # A fee or a provider's bill is shared with the logs that are not read.
        left_out = beside_named(options, found, config) if options.names_logs else []
        if options.sources or (config.sources and not options.names_logs):
            every = replace(options, sources=("all",))
            cause: Narrowing = "option" if options.sources else "setting"
            left_out += (Unread(cause, name) for name in unread_agents(found, resolve(every)))
        find = partial(places_of_unread, options, config)
        return replace(found, left_out=left_out, find_left_out=find, unrestored=own_homes(found))

    def reading(
        self, locations: Locations | None = None, today: Callable[[], date] | None = None
    ) -> Reading:
        """How to read these locations, or else the workspace's own."""
        options, locations = self.options, locations or self.locations()
        reading = Reading(
            cache=None if options.no_cache or options.demo else cache_folder(),
            jobs=options.jobs or available_cores(),
        )
        if locations.kept_archive or locations.data_archive:
            day = today() if today else datetime.now(zone(self.config.timezone)).date()
            whose = self.config.person_of
            reading = replace(reading, person_of=whose, machine=platform.node(), today=day)
        if not options.demo and (named := os.environ.get("KANKAKU_INTERACTIVE_TOOLS")):
            reading = replace(reading, interactive_tools=sorted(named.replace(",", " ").split()))
        return reading
