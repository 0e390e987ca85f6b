"""Loading one session, reading only the files that bear on it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from pisnap.accounting.history import Focus, History, LogFile, Scope, Session
from pisnap.errors import FileError
from pisnap.loading.choose import Catalogue
from pisnap.loading.digests import Reading, Request, get_digests
from pisnap.loading.files import (
    adopt_split,
    assemble,
    packed_copies,
    problems_in,
)
from pisnap.loading.postings import read_postings
from pisnap.loading.related import digest_related
from pisnap.records.ledger import Tree
from pisnap.records.packed import pack
from pisnap.sources.pi.discover import FoundFile
from pisnap.sources.pi.events import read_tree


def load_focus(
    catalogue: Catalogue, chosen: Sequence[FoundFile], scope: Scope, until: int, reading: Reading
) -> History:
    found = {file.path: file for file in chosen}
    digested = digest_related(catalogue, chosen, reading)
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
