"""What a URL asks for, and the URL that asks for something."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal
from urllib.parse import quote, urlencode

from pisnap.days import month_of
from pisnap.query import FIELDS, FILTERS, Target
from pisnap.ui.guard import not_found

Form = Literal["page", "api", "snapshot", "json", "csv"]
# A report's target, or one of the issuer's two pages that are no report.
Page = Target | Literal["books", "reconcile"]
Parameters = dict[str, list[str]]

_PREFIXES: dict[Form, str] = {
    "api": "api/v1/reports/",
    "snapshot": "download/snapshot/",
    "json": "download/json/",
    "csv": "download/csv/",
    "page": "",
}
_SINGLE: tuple[Page, ...] = ("global", "history", "current", "books", "reconcile")
_KEYED: dict[Page, str] = {"session": "sessions/", "statement": "statements/"}
MOST_VALUES = 50  # of one filter
RANGE = ("preset", "month", "from", "to")
# To a reader, the agent is a filter like the others, though it narrows what is read.
ALL_FILTERS = (*FILTERS, FIELDS["sources"])
# A statement has its own client, and work time has no model.
STATEMENT_FILTERS = tuple(row for row in ALL_FILTERS if row.name not in ("client", "models"))
# A statement is a whole bill, so the filters that would cut it travel through it under other names.
_KEPT = {row.parameter: f"kept-{row.parameter}" for row in STATEMENT_FILTERS}
# The others are about one page, and are left behind on the way to another.
_LASTING = {*RANGE, *(row.parameter for row in ALL_FILTERS), *_KEPT.values()}
_LASTING |= {"theme", "scope", "q", "sort"}
# These choose among a report's rows, and a download has them all.
_OF_PAGES = ("sort", "page", "q", "within", "finding", "of", "order")
PARAMETERS = {*_LASTING, *_OF_PAGES, "in", "reference", "typed-for", "table", "year"}


@dataclass(frozen=True)
class Address:
    root: str = field(repr=False)
    form: Form
    target: Page
    key: str  # a session's id or a client's key
    parameters: Parameters

    @classmethod
    def parse(cls, root: str, path: str, parameters: Parameters) -> "Address":
        form = next(form for form, prefix in _PREFIXES.items() if path.startswith(prefix))
        rest = path.removeprefix(_PREFIXES[form]) if path else "global"
        for target in _SINGLE:
            if rest == target:
                return cls(root, form, target, "", parameters)
        for target, prefix in _KEYED.items():
            if rest.startswith(prefix) and rest != prefix:
                return cls(root, form, target, rest.removeprefix(prefix), parameters)
        raise not_found()

    @property
    def is_session(self) -> bool:
        return self.target in ("current", "session")

    @property
    def is_report(self) -> bool:
        return self.target not in ("books", "reconcile")

    def get(self, name: str) -> str:
        return self.parameters.get(name, [""])[-1].strip()

    def to(self, target: Page, key: str = "") -> "Address":
        """Another page, with the same choices."""
        kept = {name: values for name, values in self.parameters.items() if name in _LASTING}
        for names in _KEPT.items():
            old, new = names if target == "statement" else names[::-1]
            if old in kept:
                kept.setdefault(new, kept.pop(old))
        return Address(self.root, "page", target, key, kept)

    def as_form(self, form: Form) -> "Address":
        return replace(self.changed(**dict.fromkeys(_OF_PAGES)), form=form)

    def with_range(self, **choice: str) -> "Address":
        """The first page of another range."""
        return self.changed(**dict.fromkeys((*RANGE, "page")) | choice)

    def in_period(self, **choice: str) -> "Address":
        """Another range, to which the number of this range's invoice does not follow."""
        return self.with_range(**choice).changed(reference=None)

    def in_month(self, month: date) -> "Address":
        return self.in_period(month=month_of(month))

    def as_submitted(self) -> "Address":
        """This address less a reference that the form only carried along to other days."""
        before = self.get("typed-for").split("|", 2)
        is_stale = before[2:] == [self.get("reference")]
        is_stale &= before[:2] != [self.get("from"), self.get("to")]
        return self.changed(**dict.fromkeys(["typed-for", *["reference"] * is_stale]))

    def changed(self, /, **changes: str | int | None) -> "Address":
        """None removes a parameter."""
        kept = {name: values for name, values in self.parameters.items() if name not in changes}
        given = {name: [str(value)] for name, value in changes.items() if value is not None}
        return replace(self, parameters=kept | given)

    def with_filter(self, name: str, values: Sequence[str]) -> "Address":
        """The first page with other values for one filter; none removes the parameter."""
        rest = self.changed(**{name: None, "page": None})
        return replace(rest, parameters=rest.parameters | {name: list(values)}) if values else rest

    @property
    def path(self) -> str:
        if (self.form, self.target) == ("page", "global"):
            return self.root
        name = _KEYED[self.target] + quote(self.key, safe="") if self.key else self.target
        return self.root + _PREFIXES[self.form] + name

    def __str__(self) -> str:
        query = urlencode(self.parameters, doseq=True)
        return f"{self.path}?{query}" if query else self.path
