"""How a saved page differs from a fresh one, in words."""

from collections.abc import Iterator
from itertools import zip_longest

from pisnap.proof.page import Page

_MOST_DIFFERENCES = 40

# The tables that say which days, projects and models differ, and what their rows are.
_KEY_TABLES = {
    "reconciliation": "totals,",
    "lines": "statement",
    "cost": "day",
    "tokens": "day",
    "days": "day",
    "projects": "project",
    "models": "model",
    "sessions": "session",
}


def figure_differences(saved: Page, fresh: Page) -> list[str]:
    """The totals and table rows that differ."""
    shared = [table for table in saved.tables if table in fresh.tables]
    found = [
        line for table in shared if table in _KEY_TABLES for line in _rows(table, saved, fresh)
    ]
    found = found or [line for table in shared for line in _rows(table, saved, fresh)]
    totals = ((saved.labelled.get(id), fresh.labelled.get(id)) for id in ("total", "total-cost"))
    found[:0] = [
        f"The total is {was} in the file and {now} in the logs" for was, now in totals if was != now
    ]
    found = list(dict.fromkeys(found))
    if more := found[_MOST_DIFFERENCES:]:
        found[_MOST_DIFFERENCES:] = [f"and {len(more):,} more"]
    return found


def text_difference(saved: Page, fresh: Page) -> list[str]:
    """The first place at which the words differ, if there is one."""
    pages = saved.words(), fresh.words()
    for at, (old, new) in enumerate(zip_longest(*pages)):
        if old != new:
            was, now = (" ".join(words[max(at - 3, 0) : at + 4])[:200] for words in pages)
            return [f'The file says "{was}" where the logs give "{now}"']
    return []


def no_longer_found(saved: Page, fresh: Page) -> list[str]:
    return sorted(set(_sources(saved)) - set(_sources(fresh)))


def _rows(table: str, saved: Page, fresh: Page) -> Iterator[str]:
    old, new = saved.rows(table), fresh.rows(table)
    for label in old | new:
        what = f"{table} total" if label == "Total" else f"{_KEY_TABLES.get(table, table)} {label}"
        if label not in old or label not in new:
            yield f"{what}: only in the {'file' if label in old else 'logs'}"
            continue
        cells = ((head, was, new[label].get(head, was)) for head, was in old[label].items())
        if differing := next((cell for cell in cells if cell[1] != cell[2]), None):
            yield "{}: {} is {} in the file and {} in the logs".format(what, *differing)


def _sources(page: Page) -> list[str]:
    """Its sessions; or for a statement, which need not name any, its days."""
    if "total" in page.labelled:
        return [f"work on {day}" for day in page.rows("days") if day != "Total"]
    return [
        label.rpartition(" ")[2]
        for label, cells in page.rows("sessions").items()
        if cells.get("Project") and "Cost" in cells
    ]
