"""Finding the project and the client of a session whose log is gone, from what names it."""

from collections import defaultdict
from typing import NamedTuple

from pisnap.facts.history import History, LogFile, Origin
from pisnap.facts.paths import flattened
from pisnap.ledger.clients import ClientRules
from pisnap.ledger.model import NOBODY, Clients
from pisnap.ledger.work.joining import RecordIndex


class Place(NamedTuple):
    folder: str | None  # None if it is not known exactly
    clients: Clients


class Origins:
    def __init__(
        self,
        history: History,
        records: RecordIndex,
        rules: ClientRules,
    ) -> None:
        self._records, self._rules = records, rules
        headers = [*(file.header for file in history.files), *history.unread]
        seen = [(folder, 0) for folder in rules.named_folders()]
        seen += [(header.cwd, header.started or 0) for header in headers]
        self._known_since: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for folder, since in sorted(seen, key=lambda pair: pair[1]):
            self._known_since[flattened(folder)].setdefault(folder, since)

    def place(self, origin: Origin, heir: LogFile) -> Place:
        """Where the session ran from which `heir` came. Doubtful evidence names no client."""
        # What is first seen after the heir began must not change a period that has closed.
        began = heir.header.started or 0
        records = self._records.of_origin(origin)
        if recorded := {record.project for record in records if record.start <= began}:
            return self._one_of(recorded, heir)
        if not origin.folder:
            return Place(None, NOBODY)
        known = self._known_since.get(origin.folder, {}).items()
        folders = {folder for folder, since in known if since <= began}
        named, possible = self._rules.of_flattened(origin.folder)
        place = self._one_of(folders, heir) if folders else Place(None, named)
        return place if possible <= place.clients else Place(None, NOBODY)

    def _one_of(self, folders: set[str], heir: LogFile) -> Place:
        clients = {self._rules.of_folder(folder) for folder in folders}
        if len(clients) > 1:
            return Place(None, NOBODY)
        if heir.header.cwd in folders:
            return Place(heir.header.cwd, clients.pop())
        return Place(folders.pop() if len(folders) == 1 else None, clients.pop())
