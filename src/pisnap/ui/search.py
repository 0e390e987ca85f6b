"""Searching the list of sessions, and saying what matched."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SessionRow


class Match(NamedTuple):
    field: str
    text: str


class Found(NamedTuple):
    """The sessions that a search found, those that it left out, and what matched."""

    rows: list[SessionRow]
    others: list[SessionRow]
    matches: dict[tuple[str, str], list[Match]]  # by a session's id and project

    @property
    def fields(self) -> Counter[str]:
        """In how many sessions each field matched."""
        fields = (dict(matches) for matches in self.matches.values())
        return Counter(field for matched in fields for field in matched)

    @property
    def has_cost(self) -> bool:
        """Whether the sessions' cost answers the search. A model's is only a part of theirs."""
        return len(self.fields) == 1 and "model" not in self.fields


def search(report: Report, typed: str) -> Found:
    """The sessions that have the phrase in any case or, if none has, each of its words."""
    words = typed.casefold().split()
    if not words:
        return Found(list(report.sessions), [], {})
    phrase = _having(report, [" ".join(words)])
    return phrase if phrase.rows else _having(report, words)


def _having(report: Report, words: Sequence[str]) -> Found:
    found = Found([], [], {})
    for row in report.sessions:
        texts = [(match, match.text.casefold()) for match in _searched(report, row)]
        if all(any(word in text for _, text in texts) for word in words):
            found.rows.append(row)
            found.matches[row.id, row.project] = [
                match for match, text in texts if any(word in text for word in words)
            ]
        else:
            found.others.append(row)
    return found


def _searched(report: Report, row: SessionRow) -> Iterator[Match]:
    yield Match("name", row.name or "")
    yield Match("id", row.id)
    yield Match("project", row.project)
    yield Match("agent", report.agent_title(row.source or ""))
    yield from (Match("model", model) for model in row.models)
