"""OpenCode as a source. A unit is a session, in a database or in the older JSON files."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from pisnap.facts.history import LogFile, Origin, Producer
from pisnap.facts.log import Log
from pisnap.facts.problems import Code, Located, Problem, unreadable
from pisnap.sources.base import Search, Source
from pisnap.sources.database import read_database
from pisnap.sources.discovery import Unit, list_folder
from pisnap.sources.locations import Locations
from pisnap.sources.opencode import json_store, tables
from pisnap.sources.opencode.parser import parse
from pisnap.sources.opencode.running_totals import find_unlogged
from pisnap.sources.registry import TITLES

_OWN_FILES = ("auth.json", "snapshot", "storage")


class OpenCodeSource(Source):
    producer = Producer(
        "opencode", TITLES["opencode"], has_one_clock=True, has_exact_copies=True, logs_costs=True
    )
    signs = ("opencode*.db", "storage/message/ses_*")

    def usual_homes(self, environ: Mapping[str, str], home: Path) -> list[Path]:
        """The data folder and, as a home by itself, a database that would not be found in it."""
        shared = environ.get("XDG_DATA_HOME", "").strip() or home / ".local" / "share"
        data = Path(os.path.expanduser(shared), "opencode")
        named = data / os.path.expanduser(environ.get("OPENCODE_DB", "").strip() or "opencode.db")
        return [data] if named.parent == data and _is_database(named.name) else [data, named]

    def folders(self, locations: Locations) -> list[Path]:
        return self.homes(locations)

    def has_logs(self, locations: Locations) -> bool:
        return any(home.is_file() or Source.is_home(self, home) for home in self.homes(locations))

    def is_home(self, folder: Path) -> bool:
        """Whether it is OpenCode's own folder, and not one that a database was copied to."""
        is_own = folder.name == "opencode" or any(
            os.path.exists(folder / name) for name in _OWN_FILES
        )
        return is_own and super().is_home(folder)

    def is_log(self, name: str) -> bool:
        name = os.path.basename(name)
        return _is_database(name) or json_store.is_session_name(name)

    def recognises(self, path: str) -> bool:
        if json_store.storage_of(os.path.abspath(path)) or _is_database(os.path.basename(path)):
            return True
        with suppress(OSError):
            return read_database(path, tables.is_opencodes)
        return False

    def find(self, search: Search) -> None:
        # A home also holds git snapshots and worktrees, which are not to be walked through.
        for home in map(Path, map(os.path.abspath, self.homes(search.locations))):
            if os.path.isfile(home):
                search.add_path(home)
            for entry in list_folder(home, search.problems):
                if _is_database(entry.name):
                    search.add_file(entry.path, f"/{entry.name}")
            json_store.add_sessions(search, home / "storage")
        search.add_loose()
        if search.named:
            search.add_path(search.named)

    def units_in(self, file: Unit, problems: list[Located]) -> list[Unit]:
        if storage := json_store.storage_of(file.path):
            return [json_store.whole_unit(file, storage)]
        if json_store.is_session_name(os.path.basename(file.path)):
            return []  # a session's diff or its to-do list
        try:
            sessions = read_database(file.path, tables.list_sessions)
        except OSError as error:
            problems.append(Located(file.path, unreadable(error)))
            return []
        if sessions is None:
            code = Code.FOREIGN_FILE if file.size else Code.EMPTY_FILE
            problems.append(Located(file.path, Problem(code)))
        return [file.with_part(*session) for session in sessions or ()]

    def read(self, unit: Unit, interactive_tools: Collection[str]) -> Log:
        if not unit.part and (storage := json_store.storage_of(unit.path)):
            return parse(json_store.read_session(unit.path, storage))
        return parse(read_database(unit.file, partial(tables.read_session, id=unit.part)))

    def link_further(self, files: list[LogFile]) -> None:
        _link_forks(files)
        find_unlogged(files)


def _is_database(name: str) -> bool:
    return "opencode" in name and name.endswith(".db") and not name.startswith("._")


def _link_forks(files: Sequence[LogFile]) -> None:
    """Link each fork of version 1, which names no parent, to the eldest log with all it copied."""
    by_first_step: defaultdict[int, list[LogFile]] = defaultdict(list)
    for file in (file for file in files if file.log.steps.rows):
        log, header = file.log, file.header
        elders = by_first_step[log.steps.key[0]]
        if not file.origin and (copied := log.between(range(log.steps.rows), 0, header.born)):
            last = log.steps.key[copied[-1]]
            for elder in elders:
                if elder.header.born < header.born and last in elder.log.steps.key:
                    file.parent, file.origin = elder, Origin(elder.header.id)
                    break
        elders.append(file)


SOURCE = OpenCodeSource()
