"""Finding the files that bear on one session, without reading all the others."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pisnap.errors import FileError
from pisnap.facts.history import History
from pisnap.facts.instants import END_OF_TIME
from pisnap.facts.log import Kind, Log
from pisnap.sources.base import Fetch, Listing, log_files, problems_in
from pisnap.sources.discovery import Discovery, Unit, enclosing_files, original_path
from pisnap.sources.locations import Locations
from pisnap.sources.pi.links import PathIndex, children_named
from pisnap.sources.pi.peek import peek
from pisnap.sources.pi.relatives import prime
from pisnap.sources.pi.search import PI, Search, is_delegated, link


class PiCatalogue:
    """Every session file, known only by its two ends."""

    def __init__(self, locations: Locations, named_file: Path | None, fetch: Fetch) -> None:
        self._search, self._fetch = Search(locations), fetch
        if named_file:
            add_surroundings(self._search.discovery, named_file)
        files = self._search.discovery.files
        peeks = {file: peek(file.path) for file in files}
        self._search.add_project_sessions(seen.header.cwd for seen in peeks.values() if seen)
        peeks |= {file: peek(file.path) for file in files[len(peeks) :]}
        self._search.add_delegated(seen.header.cwd for seen in peeks.values() if seen)
        peeks |= {file: peek(file.path) for file in files[len(peeks) :]}

        self._below: dict[str, list[Unit]] = {}
        self._by_path = {original_path(file.path): file for file, seen in peeks.items() if seen}
        self.listings = []
        for file, seen in peeks.items():
            above = self._by_path.keys() & enclosing_files(file.path)
            for path in above:
                self._below.setdefault(path, []).append(file)
            if seen:
                delegated = bool(above) or seen.is_subagent or is_delegated(file.path)
                self.listings.append(
                    Listing(file, seen.header, seen.first, seen.last, delegated, seen.is_stream)
                )
        self._index = PathIndex((one.file.path, one.file) for one in self.listings)

    def gather(self, chosen: Sequence[Unit], history: History) -> None:
        family = self._family(chosen)
        others = [*self._possible_owners(family), *self._possibly_summarised(family)]
        # Only the log above it tells that a subagent's is a copy, made by a fork.
        above = [path for file in (*family, *others) for path in enclosing_files(file.path)]
        others += [self._by_path[path] for path in above if path in self._by_path]
        rivals = [file for file in dict.fromkeys(others) if file not in family]
        read = [*family.items(), *zip(rivals, self._fetch(rivals), strict=True)]
        self._search.annotate(read)
        files, paths = log_files(PI, read), {file.path for file in chosen}
        history.saved_runs += self._search.saved_runs
        doubts = link(files, history, standalone=paths)
        history.files += files
        own = {file.path for file in files if file.root.path in paths}
        # A file without a header is here only because it lies where a subagent's would.
        history.problems += problems_in(
            [(file, log) for file, log in family.items() if file.path in own or not log.header]
        )
        history.problems += [found for found in doubts if found.path in own]

    def _family(self, chosen: Sequence[Unit]) -> dict[Unit, Log]:
        """The chosen files and their subagents, at any depth."""
        offspring: dict[Unit | None, set[Unit]] = {}
        for listing in self.listings:
            offspring.setdefault(self._index.parent(listing.header.parent), set()).add(listing.file)

        def children(file: Unit, log: Log) -> Iterator[Unit]:
            id, below = log.header and log.header.id, self._below.get(original_path(file.path), [])
            endings = [ending for _, ending in children_named(log)]
            endings += [note.child for parent, note in self._search.saved_runs if parent == id]
            yield from below
            yield from filter(None, map(self._index.child, filter(None, endings)))
            # A fork names its parent just as a subagent does. Only its title tells them apart.
            elsewhere = sorted(offspring.get(file, set()).difference(below))
            yield from (
                one for one, its in zip(elsewhere, self._fetch(elsewhere), strict=True) if its.agent
            )

        family: dict[Unit, Log] = {}
        wanted = list(chosen)
        while wanted:
            family.update(zip(wanted, self._fetch(wanted), strict=True))
            found = (child for file in wanted for child in children(file, family[file]))
            wanted = [child for child in dict.fromkeys(found) if child not in family]
        return family

    def _possible_owners(self, family: Mapping[Unit, Log]) -> Iterator[Unit]:
        """The files that may hold the same steps and have the better claim to them.

        A copy keeps its time, so such a file spans that time. It is also no younger, except that
        all forks of a missing session are rivals for what they inherited.
        """
        spans = [span for log in family.values() for span in self._active_spans(log)]
        for file, header, first, last, *_ in self.listings:
            started = header.started or END_OF_TIME
            if any(first <= end and start <= last and started <= age for start, end, age in spans):
                yield file

    def _possibly_summarised(self, family: Mapping[Unit, Log]) -> Iterator[Unit]:
        """The files whose requests a summary that names none may repeat: those begun before it."""
        spans = [
            (min(log.steps.at[0], log.header.born), log.steps.at[max(log.summaries)])
            for log in family.values()
            if log.header and log.summaries
        ]
        for listing in self.listings:
            if any(start <= listing.header.born <= end for start, end in spans):
                yield listing.file

    def _active_spans(self, log: Log) -> Iterator[tuple[int, int, int]]:
        """The spans of a log's own and inherited activity, each with a rival's latest start."""
        if header := log.header:
            steps = zip(log.steps.at, log.steps.action, strict=True)
            active = [at for at, action in steps if log.actions[action].kind is not Kind.SETTING]
            started = header.started or END_OF_TIME
            if own := [at for at in active if at >= header.born]:
                yield min(own), max(own), started
            if inherited := [at for at in active if at < header.born]:
                is_orphan = self._index.parent(header.parent) is None
                yield min(inherited), max(inherited), END_OF_TIME if is_orphan else started


def add_surroundings(discovery: Discovery, file: Path) -> None:
    """A file from elsewhere still needs its children, and the sessions it may have forked from."""
    if not file.is_file():
        raise FileError(f"no such session file: {file}")
    known = len(discovery.files)
    folder = Path(os.path.abspath(file)).parent
    discovery.add_file(str(folder / file.name), f"/{folder.name}/{file.name}")
    if len(discovery.files) == known:
        return
    stem = Path(original_path(file.name)).stem
    discovery.add_tree(folder / stem)
    discovery.add_tree(folder.parent / prime.CHILDREN_FOLDER / stem, is_expected=False)
    discovery.add_strays(folder)
    if folder.name.startswith("--") and folder.name.endswith("--"):
        for project in sorted(folder.parent.glob("--*--")):
            discovery.add_tree(project)
