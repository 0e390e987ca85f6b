"""Forks: which session a log is and what it copied, by its own lines and by the other logs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.log import Header, Log
from pisnap.facts.paths import is_inside, normal_path
from pisnap.facts.text import clean_name
from pisnap.sources.claude.shapes import ClaudeLine
from pisnap.sources.transcript import Event, Prompt, Workplace


class Provenance:
    """Works out a log's header, its copied events and their folders while it is parsed."""

    def __init__(self, events: Sequence[Event]) -> None:
        """`events` is the parser's own list, which grows as lines are taken in."""
        self.session = ""
        self.agent_id = ""
        self.place = Workplace("")
        self._events = events
        self._started = 0
        self._opens_with_queue = False
        self._folders: list[str] = []  # in which the program was started, the latest last
        self._where: tuple[str | None, str | None] = None, None
        self._parent = ""
        self._copied = 0  # so many events at the start are copies
        self._environments: list[tuple[int, str]] = []  # a folder, from so many events on

    def see_time(self, line: ClaudeLine, at: int) -> None:
        if not self._started:
            self._started, self._opens_with_queue = at, line.type == "queue-operation"

    def see(self, line: ClaudeLine) -> None:
        """Take in a line of the conversation, before its event is added."""
        if (line.cwd, line.git_branch) != self._where:
            self._where = line.cwd, line.git_branch
            branch = "" if line.git_branch == "HEAD" else clean_name(line.git_branch or "") or None
            folder = _started_in(line.cwd, self._folders) if line.cwd else self.place.folder
            self.place = Workplace(folder, branch)
        if line.session_id != self.session and line.session_id:
            # Some versions resume into a new file, and leave the old id on what they copy.
            if self.session and not line.is_sidechain:
                self._parent, self._copied = self.session, len(self._events)
            self.session = line.session_id
        if not self._events and line.is_sidechain and line.agent_id:
            self.agent_id = line.agent_id

    def see_marks(self, line: ClaudeLine) -> None:
        """Take in a line whose event was added."""
        origin = line.forked_from.session_id if line.forked_from else line.request_session_id
        if origin and origin != line.session_id and not line.is_sidechain:
            self._parent, self._copied = origin, len(self._events)

    def see_environment(self, folder: str) -> None:
        """Note the folder that is logged after a prompt, which a fork does not rewrite."""
        follows_prompt = bool(self._events) and isinstance(self._events[-1], Prompt)
        self._environments.append((len(self._events) - follows_prompt, folder))

    def header(self, fallback_id: str) -> Header:
        """The log's header. Copied events are also put back into the folders they came from."""
        events, born = self._events, self._started if self._opens_with_queue else 0
        if self._copied:
            own = (
                at
                for at, event in enumerate(events)
                if at >= self._copied and type(event) is Prompt
            )
            first_own = next(own, len(events))
            last_copy = max(event.at for event in events[:first_own])
            born = max(last_copy + 1, events[first_own].at if events[first_own:] else born)
        own_folder = next(
            (event.place.folder for event in events if event.at >= born), self.place.folder
        )
        self._place_copies(born)
        # `/clear` opens a log, which may then lie idle until after a month was closed.
        began = born if self._opens_with_queue else max(born, min(event.at for event in events))
        return Header(
            id=clean_name(self.agent_id or self.session or fallback_id),
            cwd=own_folder,
            started=max(self._started, began) or None,
            born=born,
            parent=clean_name(self._parent) or None,
            version=0,
        )

    def _place_copies(self, born: int) -> None:
        starts: list[str] = []
        folders = {first: _started_in(folder, starts) for first, folder in self._environments}
        folder = next(iter(folders.values()), "")
        for position, event in enumerate(self._events if folder else ()):
            folder = folders.get(position, folder)
            if event.at < born:
                event.place = event.place._replace(folder=folder)


def _started_in(cwd: str, starts: list[str]) -> str:
    """The folder in which the program was started, as `cwd` follows the shell into subfolders."""
    folder = normal_path(cwd)
    around = next(
        (start for start in (*starts[:1], *starts[::-1]) if is_inside(folder, start)), None
    )
    if around is None:
        starts.append(folder)
    return around or folder


def link_forks(files: Sequence[LogFile]) -> None:
    """Link forks that no line marks, as in some versions, by the first step that they share."""
    alike: defaultdict[int, list[LogFile]] = defaultdict(list)
    for file in files:
        if not (file.log.launcher or file.origin):
            alike[file.log.steps.key[0]].append(file)
    for family in alike.values():
        if len(family) > 1:
            _link_family(family)
    for file in sorted(files, key=lambda file: file.seniority):
        if file.parent:
            _restore_folders(file.log, file.parent.log)


def date_copied_subagent(subagent: LogFile, session: LogFile) -> None:
    """Mark a subagent's log as a copy if it is older than its session, as after `/branch`."""
    born = session.header.born
    if session.origin and (subagent.header.started or 0) < born:
        subagent.header = replace(subagent.header, started=born, born=born)


def _link_family(family: Sequence[LogFile]) -> None:
    """Make the oldest log the parent of the others; in a tie, the first with a line of its own."""
    shared = set.intersection(*(set(file.log.steps.key) for file in family))
    parted = {file: _first_time_outside(shared, file.log) for file in family}
    parent, *others = sorted(family, key=lambda file: (file.header.started, parted[file]))
    for fork in others:
        header = fork.header
        if header.id == parent.header.id:  # a backup
            continue
        born = header.born
        if header.started == parent.header.started:
            born = parted[fork] or fork.log.latest + 1
        started = max(born, header.started or 0)
        fork.header = replace(header, started=started, born=born, parent=parent.header.id)
        fork.parent, fork.origin = parent, Origin(parent.header.id)


def _first_time_outside(keys: set[int], log: Log) -> int:
    steps = zip(log.steps.key, log.steps.at, strict=True)
    return next((at for key, at in steps if key not in keys), 0)


def _restore_folders(fork: Log, parent: Log) -> None:
    """Put copied steps back into their originals' folders, as a copy may be the one that counts."""
    if len({*fork.folders.values(), *parent.folders.values()}) == 1:
        return
    original = dict(_folders_by_key(parent))
    folders = [original.get(key, own) for key, own in _folders_by_key(fork)]
    fork.folders = {
        step: folder
        for step, folder in enumerate(folders)
        if not step or folder != folders[step - 1]
    }


def _folders_by_key(log: Log) -> Iterator[tuple[int, str]]:
    folder = ""
    for step, key in enumerate(log.steps.key):
        folder = log.folders.get(step, folder)
        yield key, folder
