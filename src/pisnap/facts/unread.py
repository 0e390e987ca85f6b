"""Logs that are known to exist, and that a run was not asked to read."""

from typing import Literal, NamedTuple

from pisnap.facts.instants import END_OF_TIME, Span

# What leaves logs out: --source, `sources` in pisnap.toml, options that name other logs, or
# options that name a home without the archive of its deleted logs.
Narrowing = Literal["option", "setting", "named", "deleted"]


class Unread(NamedTuple):
    cause: Narrowing
    source: str  # empty if they may be any agent's
    person: str = ""  # empty if they may be anyone's
    span: Span = (0, END_OF_TIME)  # all of their work lies within it
