"""Subagents whose logs are absent, and the copies of their lines that a launcher's log may hold.

Versions 2.1.12 to 2.1.81 repeat a subagent's tool calls and their results in `progress` lines.
Those are read into a log of their own, which stands in for the subagent's as far as it goes.
"""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from pisnap.facts.history import LogFile
from pisnap.facts.log import Log
from pisnap.facts.problems import Code, Located, Problem
from pisnap.facts.text import clean_name
from pisnap.sources.claude.shapes import ClaudeLine
from pisnap.sources.lenient import BAD_JSON, Shape, decode_loosely

# Ends the name of a log that was read from progress lines. Archives hold such names.
_STAND_IN = ".progress.jsonl"


class _Progress(Shape):
    type: str = ""
    agent_id: str = ""
    message: ClaudeLine | None = None


_decode = msgspec.json.Decoder(_Progress).decode


def line_within(progress: ClaudeLine) -> ClaudeLine | None:
    """The line that a progress line repeats, as it would be in the subagent's own log."""
    try:
        data: _Progress | None = _decode(progress.data)
    except BAD_JSON:
        data = decode_loosely(progress.data, _Progress)
    if not (data and data.type in ("agent_progress", "skill_progress") and data.message):
        return None
    line, message = data.message, data.message.message
    if not (message and (line.type == "user" or (line.type == "assistant" and message.usage))):
        return None
    return replace(
        line,
        session_id=progress.session_id,
        cwd=progress.cwd,
        git_branch=progress.git_branch,
        is_sidechain=True,
        agent_id=data.agent_id or progress.parent_call or "unnamed",
    )


def stand_in_name(agent: str) -> str:
    """What a stand-in adds to its launcher's name, so that it lies beside the subagents' logs."""
    return f"/subagents/agent-{quote(clean_name(agent), safe='')}{_STAND_IN}"


def without_needless_stand_ins(files: Sequence[LogFile]) -> list[LogFile]:
    """These logs, less each stand-in whose requests a subagent's own log has in full."""
    wanted = {key for file in files if _is_stand_in(file) for key in _tokens(file.log)}
    logged: dict[int, int] = {}
    for file in files if wanted else ():
        if not (_is_stand_in(file) or wanted.isdisjoint(file.log.steps.key)):
            for key, tokens in _tokens(file.log).items():
                logged[key] = max(tokens, logged.get(key, 0))
    return [
        file
        for file in files
        if not _is_stand_in(file)
        or any(tokens > logged.get(key, 0) for key, tokens in _tokens(file.log).items())
    ]


def missing_subagents(files: Sequence[LogFile]) -> Iterator[Located]:
    """Each subagent that left no log. A stand-in is none, as it lacks the last request."""
    reported = {file.log.alias for file in files if not _is_stand_in(file)}  # or needs no report
    for file in files:
        log = file.log
        for step, notes in log.runs.items() if not log.relayed else ():
            for child in {note.child for note in notes if note.child} - reported:
                reported.add(child)
                yield _missing(file, log.steps.at[step])
    for file in files:
        if _is_stand_in(file) and file.log.alias not in reported:  # its launcher was cut short
            reported.add(file.log.alias)
            yield _missing(file.launcher or file, file.log.steps.at[0])


def _missing(launcher: LogFile, at: int) -> Located:
    return Located(launcher.path, Problem(Code.MISSING_SUBAGENT, at=at), launcher.is_archived)


def _is_stand_in(file: LogFile) -> bool:
    return file.name.endswith(_STAND_IN)


def _tokens(log: Log) -> dict[int, int]:
    """The tokens of each response, by its key."""
    keys = log.steps.key
    return {keys[step]: tokens for step, tokens in log.requests.tokens_by_step().items()}
