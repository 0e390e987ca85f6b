"""How Pi's logs relate: which are subagents of which, and which are forks."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from pisnap.facts.history import LogFile, Origin, SavedRun
from pisnap.facts.instants import parse_instant
from pisnap.facts.log import Header
from pisnap.facts.paths import normal_path, path_ending
from pisnap.facts.text import clean_name
from pisnap.sources.discovery import enclosing_files, original_path
from pisnap.sources.lenient import text_in
from pisnap.sources.linking import Enclosures
from pisnap.sources.pi.entries import Entry
from pisnap.sources.pi.relatives import omp, prime, tintinweb

# Pi's own file names hold a time and an id, so they identify a file in any folder.
_OWN_NAME = re.compile(r"(\d{4}-\d\d-\d\dT)(\d\d)-(\d\d)-(\d\d)-(\d{3})Z_(.+)\.jsonl")
_PROJECT_FOLDER = re.compile(r"/--([^/]*)--(?=/)")

TELLING_TYPES = ("session_info", "session_init")

_CHILD_TITLE = re.compile(r"subagent-(.+?)-[0-9a-f]{8}[0-9a-f-]*-\d+")  # pi-subagents'


class _PathIndex:
    """Finds a file by the path it had on the machine that wrote the logs."""

    def __init__(self, files: Iterable[LogFile]) -> None:
        self._by_ending: dict[str, LogFile] = {}
        for file in files:
            ending = path_ending(original_path(file.path)).split("/")
            for length in (3, 2, 1):
                self._by_ending.setdefault("/".join(ending[-length:]), file)

    def child(self, path: str) -> LogFile | None:
        name = path_ending(path, 1)
        if name == "session.jsonl":
            return self._find(path, (3,))
        return self._find(path, (3, 2, 1) if _OWN_NAME.fullmatch(name) else (3, 2))

    def parent(self, path: str | None) -> LogFile | None:
        """Find a header's parent, also by a bare name that the user chose."""
        if not path:
            return None
        return self._find(path, (3,) if path_ending(path, 1) == "session.jsonl" else (3, 2, 1))

    def _find(self, path: str, lengths: tuple[int, ...]) -> LogFile | None:
        endings = (path_ending(path, length) for length in lengths)
        return next((self._by_ending[end] for end in endings if end in self._by_ending), None)


def link_files(files: Sequence[LogFile], saved: Iterable[SavedRun]) -> None:
    """Link files that are in order of seniority."""
    index = _PathIndex(files)
    enclosures = Enclosures(files)
    by_id = {file.header.id: file for file in reversed(files)}
    for file in files:
        if path := file.header.parent:
            parent = by_id.get(path) if _is_id(path) else index.parent(path)
            file.parent = None if parent is file else parent
            file.origin = _origin(path, file.parent)
    listed_by = _listed_children(files, index, saved)
    for file in files:
        launcher = enclosures.above(file)
        if launcher and _was_forked_later(launcher, file):
            _mark_as_copied(file, launcher)
        launcher = launcher or (file.parent if file.log.agent else None)
        # A fork may collect a run that its parent launched. Only one that existed could launch it.
        if not launcher and (lister := listed_by.get(file)) and not _was_forked_later(lister, file):
            launcher = lister
        if not (launcher and launcher.root is file):
            file.launcher = launcher
            file.run_ids = tuple(path_ending(file.path).split("/")[:-1]) if launcher else ()
        file.is_subagent = bool(file.launcher or file.log.agent)
        if not (file.launcher or file.origin) and (gone := _launcher_in_path(file.path)):
            file.is_subagent, file.origin = True, _origin(gone, None)


def _launcher_in_path(path: str) -> str | None:
    """The path of the log in whose folder this one lies, if that folder is named like a log."""
    named = (above for above in enclosing_files(path) if _OWN_NAME.fullmatch(path_ending(above, 1)))
    return next(
        (candidate for candidate in named if _PROJECT_FOLDER.search(normal_path(candidate))), None
    )


