"""Logs that an integration's extension keeps for itself in the agent directory."""

import os
from typing import Any

from pisnap.extensions import integrations
from pisnap.facts.instants import parse_instant
from pisnap.facts.integration import Observation
from pisnap.facts.problems import Code, Located, Problem, unreadable
from pisnap.sources.lenient import decode_record
from pisnap.sources.lines import time_in_fragment
from pisnap.textfiles import numbered_lines


def read_extension_logs(
    agent_dir: str | os.PathLike[str], observed: list[Observation], problems: list[Located]
) -> None:
    for integration in integrations.REGISTRY:
        if not (
            integration.log and os.path.lexists(path := os.path.join(agent_dir, integration.log))
        ):
            continue
        try:
            for number, line in numbered_lines(path):
                event = decode_record(line, dict[str, Any]) or {}
                if at := parse_instant(event.get("timestamp")):
                    counts = integrations.observe(integration, event)
                    observed.append(Observation(at, integration.key, counts))
                elif line.strip():
                    problem = Problem(Code.UNREADABLE_LINE, number, time_in_fragment(line))
                    problems.append(Located(path, problem))
        except OSError as error:
            problems.append(Located(path, unreadable(error)))
