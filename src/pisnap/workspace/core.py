"""The configuration, logs and cache that a command would use, for the Python API as well."""

import os
import platform
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pisnap.assets import asset_folder
from pisnap.facts.paths import AnyPath, as_path, as_paths
from pisnap.sources.locations import Locations
from pisnap.store.loading import load
from pisnap.store.reading import Reading
from pisnap.textfiles import read_small
from pisnap.workspace.inputs import Inputs
from pisnap.workspace.machine import CONFIG_NAME, available_cores, cache_folder, usual_config
from pisnap.workspace.places import locations_of
from pisnap.zones import zone

if TYPE_CHECKING:
    from pisnap.config import Config
    from pisnap.facts.history import History
    from pisnap.query import Query

_SURVEY_COMMENT = (
    "# The agents whose logs are read. `pisnap doctor` names any others that it finds."
)


class Workspace:
    """What the command line would read if it were run here. Each argument is as its option."""

    def __init__(
        self,
        config: AnyPath | None = None,
        *,
        logs: AnyPath | Iterable[AnyPath] = (),
        sources: str | Iterable[str] = (),
        no_archive: bool = False,
        no_cache: bool = False,
        jobs: int = 1,
        on_remark: Callable[[str], object] = lambda remark: None,
    ) -> None:
        self._on_remark = on_remark
        self.options = Inputs(
            config=None if config is None else as_path(config),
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
        return load(locations, reading=self.reading(locations))

    @cached_property
    def config_file(self) -> Path | None:
        if self.options.config:
            return self.options.config
        if self.options.demo:
            return asset_folder("demo") / CONFIG_NAME
        return Path(CONFIG_NAME) if os.path.lexists(CONFIG_NAME) else usual_config()

    @cached_property
    def file_config(self) -> "Config | None":
        if not self.config_file:
            return None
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
        return locations_of(
            options, config, keeps_all=keeps_all, is_surveyed=self.is_surveyed, tell=self._on_remark
        )

    def reading(self, locations: Locations, today: Callable[[], date] | None = None) -> Reading:
        options = self.options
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
