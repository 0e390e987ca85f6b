"""Loading one session, reading only the files that bear on it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from pisnap.accounting.history import Focus, History, LogFile, Scope, Session
from pisnap.accounting.lineage import PathIndex, enclosing_files
from pisnap.errors import FileError
from pisnap.loading.choose import Catalogue
from pisnap.loading.digests import Reading, Request, get_digests
from pisnap.loading.files import (
    Digested,
    adopt_split,
    assemble,
    digest_files,
    packed_copies,
    problems_in,
)
from pisnap.loading.postings import read_postings
from pisnap.records.digest import Digest
from pisnap.records.instants import END_OF_TIME
from pisnap.records.ledger import Tree
from pisnap.records.packed import pack
from pisnap.sources.pi.discover import FoundFile
from pisnap.sources.pi.events import read_tree


def load_focus(
    catalogue: Catalogue, chosen: Sequence[FoundFile], scope: Scope, until: int, reading: Reading
) -> History:
    found = {file.path: file for file in chosen}
    digested = _digest_related(catalogue, chosen, reading)
    catalogue.delegated.move_to_launching_projects(digested)
    tasks = catalogue.delegated.tasks
    session = _narrowed(assemble(digested, tasks, reading, found), found)
    trees = {file: read_tree(file.path, file.digest.size, until) for file in session.files}
    branches = {file: _launch_branch(file, trees) for file in session.subagents}

    postings = [
        posting._replace(branch=(number, tree.branch_of.get(posting.event.key, 0)))
        for number, (file, tree) in enumerate(trees.items())
        for posting in read_postings(file)
    ]
    postings += [
        posting._replace(branch=branch)
        for file, branch in branches.items()
        for posting in read_postings(file)
    ]
    paths = {file.path for file in session.all_files}
    # A file without a header is here only because it lies where a subagent's would.
    own = [(file, digest) for file, digest in digested if file.path in paths or not digest.header]
    problems = problems_in(own)
    if scope == "active":
        for file, tree in trees.items():
            _keep_active_branch(file, found[file.path], tree, reading)
        session.subagents = [file for file, (_, branch) in branches.items() if branch == 0]
    return History([session], problems, Focus(session, scope, postings), agent_tasks=tasks)


def _digest_related(
    catalogue: Catalogue, chosen: Sequence[FoundFile], reading: Reading
) -> Digested:
    """The chosen files, whatever may be their subagents, and whatever they may have copied."""
    index = PathIndex((file.path, file) for file in catalogue.files)
    offspring: dict[str, list[FoundFile]] = {}
    for file in (*catalogue.files, *catalogue.others):
        seen = catalogue.files.get(file)
        parent = seen and index.parent(seen.header.parent)
        for path in (*enclosing_files(file.path), *([parent.path] if parent else [])):
            offspring.setdefault(path, []).append(file)

    family: dict[FoundFile, Digest] = {}
    wanted = list(chosen)
    while wanted:
        family.update(digest_files(wanted, reading))
        children = [child for file in wanted for child in offspring.get(file.path, ())]
        children += [
            child
            for file in wanted
            for part in family[file].parts
            for slot in part.slots
            for note in slot.runs
            if note.child and (child := index.child(note.child))
        ]
        ids = {catalogue.files[file].header.id for file in wanted if file in catalogue.files}
        saved = (
            task.note.child for task in catalogue.delegated.tasks if task.parent_session in ids
        )
        children += filter(None, map(index.child, saved))
        wanted = [child for child in dict.fromkeys(children) if child not in family]

    # A copy keeps its time, so its original is in a file that is no younger and spans that time.
    spans = [
        (slots[0].first, slots[-1].last, digest.header.started or END_OF_TIME)
        for digest in family.values()
        for part in digest.parts
        if digest.header and (slots := sorted(part.slots, key=lambda slot: slot.last))
    ]
    elders = [
        file
        for file, (header, first, last) in catalogue.files.items()
        if file not in family
        and any(
            first <= end and start <= last and (header.started or END_OF_TIME) <= born
            for start, end, born in spans
        )
    ]
    return [*family.items(), *digest_files(elders, reading)]


def _narrowed(sessions: Sequence[Session], chosen: dict[str, FoundFile]) -> Session:
    """The chosen files of their session, with the subagents that they launched."""
    for session in sessions:
        if files := [file for file in session.files if file.path in chosen]:
            launched = [file for file in session.subagents if _top_launch(file)[0] in files]
            return replace(session, files=files, subagents=launched)
    raise FileError(f"cannot read {next(iter(chosen))}")


def _top_launch(file: LogFile) -> tuple[LogFile, int]:
    """The top-level file above a subagent, and when it launched the chain that leads there."""
    started = 0
    while file.launcher:
        file, started = file.launcher, file.header.started or 0
    return file, started


def _launch_branch(file: LogFile, trees: dict[LogFile, Tree]) -> tuple[int, int]:
    """A subagent belongs to the branch that was being written when it started."""
    root, started = _top_launch(file)
    timeline = trees[root].timeline
    position = bisect_right(timeline, started, key=lambda point: point[0])
    return list(trees).index(root), timeline[position - 1][1] if position else 0


def _keep_active_branch(file: LogFile, found: FoundFile, tree: Tree, reading: Reading) -> None:
    if elsewhere := [key for key, branch in tree.branch_of.items() if branch]:
        request = Request(found, apart=packed_copies(file), without=pack(elsewhere))
        adopt_split(file, get_digests([request], reading)[0], request.apart)
