"""The reflogs in an archive. Several machines may each have a clone in a folder of one path."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import TypeVar

from pisnap.facts.history import Checkout, History
from pisnap.store.archive.subjects import REFLOG, KeptReflog

K = TypeVar("K")


def as_kept(history: History) -> Iterator[tuple[object, KeptReflog]]:
    """This machine's reflogs, each with its identity and the sessions that are still here."""
    sessions: defaultdict[str, set[str]] = defaultdict(set)
    people: defaultdict[str, set[str]] = defaultdict(set)
    for file in (one for one in history.files if not one.is_archived):
        for folder in (file.root.folder, *file.log.folders.values()):
            sessions[folder].add(file.root.header.id)
            people[folder].add(history.owners.get(file.path, ""))
    for folder, checkouts in history.reflogs.items():
        clone = folder, checkouts[0].at, sorted(people[folder])
        yield clone, KeptReflog(folder, checkouts, sorted(sessions[folder]))


def put_into(history: History, reflogs: Iterable[KeptReflog]) -> None:
    """Merge reflogs into a history by session, and by folder for sessions that none names."""
    by_folder: defaultdict[str, list[KeptReflog]] = defaultdict(list)
    by_session: defaultdict[tuple[str, str], list[KeptReflog]] = defaultdict(list)
    # Of two that tell of the same time, the one that goes on for longer is the later reading.
    for reflog in sorted(reflogs, key=lambda one: (one.checkouts[-1:], one.checkouts)):
        by_folder[reflog.folder].append(reflog)
        for id in reflog.sessions:
            by_session[id, reflog.folder].append(reflog)
    history.reflogs, history.own_reflogs = _merged(by_folder), _merged(by_session)


def _merged(groups: dict[K, list[KeptReflog]]) -> dict[K, list[Checkout]]:
    return {key: reduce(REFLOG.merge, group).checkouts for key, group in groups.items()}
