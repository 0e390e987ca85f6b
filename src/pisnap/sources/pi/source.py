"""Pi as a source."""

import os

from pisnap.facts.history import History
from pisnap.sources.base import Fetch, Source, log_files, problems_in
from pisnap.sources.locations import Locations
from pisnap.sources.pi.catalogue import PiCatalogue
from pisnap.sources.pi.extension_logs import read_extension_logs
from pisnap.sources.pi.finding import PI, Search, session_folders
from pisnap.sources.pi.parser import read_log


def _gather(locations: Locations, fetch: Fetch, history: History) -> None:
    search = Search(locations)
    found = search.discovery.files
    logs = fetch(found)
    search.add_project_sessions(log.header.cwd for log in logs if log.header)
    logs += fetch(found[len(logs) :])
    search.add_delegated(log.header.cwd for log in logs if log.header)
    logs += fetch(found[len(logs) :])
    read = list(zip(found, logs, strict=True))
    doubts = search.add_linked(log_files(PI, read), history, standalone=())
    history.problems += search.discovery.problems + problems_in(read) + doubts
    history.ignored += search.discovery.ignored
    history.umbra_runs += search.umbra_runs
    for agent_dir in {os.path.realpath(one): one for one in locations.agent_dirs}.values():
        read_extension_logs(os.path.abspath(agent_dir), history.observations, history.problems)


SOURCE = Source(read_log, _gather, PiCatalogue, session_folders)
