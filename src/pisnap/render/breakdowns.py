"""The plain breakdowns of the cost, each declared once for the page, the terminal and CSV."""

from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from operator import attrgetter
from typing import Any, NamedTuple

from pisnap import formats
from pisnap.query import NO_BRANCH_NAME, UNASSIGNED
from pisnap.render import words
from pisnap.report.dto.report import Report
from pisnap.report.views import Amount, amount, bounded

Rows = Sequence[Any]  # rows of a report, each with a `usage`
_MOST_NAMES = 4


class Detail(NamedTuple):
    """A column between a breakdown's names and its amounts."""

    heading: str
    classes: str  # as a page's table takes them. The terminal leaves out a "minor" column
    of_rows: Callable[[Rows], str]  # of one row, or of all those that there is no room for
    total: Callable[[Report], str | None]  # None if the report does not have this column

    @property
    def spec(self) -> str:
        """The column as the page's `table` macro takes it."""
        return f"{self.heading}|{self.classes}"


class ShownRow(NamedTuple):
    """A row of a breakdown as it is shown."""

    label: str  # empty for the work that belongs to no row
    details: list[str]
    amount: Amount
    share: Decimal | None = None
    tag: str = ""
    key: Hashable = None  # by which the browser finds the filter for this row


class ShownRows(NamedTuple):
    """A breakdown as it is shown, from top to bottom."""

    single: list[ShownRow]
    others: ShownRow | None  # the sum of the rows that there is no room for
    unassigned: ShownRow | None  # always in sight, as it says how much the other lines leave open


class Breakdown(NamedTuple):
    title: str
    heading: str
    noun: str  # for one row; also the browser's parameter that narrows a page to it
    plural: str
    rows: Callable[[Report], Rows | None]
    most: int  # lines on a page
    unfolded: int  # of which this many are in sight at first
    has_shares: bool = False
    is_dense: bool = False
    details: tuple[Detail, ...] = ()
    label: Callable[[Any], str | None] = attrgetter("name")
    key: Callable[[Any], Hashable] = attrgetter("name")
    tag: Callable[[Any], str] = lambda row: ""
    is_unassigned: Callable[[Any], bool] = lambda row: False
    nameless: str = ""  # what to call a row that has no label
    if_empty: str = ""
    csv: str = ""  # the fields of a row that its CSV table has before the usage; empty if no table

    def columns(self, report: Report) -> list[Detail]:
        return [detail for detail in self.details if detail.total(report) is not None]

    def assigned_rows(self, report: Report) -> Rows:
        return [row for row in self.rows(report) or () if not self.is_unassigned(row)]

    def lines(self, report: Report, most: int) -> ShownRows:
        """The breakdown in at most `most` lines, and one more for any unassigned work."""
        columns = self.columns(report)

        def line(label: str, rows: Rows, **more: Any) -> ShownRow:
            details = [column.of_rows(rows) for column in columns]
            return ShownRow(label, details, amount(*(row.usage for row in rows)), **more)

        def single(row: Any) -> ShownRow:
            share = row.cost_percent if self.has_shares and row.usage.cost.effective else None
            label = self.label(row) or ""
            return line(label, [row], share=share, tag=self.tag(row), key=self.key(row))

        shown, rest = bounded(self.assigned_rows(report), most)
        others = line(f"{len(rest):,} other {self.plural}", rest) if rest else None
        unassigned = map(single, filter(self.is_unassigned, self.rows(report) or ()))
        return ShownRows(list(map(single, shown)), others, next(unassigned, None))

    def folded(self, report: Report) -> ShownRow:
        """The sum of the rows that are out of sight at first."""
        rows = self.assigned_rows(report)[self.unfolded :]
        details = [column.of_rows(rows) if rows else "" for column in self.columns(report)]
        label = f"{len(rows):,} more {self.plural}"
        return ShownRow(label, details, amount(*(row.usage for row in rows)))

    def total(self, report: Report) -> ShownRow:
        details = [column.total(report) or "" for column in self.columns(report)]
        return ShownRow("Total", details, amount(report.totals))


def _count(heading: str, field: str, total: Callable[[Report], int]) -> Detail:
    return Detail(
        heading,
        "minor",
        lambda rows: formats.number(sum(map(attrgetter(field), rows))),
        lambda report: formats.number(total(report)),
    )


def _cache_reuse(rows: Rows) -> str:
    return "" if rows[1:] else formats.percent(rows[0].usage.cache_reuse.percent)


def _projects(rows: Rows) -> str:
    names = () if rows[1:] else rows[0].projects
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def _project_of_branch(rows: Rows) -> str:
    return "" if rows[1:] else rows[0].project or ""


def _has_several_projects(report: Report) -> bool:
    return bool(report.project_branches and report.projects[1:])


def _paid(rows: Rows) -> str:
    return words.paid_total(*(row.paid for row in rows))


# fmt: off
BREAKDOWNS = {
    "clients": Breakdown(
        "Clients", "Client", "client", "clients",
        lambda report: report.clients.rows if report.clients else (), most=50, unfolded=50,
        details=(
            Detail("Projects", "text minor", _projects, lambda report: ""),
            Detail(
                "Work time", "",
                lambda rows: formats.hours(sum(row.work_ms for row in rows)),
                lambda report: formats.hours(report.work.work_ms) if report.work else None),
            Detail(
                "Paid", "", _paid,
                lambda report: words.paid_total(report.paid) if report.paid else None),
        ),
        key=attrgetter("key"), is_unassigned=lambda row: row.key is None,
        nameless="Assigned to no client", if_empty="No client’s work was logged.",
        csv="key name work_ms"),
    "projects": Breakdown(
        "Projects", "Project", "project", "projects",
        attrgetter("projects"), most=25, unfolded=8, has_shares=True,
        details=(_count("Sessions", "sessions", attrgetter("activity.sessions")),),
        if_empty="No project was active.", csv="name sessions"),
    "models": Breakdown(
        "Models", "Model", "model", "models",
        attrgetter("models"), most=20, unfolded=8, has_shares=True,
        details=(
            _count("Responses", "generations", attrgetter("activity.generations")),
            Detail(
                "Cache reuse", "minor", _cache_reuse,
                lambda report: formats.percent(report.totals.cache_reuse.percent)),
        ),
        tag=lambda row: "subscription" if row.billing == "subscription" else "",
        if_empty="No model was used.", csv="name billing generations"),
    "sources": Breakdown(
        "Coding agents", "Agent", "source", "agents",
        attrgetter("sources"), most=15, unfolded=15, is_dense=True,
        details=(_count(
            "Sessions", "sessions", lambda report: sum(row.sessions for row in report.sources)),),
        label=attrgetter("title"), csv="name title sessions"),
    "git_branches": Breakdown(
        "Git branches", "Branch", "branch", "branches",
        # A report of 0.2 has branches by their names alone.
        lambda report: report.project_branches or report.branches,
        most=15, unfolded=6, is_dense=True,
        details=(Detail(
            "Project", "text", _project_of_branch,
            lambda report: "" if _has_several_projects(report) else None),),
        key=lambda row: (row.name, getattr(row, "project", None)),
        tag=lambda row: "inferred" if row.is_inferred else "",
        is_unassigned=lambda row: row.name == NO_BRANCH_NAME, csv="name project is_inferred"),
    "people": Breakdown(
        "People", "Person", "person", "people",
        attrgetter("people"), most=15, unfolded=6, is_dense=True,
        is_unassigned=lambda row: row.name == UNASSIGNED, csv="name"),
}
# fmt: on
