"""Forgotten sessions: which stored facts are theirs, and what is left of a fact without them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from pisnap.facts.extensions import TeamBoard, WorkRecord
from pisnap.facts.history import SavedRun, Worktree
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

    def __init__(self, notes: Iterable[Forgotten] = ()) -> None:
        self._digests = {
            digest
            for note in notes  # release 0.2 wrote the id itself
            for digest in (note.session, digest_of(note.session), *note.logs)
        }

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

    def _left_of(self, fact: Any) -> Any:
        match fact:
            case ArchivedLog(log=log, name=name):
                ids = log.header.id if log.header else "", log.launcher, *_ID_IN_NAME.findall(name)
                return None if any(id in self for id in ids) else fact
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
