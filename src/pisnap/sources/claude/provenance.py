"""Which session a log is, which of its events it copied, and where each was made."""

from collections.abc import Sequence

from pisnap.facts.log import Header
from pisnap.facts.paths import is_inside, normal_path
from pisnap.facts.text import clean_name
from pisnap.sources.claude.shapes import Line
from pisnap.sources.transcript import Event, Prompt, Workplace


class Provenance:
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

    def see_time(self, line: Line, at: int) -> None:
        if not self._started:
            self._started, self._opens_with_queue = at, line.type == "queue-operation"

    def see(self, line: Line) -> None:
        """Take in a line of the conversation, before its event is added."""
        if (line.cwd, line.git_branch) != self._where:
            self._where = line.cwd, line.git_branch
            branch = "" if line.git_branch == "HEAD" else clean_name(line.git_branch or "")
            folder = _started_in(line.cwd, self._folders) if line.cwd else self.place.folder
            self.place = Workplace(folder, branch)
        if line.session_id != self.session and line.session_id:
            # Some versions resume into a new file, and leave the old id on what they copy.
            if self.session and not line.is_sidechain:
                self._parent, self._copied = self.session, len(self._events)
            self.session = line.session_id
        if not self._events and line.is_sidechain and line.agent_id:
            self.agent_id = line.agent_id

    def see_marks(self, line: Line) -> None:
        """Take in a line whose event was added."""
        origin = line.forked_from.session_id if line.forked_from else line.request_session_id
        if origin and origin != line.session_id and not line.is_sidechain:
            self._parent, self._copied = origin, len(self._events)

    def see_environment(self, folder: str) -> None:
        """A fork rewrites each line's folder, but not this one. It follows its prompt."""
        follows_prompt = bool(self._events) and isinstance(self._events[-1], Prompt)
        self._environments.append((len(self._events) - follows_prompt, folder))

    def header(self, fallback_id: str) -> Header:
        """The log's header. Copied events are also put back into the folders they came from."""
        events, born = self._events, self._started if self._opens_with_queue else 0
        if self._copied:
            own = (
                at for at, one in enumerate(events) if at >= self._copied and type(one) is Prompt
            )
            first_own = next(own, len(events))
            last_copy = max(event.at for event in events[:first_own])
            born = max(last_copy + 1, events[first_own].at if events[first_own:] else born)
        own_folder = next((one.place.folder for one in events if one.at >= born), self.place.folder)
        self._restore_folders(born)
        # `/clear` opens a log, which may then lie idle until after a month was closed.
        began = born if self._opens_with_queue else max(born, min(one.at for one in events))
        return Header(
            id=clean_name(self.agent_id or self.session or fallback_id),
            cwd=own_folder,
            started=max(self._started, began) or None,
            born=born,
            parent=clean_name(self._parent) or None,
            version=0,
        )

    def _restore_folders(self, born: int) -> None:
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
    around = next((one for one in (*starts[:1], *starts[::-1]) if is_inside(folder, one)), None)
    if around is None:
        starts.append(folder)
    return around or folder
