"""What the form holds: the reader's own words, even when they gave no report."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from pisnap.query import Query
from pisnap.ui.addresses import FILTERS, RANGE, Address
from pisnap.ui.choices import filter_values, query_of
from pisnap.ui.refusals import Refusal


@dataclass(frozen=True)
class Form:
    here: Address
    start: Query  # the command line's

    @cached_property
    def dates(self) -> Query | None:
        """A query with the chosen range, unless that makes no sense."""
        given = {name: [self.here.get(name)] for name in RANGE if name in self.here.parameters}
        with suppress(Refusal):
            return query_of(Address(self.here.root, "page", "global", "", given), self.start)
        return None

    def day(self, name: str) -> str:
        if self.dates is None:
            return self.here.get(name)
        return str((self.dates.first if name == "from" else self.dates.last) or "")

    def day_type(self, name: str) -> str:
        """A date field would show nothing of a mistyped day."""
        with suppress(ValueError):
            if not (day := self.day(name)) or str(date.fromisoformat(day)) == day:
                return "date"
        return "text"

    def values(self, name: str) -> tuple[str, ...]:
        return filter_values(self.here, self.start, name)

    @property
    def filters(self) -> list[tuple[str, str]]:
        """Those that narrow this page, each a parameter and a value."""
        names = {"statement": ("project",), "session": (), "current": ()}
        applied = names.get(self.here.target, FILTERS)
        return [(name, value) for name in applied for value in self.values(name)]

    def without(self, *filters: tuple[str, str]) -> Address:
        link = self.here
        for name in dict(filters):
            rest = [value for value in self.values(name) if (name, value) not in filters]
            # Only an empty parameter clears an option of the command line.
            has_option = bool(filter_values(link.with_filter(name, ()), self.start, name))
            link = link.with_filter(name, [""] if has_option and not rest else rest)
        return link

    def carried(self, *shown: str) -> list[tuple[str, str]]:
        """The parameters that a form with these fields must send along, hidden."""
        pairs = self.here.parameters.items()
        return [(name, value) for name, values in pairs if name not in shown for value in values]
