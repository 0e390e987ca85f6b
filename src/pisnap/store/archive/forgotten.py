"""Forgotten sessions: which stored facts are theirs, and what is left of a fact without them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from pisnap.facts.cutting import without_first, without_requests
from pisnap.facts.extensions import TeamBoard, WorkRecord
from pisnap.facts.history import SavedRun, Worktree
from pisnap.facts.log import PAID, REPEATED, Log
from pisnap.facts.paths import path_ending
from pisnap.store.archive.files import ArchiveKey
from pisnap.store.archive.kinds import LOG, ArchivedLog, ArchivedReflog, ArchivedWorklog, Forgotten

T = TypeVar("T")

# A session's id as the name of its file, or of the folder of its subagents' files.
_ID_IN_NAME = re.compile(r"(?<![^/_])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=[/.])")


@lru_cache(maxsize=4096)
def digest_of(session: str) -> str:
    """What a note has in place of a session's id, which its user may have chosen."""
    return ArchiveKey.of("session", session).digest


class ForgottenSessions:
    """The sessions in some notes of `--forget`, with their subagents."""

    def __init__(self, notes: Sequence[Forgotten] = ()) -> None:
        self._notes = notes
        # Release 0.2 wrote the id itself, and promised that forks would keep their copies.
        self._with_copies = {digest for note in notes for digest in (note.session, *note.logs)}
        self._digests = self._with_copies | {digest_of(note.session) for note in notes}
        self._written = {key for note in notes for key in note.steps}
        self._held = self._written.union(*(note.inherited for note in notes))

    def __bool__(self) -> bool:
        return bool(self._digests)

    def __contains__(self, session: str | None) -> bool:
        return bool(self and session and digest_of(session) in self._digests)

    def has_key(self, key: ArchiveKey) -> bool:
        return key.kind == LOG.name and key.digest in self._digests

    def has_log(self, key: ArchiveKey, archived: ArchivedLog) -> bool:
        return self.has_key(key) or self.left_of(archived) is None

    def left_of(self, fact: T) -> T | None:
        """A fact less all that is of these sessions, or None if that is all of it."""
        return cast("T | None", self._left_of(fact)) if self else fact

    def is_own(self, name: str, log: Log) -> bool:
        """Whether the log with this name is of one of these sessions."""
        ids = log.header.id if log.header else "", log.launcher, *_ID_IN_NAME.findall(name)
        return any(id in self for id in ids)

    def without_copies(self, log: Log) -> Log | None:
        """A log less what it copied of these sessions, and their ids. None if that was all."""
        if (header := log.header) is None:
            return log
        count, base = self._copied(log), log.base
        # Pi names a parent by its file, which is called TIME_ID.jsonl unless its user named it.
        ending = path_ending(header.parent or "")
        in_name = path_ending(ending, 1).partition("_")[2].removesuffix(".jsonl")
        if any(map(self._loses_copies, (header.parent, ending, in_name))):
            count = max(count, len(list(takewhile(header.born.__gt__, log.steps.at))))
            log = replace(log, header=replace(header, parent=None))
        if base and base.opening and base.opening[1] in self._written:
            # That request only repeats the base's last, in a turn that is the fork's own.
            log = without_requests(base.opening[:1], log)
            base = replace(base, opening=(base.opening[0], REPEATED))
        if base and self._loses_copies(base.name):
            base = replace(base, name="")
        if base and count:
            base = replace(base, opening=None)
        if base != log.base:
            log = replace(log, base=base)
        if not count:
            return log
        return without_first(count, log) if count < log.steps.rows else None

    def _loses_copies(self, session: str | None) -> bool:
        return bool(session and digest_of(session) in self._with_copies)

    def _copied(self, log: Log) -> int:
        """How many steps a log opens with, up to the last that one of these sessions wrote."""
        shared = list(takewhile(self._held.__contains__, log.steps.key))
        written = [step for step, key in enumerate(shared) if key in self._written]
        # Unrelated sessions can open alike, but not as far as a request.
        is_fork = log.header and (log.header.parent or any(key & PAID for key in shared))
        if not (written and is_fork) or self._is_original(log, written[-1]):
            return 0
        return written[-1] + 1

    def _is_original(self, log: Log, step: int) -> bool:
        """Whether a log wrote a step that a note claims, as an unmarked fork's note does.

        Such a fork seems to have written its copies while its parent is missing. The parent has
        them at an earlier time than the fork, or begins with it and has nothing of its own.
        """
        header, at, keys = log.header, log.steps.at, log.steps.key
        if not header or header.parent or log.launcher or at[0] < header.born:
            return False
        return all(
            at[step] < note.since or (at[0] == note.since and set(keys) < set(note.steps))
            for note in self._notes
            if keys[step] in note.steps
        )

    def _left_of(self, fact: Any) -> Any:
        match fact:
            case ArchivedLog(log=log, name=name):
                left = None if self.is_own(name, log) else self.without_copies(log)
                return left and replace(fact, log=left)
            case SavedRun(launcher=launcher) if launcher in self:
                return None
            case ArchivedWorklog():
                return self._left_of_worklog(fact)
            case ArchivedReflog(sessions=[_, *_]):
                sessions = [id for id in fact.sessions if id not in self]
                return replace(fact, sessions=sessions) if sessions else None
            case Worktree():
                sessions = [id for id in fact.sessions if id not in self]
                return fact._replace(sessions=sessions) if sessions else None
            case TeamBoard():
                cards = [
                    replace(card, owner_session=None) if card.owner_session in self else card
                    for card in fact.cards
                ]
                return replace(fact, cards=cards)
        return fact

    def _left_of_worklog(self, worklog: ArchivedWorklog) -> ArchivedWorklog | None:
        gone = self._own_records(worklog.records)
        torn = {remnant.start for remnant in worklog.remnants if remnant.session in self}
        left = replace(
            worklog,
            records=[record for record in worklog.records if record.id not in gone],
            remnants=[remnant for remnant in worklog.remnants if remnant.session not in self],
            problems=[problem for problem in worklog.problems if problem.at not in torn],
        )
        return left if left.records or left.remnants else None

    def _own_records(self, records: list[WorkRecord]) -> set[str]:
        """The ids of these sessions' records. Only its process may tie a subagent's to them."""
        own = [record for record in records if record.session in self]
        ids = {record.id for record in own}
        children = [record for record in records if record.is_child]
        for parent in own:  # which grows, so that children's children are found
            for child in children:
                is_below = (child.machine, child.parent_pid) == (parent.machine, parent.pid)
                if is_below and parent.start <= child.start <= parent.end and child.id not in ids:
                    own.append(child)
                    ids.add(child.id)
        return ids