def _listed_children(
    files: Sequence[LogFile], index: _PathIndex, saved: Iterable[SavedRun]
) -> dict[LogFile, LogFile]:
    """Fill each file's `children`, and return the first file to name each as its own."""
    listed_by: dict[LogFile, LogFile] = {}
    by_id: dict[str, list[LogFile]] = {}
    by_alias: dict[str, list[LogFile]] = {}
    for file in files:
        if file.log.alias:
            by_alias.setdefault(file.log.alias, []).append(file)
    for file in files:
        by_id.setdefault(file.header.id, []).append(file)
        named = ((step, note.child) for step, note in file.log.run_notes() if note.child)
        for step, ending in named:
            if child := _nearest(by_alias.get(ending, []), file) or _by_path(ending, file, index):
                file.children[ending] = child
                if file.log.steps.at[step] >= file.header.born:
                    listed_by.setdefault(child, file)
    for parent_id, note in saved:
        child, parents = index.child(note.child) if note.child else None, by_id.get(parent_id, [])
        # An id can recur in several projects. Then the launcher is the one that mentions the run.
        if len({parent.header.cwd for parent in parents}) > 1:
            parents = [parent for parent in parents if _mentions(parent, note.run)]
        if child and parents:
            listed_by.setdefault(child, parents[0]).children[note.child] = child
    return listed_by


def _nearest(namesakes: list[LogFile], lister: LogFile) -> LogFile | None:
    """Of the logs with one alias, one that names the lister's session as its parent if any does."""
    own = (
        namesake
        for namesake in namesakes
        if namesake.parent and namesake.parent.header.id == lister.header.id
    )
    return next(own, namesakes[0]) if namesakes else None


def _by_path(ending: str, lister: LogFile, index: _PathIndex) -> LogFile | None:
    if ending.startswith(omp.BELOW):
        folder = original_path(lister.path).removesuffix(".jsonl")
        ending = f"{folder}/{ending.removeprefix(omp.BELOW)}"
    return index.child(ending)


def _mark_as_copied(child: LogFile, fork: LogFile) -> None:
    """Date a subagent's log by the oh-my-pi fork that copied it and left its header as it was."""
    child.header = replace(child.header, started=fork.header.started, born=fork.header.born)
    child.origin = fork.origin


def _is_id(parent: str) -> bool:
    """Whether a header names its parent by id, as an oh-my-pi fork does, and not by path."""
    return path_ending(parent, 1) == parent and not parent.endswith(".jsonl")


def _mentions(file: LogFile, run: str) -> bool:
    return any(note.run == run for _, note in file.log.run_notes())


def _was_forked_later(lister: LogFile, child: LogFile) -> bool:
    return bool(lister.header.parent) and (child.header.started or 0) < lister.header.born


def _origin(path: str, parent: LogFile | None) -> Origin:
    """What the path of a parent's log gives away: its project's folder, its start and its id."""
    if _is_id(path):
        return Origin(clean_name(path), parent.header.born if parent else 0)
    folders = _PROJECT_FOLDER.findall(f"/{normal_path(path)}")
    folder = folders[-1].lower() if folders else ""
    if name := _OWN_NAME.fullmatch(path_ending(path, 1)):
        started = parse_instant("{}{}:{}:{}.{}".format(*name.groups())) or 0
        return Origin(clean_name(name[6]), parent.header.born if parent else started, folder)
    return Origin("", parent.header.born if parent else 0, folder)


class Role:
    """Whether a log says that it is a subagent's: its `agent` and `alias`, from its first name."""

    def __init__(self, header: Header, depth: int | None) -> None:
        self.agent = prime.AGENT if depth else ""
        self.alias = ""
        self._started = header.started or 0
        self._is_named = False

    def observe(self, entry: Entry, at: int, is_opening: bool) -> None:
        """Take in an entry of one of the `TELLING_TYPES`, which may come before any turn."""
        if self._is_named or at < self._started:
            return
        self._is_named, name = True, clean_name(entry.name or "")
        if entry.type == "session_init":  # oh-my-pi's
            self.agent = clean_name(text_in(entry.agent))
        elif title := _CHILD_TITLE.fullmatch(name):
            self.agent = title[1]
        # A user could give a fork such a name, but only after its turns.
        elif is_opening and (title := tintinweb.CHILD_TITLE.fullmatch(name)):
            self.agent, self.alias = title.groups()
