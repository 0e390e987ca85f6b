"""Deciding whose work each step and each work record is. Nothing else decides that."""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from pisnap.config import Config
from pisnap.facts.history import History, LogFile, Origin
from pisnap.facts.worklog import WorkRecord
from pisnap.ledger.boards import HeldCards
from pisnap.ledger.clients import ClientRules
from pisnap.ledger.git_branches import cut_at_values, on_git_branches
from pisnap.ledger.labels import Label, LabelChange, Labels, cut_at_changes, in_force
from pisnap.ledger.model import NOBODY, Attribution, Clients, Session, Stretch
from pisnap.ledger.origins import Origins, Place
from pisnap.ledger.ownership import Holding
from pisnap.ledger.people import People
from pisnap.ledger.work.joining import RecordIndex


class Attributor:
    def __init__(self, history: History, config: Config, records: RecordIndex, until: int) -> None:
        self.rules = ClientRules(config)
        self.project_of = self.rules.project_of
        self.sessions: dict[tuple[str, str], Session] = {}
        self._labels = Labels(records, self.rules)
        self._origins = Origins(history, records, self.rules)
        self.people = People(config, history, self.project_of, until)
        self._reflog_of = history.reflog_of
        self._files = {file.path: file for file in history.files}
        self._place = cache(self._origins.place)
        self._session_of_root = cache(self._new_session_of)
        for file in history.files:
            session = self.session_of(file)
            if file.is_run or not file.launcher:
                (session.subagents if file.launcher else session.files).append(file)
        self.cards = HeldCards(history.boards, self.sessions.values())

    def session_of(self, file: LogFile) -> Session:
        """A subagent works for its launcher's project, even when it runs in a scratch worktree."""
        return self._session_of_root(file.root)

    def stretches(self, holding: Holding) -> Iterator[Stretch]:
        """Cut steps wherever their folder, label, git branch or card changes."""
        file, is_copy = holding.file, holding.is_copy
        for placed, folder in cut_at_values(file.log.folders, holding.steps):
            session, clients, changes = self._owner(holding, folder)
            reflog = self._reflog_of(session.id, session.folder)
            for labelled, label in cut_at_changes(file, placed, changes):
                whose = self._attribution(file, session, clients, label)
                whose = self._by_hand(whose, None if is_copy else holding.origin)
                for steps, git_branch in on_git_branches(file, labelled, reflog):
                    for held, card in self.cards.cut(session, file, steps):
                        yield Stretch(file, held, whose, is_copy, card, git_branch)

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
            return session, session.clients, ()
        return *self._inherited_from(origin, file), self._labels.of_origin(origin)

    def of_record(self, record: WorkRecord, file: LogFile | None, worklog: str) -> Attribution:
        """Whose time a work record measured, given its session's log if there is one."""
        label = self._labels.of_record(record, file)
        if file is None:
            session = self._session(record.session or "unknown", record.project)
        else:
            session = self.session_of(file)
            label = label.otherwise(self._labels.at_launch(file, record.start))
        whose = self._by_hand(self._attribution(file, session, session.clients, label, worklog))
        return replace(whose, project=self.project_of(label.folder)) if label.folder else whose

    def of_place(self, path: str, at: int) -> Attribution | None:
        """Whose work the log at this path was recording at this time; None for another file."""
        if (file := self._files.get(path)) is None:
            return None
        session, label = self.session_of(file), in_force(self._labels.of_file(file), at)
        moves = (one for step, one in file.log.folders.items() if file.log.steps.at[step] <= at)
        label = label.otherwise(Label(folder=["", *moves][-1]))
        return self._by_hand(self._attribution(file, session, session.clients, label))

    def _by_hand(self, whose: Attribution, origin: Origin | None = None) -> Attribution:
        """A session that is assigned by hand beats every rule, but for what it inherited."""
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
        """A fork stands in for the missing session, unless that ran in another project."""
        own, place = self.session_of(heir), self._place(origin, heir)
        folder = self._folder_for(place, heir)
        if self.project_of(folder) in (own.project, self.project_of(heir.folder)):
            return own, place.clients
        return self._session(origin.id or "unknown", folder), place.clients

    def _folder_for(self, place: Place, heir: LogFile) -> str:
        """A folder for work from `place`. A client must not be shown another one's."""
        if place.folder is not None:
            return place.folder
        own = self.rules.of_folder(heir.folder)
        return heir.folder if place.clients in (NOBODY, own) else ""

    def _session(self, id: str, folder: str) -> Session:
        if (id, folder) not in self.sessions:
            project = self.project_of(folder)
            clients = self.rules.of_session(id) or self.rules.of_project(project)
            self.sessions[id, folder] = Session(id, folder, project, clients)
        return self.sessions[id, folder]
