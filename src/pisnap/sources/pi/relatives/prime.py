"""Prime Agent, which adds a subagent's usage to that of the response that launched it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pisnap.facts.history import LogFile
from pisnap.facts.log import Action, Kind, Summary, SummaryMatch
from pisnap.facts.problems import Code, Located, Problem
from pisnap.facts.tally import Tally
from pisnap.sources.lenient import decode_loosely, text_in
from pisnap.sources.pi.entries import Entry, PiUsage
from pisnap.sources.pi.summaries import take
from pisnap.sources.pi.usage import tally_of

CHILD_USAGE_TYPE = "child_usage_attributed"
CHILDREN_FOLDER = "session-artifacts"  # beside the session folder
AGENT = "subagent"  # its subagents have no roles


class ChildUsage(NamedTuple):
    summary: Summary
    response_id: str
    response: Tally | None  # that response's usage without this subagent's


def depth_of(header: Entry) -> int | None:
    """How many launchers are above a log; None if it is not Prime Agent's."""
    depth = bytes(header.rlm_depth)
    return int(depth) if depth.isdigit() and len(depth) < 10 else None


def doubtful_forks(files: Sequence[LogFile]) -> Iterator[Located]:
    """Forks of a missing log that may hold its subagents' usage, with no entry to say how much."""
    orphans = [file for file in files if file.header.parent and not file.parent]
    children = [file for file in orphans if file.log.agent == AGENT]
    for fork in (file for file in orphans if children and not file.is_subagent):
        header, times = fork.header, fork.log.steps.at
        is_told = any(times[step] < header.born for step in fork.log.summaries)
        launches = [child.header.born for child in children if child.header.parent == header.parent]
        if launches and times and not is_told and times[0] <= min(launches) < header.born:
            yield Located(
                fork.path, Problem(Code.POSSIBLE_REPEAT, at=times[0], until=min(launches))
            )


def child_usage(entry: Entry) -> ChildUsage | None:
    child = decode_loosely(entry.child_usage, PiUsage)
    if child is None:
        return None
    spent, both = tally_of(child), decode_loosely(entry.aggregate_usage, PiUsage)
    response = take(spent, tally_of(both))[1] if both else None
    summary = Summary(Action(Kind.SUBAGENT), spent, SummaryMatch.POOL)
    return ChildUsage(summary, text_in(entry.target_id), response)
