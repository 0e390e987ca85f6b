"""Finding the files that bear on one session, without reading all the others."""

from collections.abc import Iterable, Iterator, Sequence

from pisnap.accounting.lineage import PathIndex, agent_name, enclosing_files
from pisnap.loading.choose import Catalogue
from pisnap.loading.digests import Reading
from pisnap.loading.files import Digested, digest_files
from pisnap.records.digest import Digest
from pisnap.records.instants import END_OF_TIME
from pisnap.sources.pi.discover import FoundFile


def digest_related(catalogue: Catalogue, chosen: Sequence[FoundFile], reading: Reading) -> Digested:
    """The chosen files, their subagents, and whatever any of them may have copied."""
    family = _family(catalogue, chosen, reading)
    elders = [
        file for file in _possible_originals(catalogue, family.values()) if file not in family
    ]
    return [*family.items(), *digest_files(elders, reading)]


def _family(
    catalogue: Catalogue, chosen: Sequence[FoundFile], reading: Reading
) -> dict[FoundFile, Digest]:
    index = PathIndex((file.path, file) for file in catalogue.files)
    below: dict[str, list[FoundFile]] = {}
    for file in (*catalogue.files, *catalogue.others):
        for path in enclosing_files(file.path):
            below.setdefault(path, []).append(file)
    offspring: dict[FoundFile | None, list[FoundFile]] = {}
    for file, seen in catalogue.files.items():
        offspring.setdefault(index.parent(seen.header.parent), []).append(file)

    def children(file: FoundFile, digest: Digest) -> Iterator[FoundFile]:
        id = digest.header and digest.header.id
        notes = [note for part in digest.parts for slot in part.slots for note in slot.runs]
        notes += [task.note for task in catalogue.delegated.tasks if task.parent_session == id]
        yield from below.get(file.path, ())
        yield from filter(None, (index.child(note.child) for note in notes if note.child))
        # A fork names its parent just as a subagent does. Only its title tells them apart.
        elsewhere = set(offspring.get(file, ())) - set(below.get(file.path, ()))
        yield from (one for one, its in digest_files(sorted(elsewhere), reading) if agent_name(its))

    family: dict[FoundFile, Digest] = {}
    wanted = list(chosen)
    while wanted:
        family.update(digest_files(wanted, reading))
        found = (child for file in wanted for child in children(file, family[file]))
        wanted = [child for child in dict.fromkeys(found) if child not in family]
    return family


def _possible_originals(catalogue: Catalogue, digests: Iterable[Digest]) -> Iterator[FoundFile]:
    """A copy keeps its time, so its original's file is no younger and spans that time."""
    spans = [
        (min(times), max(times), digest.header.started or END_OF_TIME)
        for digest in digests
        for part in digest.parts
        if digest.header and (times := [at for one in part.slots for at in (one.first, one.last)])
    ]
    for file, (header, first, last) in catalogue.files.items():
        started = header.started or END_OF_TIME
        if any(first <= end and start <= last and started <= born for start, end, born in spans):
            yield file
