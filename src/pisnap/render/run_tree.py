"""Subagent runs, nested under the runs that started them."""

from collections.abc import Sequence
from typing import NamedTuple

from pisnap.report.dto.activity import AgentRun
from pisnap.report.dto.base import Usage

# Deeper runs are listed at this depth, or a long chain would leave no room for their names.
_DEEPEST = 4


class Node(NamedTuple):
    run: AgentRun
    children: list["Node"]
    usages: list[Usage]  # its own and that of every run under it, shown or not


def run_tree(runs: Sequence[AgentRun], shown: Sequence[AgentRun]) -> list[Node]:
    """The launches among `shown`, given all `runs` in depth-first order."""
    numbers = {run.number for run in shown}
    roots: list[Node] = []
    path: list[Node] = []
    for run in runs:
        del path[min(run.depth, _DEEPEST) :]
        node = Node(run, [], [])
        if run.number in numbers:
            (path[-1].children if path else roots).append(node)
        path.append(node)
        if run.usage and run.usage.coverage.records:
            for holder in path:
                holder.usages.append(run.usage)
    return roots
