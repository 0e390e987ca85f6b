"""Choosing the files of one session, by id, by path or by working directory."""

import os
from pathlib import Path

from pisnap.accounting.lineage import enclosing_files
from pisnap.errors import FileError, UsageError
from pisnap.loading.delegated import add_delegated, is_delegated
from pisnap.loading.history import no_logs
from pisnap.records.paths import normal_path
from pisnap.sources.locations import Locations
from pisnap.sources.pi.discover import Discovery, FoundFile, discover
from pisnap.sources.pi.glance import Glance, glance

_MAX_CANDIDATES_SHOWN = 5


class Catalogue:
    """Every session file, known only by its two ends."""

    def __init__(self, locations: Locations, named_file: Path | None = None) -> None:
        self.locations = locations
        discovery = discover(locations)
        if named_file:
            _add_surroundings(discovery, named_file)
        glances = {file: glance(file.path) for file in discovery.files}
        cwds = (seen.header.cwd for seen in glances.values() if seen)
        self.delegated = add_delegated(discovery, locations, cwds)
        glances |= {file: glance(file.path) for file in discovery.files[len(glances) :]}
        self.files: dict[FoundFile, Glance] = {file: seen for file, seen in glances.items() if seen}
        self.others = [file for file in discovery.files if file not in self.files]

    def by_path(self, path: Path) -> list[FoundFile]:
        status = path.stat()
        for file in self.files:
            if file.size <= status.st_size and os.path.samefile(file.path, path):
                return [file]
        raise FileError(f"{path} is not a Pi session file, or cannot be read")

    def with_id(self, wanted: str) -> dict[tuple[str, str], list[FoundFile]]:
        """The sessions with this id or, if there is none, with an id that starts so."""
        sessions: dict[tuple[str, str], list[FoundFile]] = {}
        for file, (header, _, _) in self._all().items():
            if wanted and header.id.startswith(wanted):
                sessions.setdefault((header.id, header.cwd), []).append(file)
        exact = {key: files for key, files in sessions.items() if key[0] == wanted}
        return exact or sessions

    def by_id(self, wanted: str) -> list[FoundFile]:
        matches = sorted(self.with_id(wanted).items())
        if not matches:
            raise FileError(f"no session has the id {wanted!r}; `pisnap json history` lists them")
        if len(matches) > 1:
            names = [files[0].path if id == wanted else id for (id, _), files in matches]
            shown = ", ".join(names[:_MAX_CANDIDATES_SHOWN])
            more = ", ..." if len(names) > _MAX_CANDIDATES_SHOWN else ""
            raise UsageError(f"{wanted!r} matches {len(names)} sessions; name one: {shown}{more}")
        return matches[0][1]

    def latest(self, cwd: Path | None) -> list[FoundFile]:
        """The session last written to in `cwd` (in any folder if None), subagents aside."""
        folders = {normal_path(str(cwd)), normal_path(os.path.realpath(cwd))} if cwd else None
        paths = {file.path for file in self._all()}
        candidates = [
            (seen.last, seen.header.started or 0, file.name, file)
            for file, seen in self.files.items()
            if (folders is None or seen.header.cwd in folders)
            and paths.isdisjoint(enclosing_files(file.path))
            and not is_delegated(file.path)
        ]
        if not candidates:
            raise FileError(
                f"no Pi session was started in {cwd}; try the target `history` or `global`"
            )
        return [max(candidates)[-1]]

    def _all(self) -> dict[FoundFile, Glance]:
        if not self.files:
            raise no_logs(self.locations)
        return self.files


def _add_surroundings(discovery: Discovery, file: Path) -> None:
    """A file from elsewhere still needs its children, and the sessions it may have forked from."""
    if not file.is_file():
        raise FileError(f"no such session file: {file}")
    known = len(discovery.files)
    folder = Path(os.path.abspath(file)).parent
    discovery.add_file(str(folder / file.name), f"/{folder.name}/{file.name}")
    if len(discovery.files) == known:
        return
    discovery.add_tree(folder / file.stem)
    discovery.add_strays(folder)
    if folder.name.startswith("--") and folder.name.endswith("--"):
        for project in sorted(folder.parent.glob("--*--")):
            discovery.add_tree(project)
