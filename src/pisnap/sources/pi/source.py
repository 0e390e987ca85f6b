"""Pi as a source."""

import os
from pathlib import Path

from pisnap.extensions.integrations.reader import read_extension_logs
from pisnap.facts.history import History, LogFile
from pisnap.sources.base import Fetch, Read, Source
from pisnap.sources.locations import Locations
from pisnap.sources.pi.catalogue import PiCatalogue, add_surroundings
from pisnap.sources.pi.parser import read_log
from pisnap.sources.pi.search import PI, Search, link, session_folders


def _collect(locations: Locations, fetch: Fetch, history: History, named: Path | None) -> Read:
    search = Search(locations)
    if named:
        add_surroundings(search.discovery, named)
    found = search.discovery.files
    logs = fetch(found)
    search.add_project_sessions(log.header.cwd for log in logs if log.header)
    logs += fetch(found[len(logs) :])
    search.add_delegated(log.header.cwd for log in logs if log.header)
    logs += fetch(found[len(logs) :])
    read = list(zip(found, logs, strict=True))
    search.annotate(read)
    history.problems += search.discovery.problems
    history.ignored += search.discovery.ignored
    history.umbra_runs += search.umbra_runs
    history.saved_runs += search.saved_runs
    for agent_dir in {os.path.realpath(one): one for one in locations.agent_dirs}.values():
        read_extension_logs(os.path.abspath(agent_dir), history.observations, history.problems)
    return read


def _link(files: list[LogFile], history: History) -> None:
    history.problems += link(files, history)


SOURCE = Source(PI, read_log, _collect, _link, PiCatalogue, session_folders)
