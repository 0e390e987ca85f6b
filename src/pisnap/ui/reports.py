"""Making the report that an address asks for, from the logs as they are now."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pisnap.api import statements
from pisnap.config import Config
from pisnap.errors import FileError
from pisnap.facts.history import History, Scope
from pisnap.query import Query
from pisnap.report.build import project
from pisnap.report.dto.report import Report
from pisnap.sources.locations import Locations
from pisnap.store.loading import load, load_session, sessions_with_id
from pisnap.store.reading import Reading
from pisnap.ui.addresses import Address
from pisnap.ui.choices import chosen
from pisnap.ui.problems import Refusal, not_found


@dataclass(frozen=True, kw_only=True)
class Logs:
    """What the command line settled. A request can change the query, and nothing else."""

    locations: Locations
    reading: Reading
    query: Query
    read_config: Callable[[], Config]
    load_current: Callable[[Scope | None], History]

    def clients(self, config: Config) -> dict[str, str]:
        """The name of each client that has a statement here, by key."""
        return {
            key: client.name or key
            for key, client in config.clients.items()
            if self.query.client in (None, key)
        }


class Made(NamedTuple):
    report: Report
    shared_ids: frozenset[str]  # an imported session keeps its id, in another project
    advice: list[str]  # for the issuer, on a statement


class NothingCurrent(Refusal):
    def __init__(self) -> None:
        super().__init__(404, "The folder that pisnap runs in has no session.")


def make_report(logs: Logs, address: Address, query: Query, config: Config) -> Made:
    if address.target == "statement" and address.key not in logs.clients(config):
        raise not_found()
    history = _load(logs, address)
    uses = Counter(id for id, _ in {(file.header.id, file.header.cwd) for file in history.files})
    shared = frozenset(id for id, count in uses.items() if count > 1)
    if query.target == "statement":
        [report], advice = statements(history, query, config)
        return Made(report, shared, advice)
    return Made(project(history, query, config), shared, [])


def _load(logs: Logs, address: Address) -> History:
    if address.target == "session":
        return load_session(logs.locations, _session(logs, address), reading=logs.reading)
    if address.target != "current":
        return load(logs.locations, reading=logs.reading)
    try:
        return logs.load_current(chosen(address, "scope", ("active", "tree")))
    except FileError:
        raise NothingCurrent from None


def _session(logs: Logs, address: Address) -> str | Path:
    """The id is only compared with the ids in the logs. A path comes from those, too."""
    matches = sessions_with_id(logs.locations, address.key, logs.reading)
    if not matches:
        raise not_found()
    if len(matches) == 1:
        return address.key
    ending = f"/{address.get('in')}"
    narrowed = [files for (_, cwd), files in matches.items() if f"/{cwd}".endswith(ending)]
    if len(narrowed) != 1:
        raise Refusal(409, "Several sessions match; give the whole id, and the project as `in`.")
    return narrowed[0][0]
