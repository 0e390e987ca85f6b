"""Deciding whose work each step and each measured task is. Nothing else decides that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from pisnap.config import Config
from pisnap.facts.history import History, LogFile, Origin
from pisnap.facts.paths import flattened, is_inside
from pisnap.ledger.client_rules import ClientRules
from pisnap.ledger.git_branches import cut_at_values, on_git_branches
from pisnap.ledger.labels import Label, LabelChange, Labels, cut_at_changes, in_force
from pisnap.ledger.model import NOBODY, Attribution, Clients, Labelling, Session, Stretch
from pisnap.ledger.ownership import Holding
from pisnap.ledger.people import People
from pisnap.ledger.tasks import Timer


class _Whereabouts(NamedTuple):
    """Where a missing session ran, and for whom."""

    folder: str | None  # None if it is not known exactly
    clients: Clients


class Attributor:
    """Gives steps and records their session, project, clients and person."""

    def __init__(self, history: History, config: Config, timer: Timer, until: int) -> None:
        self.rules = ClientRules(config, history)
        self.project_of = self.rules.project_of
        self.sessions: dict[tuple[str, str], Session] = {}
        self._labels = Labels(timer, self.rules)
        self._origins = _MissingSessions(history, timer, self.rules)
        self.people = People(config, history, self.project_of, until)
        self._reflog_of = history.reflog_of
        self._files = {file.path: file for file in history.files}
        self._place = cache(self._origins.place)
        self._session_of_root = cache(self._new_session_of)
        for file in history.files:
            session = self.session_of(file)
            if file.is_run or not file.launcher:
                (session.subagents if file.launcher else session.files).append(file)

    def session_of(self, file: LogFile) -> Session:
        """The session of a log. A subagent's is its launcher's, even in a scratch worktree."""
        return self._session_of_root(file.root)

    def stretches(self, holding: Holding) -> Iterator[Stretch]:
        """Cut steps wherever their folder, label or git branch changes."""
        file, is_copy = holding.file, holding.is_copy
        for placed, folder in cut_at_values(file.log.folders, holding.steps):
            session, clients, changes = self._owner(holding, folder)
            reflog = self._reflog_of(session.id, session.folder)
            for labelled, label in cut_at_changes(file, placed, changes):
                whose = self._attribution(file, session, clients, label)
                whose = self._by_hand(whose, None if is_copy else holding.origin)
                for steps, git_branch in on_git_branches(file, labelled, reflog):
                    yield Stretch(file, steps, whose, is_copy, git_branch)

    def _owner(
        self, holding: Holding, folder: str
    ) -> tuple[Session, Clients, Sequence[LabelChange]]:
        """The session and the clients of some steps, and the labels that may change those."""
        file, _, origin, is_copy = holding
        session = self.session_of(file)
        if folder and folder != session.folder and not is_copy:
            session = self._session((origin and origin.id) or session.id, folder)
        if origin is None:
            return session, session.clients, self._labels.of_file(file)
        if is_copy or folder:
            return session, session.clients, () if is_copy else self._labels.of_origin(origin)
        return *self._inherited_from(origin, file), self._labels.of_origin(origin)

    def of_record(self, record: Labelling, file: LogFile | None, path: str) -> Attribution:
        """Whose time a timer's record at this path measured, given its session's log if any."""
        label = self._labels.of_record(record, file)
        if file is None:
            session = self._session(record.session or "unknown", record.folder)
        else:
            session = self.session_of(file)
            # A log that names its folders may have been resumed in another.
            around = (path for path in file.log.folders.values() if is_inside(record.folder, path))
            session = self._session(session.id, max(around, key=len, default=session.folder))
            label = label.otherwise(self._labels.at_launch(file, record.at))
        whose = self._by_hand(self._attribution(file, session, session.clients, label, path))
        return replace(whose, project=self.project_of(label.folder)) if label.folder else whose

    def of_place(self, path: str, at: int) -> Attribution | None:
        """Whose work the log at this path was recording at this time; None for another file."""
        if (file := self._files.get(path)) is None:
            return None
        session, label = self.session_of(file), in_force(self._labels.of_file(file), at)
        moves = (
            folder for step, folder in file.log.folders.items() if file.log.steps.at[step] <= at
        )
        label = label.otherwise(Label(folder=["", *moves][-1]))
        return self._by_hand(self._attribution(file, session, session.clients, label))

    def team_of(self, session: Session, stretches: Iterable[Stretch]) -> Clients:
        """The client whose `people` take all of these stretches of a session."""
        if session.clients or not session.files:
            return NOBODY
        person = self.people.person([session.files[0].path], session.project)
        team = self.rules.of_person(person, session.project)
        is_whole = team and all(stretch.attribution.clients == team for stretch in stretches)
        return team if is_whole else NOBODY

    def _by_hand(self, whose: Attribution, origin: Origin | None = None) -> Attribution:
        """Apply a client's `sessions`, which beat every rule. Inherited steps go by origin."""
        clients = self.rules.of_session(origin.id if origin else whose.session.id)
        return replace(whose, clients=clients) if clients else whose

    def _attribution(
        self, file: LogFile | None, session: Session, clients: Clients, label: Label, *paths: str
    ) -> Attribution:
        if label.folder and self.rules.of_folder(label.folder) != clients:
            # An import went on in another client's folder, which must not be shown the first.
            session = self._session(session.id, label.folder)
            clients = session.clients
        logs = (file.root, file, self.session_of(file).files[0]) if file else ()
        person = self.people.person((*(log.path for log in logs), *paths), session.project)
        clients |= label.clients or NOBODY
        if not (clients or session.clients):
            clients = self.rules.of_person(person, session.project)
        return Attribution(session, session.project, clients, person, label.hub_task)

    def _new_session_of(self, root: LogFile) -> Session:
        if root.log.folders or not (root.is_subagent and root.origin):
            return self._session(root.header.id, root.folder)
        # Its launcher's log is gone. It is a session of its own, at the launcher's expense.
        place = self._place(root.origin, root)
        session = self._session(root.header.id, self._folder_for(place, root))
        by_hand = self.rules.of_session(root.origin.id) or self.rules.of_session(session.id)
        session.clients = by_hand or place.clients
        return session

    def _inherited_from(self, origin: Origin, heir: LogFile) -> tuple[Session, Clients]:
        """Who gets a fork's inherited steps: the fork, unless they were made in another project."""
        own, place = self.session_of(heir), self._place(origin, heir)
        folder = self._folder_for(place, heir)
        if self.project_of(folder) in (own.project, self.project_of(heir.folder)):
            return own, place.clients
        return self._session(origin.id or "unknown", folder), place.clients

    def _folder_for(self, place: _Whereabouts, heir: LogFile) -> str:
        """A folder for work from `place`. A client must not be shown another one's."""
        if place.folder is not None:
            return place.folder
        own = self.rules.of_folder(heir.folder)
        return heir.folder if place.clients in (NOBODY, own) else ""

    def _session(self, id: str, folder: str) -> Session:
        if (id, folder) not in self.sessions:
            project = self.project_of(folder, id)
            clients = self.rules.of_session(id) or self.rules.of_project(project)
            self.sessions[id, folder] = Session(id, folder, project, clients)
        return self.sessions[id, folder]


class _MissingSessions:
    """Finds the project and the client of a session whose log is gone, from what names it."""

    def __init__(self, history: History, timer: Timer, rules: ClientRules) -> None:
        self._timer, self._rules = timer, rules
        headers = [file.header for file in history.files]
        seen = [(folder, 0) for folder in rules.named_folders()]
        seen += [(header.cwd, header.started or 0) for header in headers]
        self._known_since: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for folder, since in sorted(seen, key=lambda pair: pair[1]):
            self._known_since[flattened(folder)].setdefault(folder, since)

    def place(self, origin: Origin, heir: LogFile) -> _Whereabouts:
        """Where the session ran from which `heir` came. Doubtful evidence names no client."""
        # What is first seen after the heir began must not change a period that has closed.
        began = heir.header.started or 0
        records = self._timer.labels_of_origin(origin)
        if recorded := {record.folder for record in records if record.at <= began}:
            return self._one_of(recorded, heir)
        if not origin.folder:
            return _Whereabouts(None, NOBODY)
        known = self._known_since.get(origin.folder, {}).items()
        folders = {folder for folder, since in known if since <= began}
        named, possible = self._rules.of_flattened(origin.folder)
        place = self._one_of(folders, heir) if folders else _Whereabouts(None, named)
        return place if possible <= place.clients else _Whereabouts(None, NOBODY)

    def _one_of(self, folders: set[str], heir: LogFile) -> _Whereabouts:
        clients = {self._rules.of_folder(folder) for folder in folders}
        if len(clients) > 1:
            return _Whereabouts(None, NOBODY)
        if heir.header.cwd in folders:
            return _Whereabouts(heir.header.cwd, clients.pop())
        return _Whereabouts(folders.pop() if len(folders) == 1 else None, clients.pop())
