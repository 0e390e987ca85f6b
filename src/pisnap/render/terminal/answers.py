"""Findings, budgets and what changed."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pisnap import formats
from pisnap.render import answers
from pisnap.render.terminal.tables import Column, Table, section
from pisnap.render.terminal.text import NOTICE, STRONG, muted, styled
from pisnap.report.dto.report import Report

_MOST_SHIFTS = 3


def findings(report: Report) -> RenderableType | None:
    lines: list[RenderableType] = [Text(why)] if (why := answers.why(report)) else []
    for one in report.findings or ():
        head = styled(f"{formats.money(one.cost)} {answers.title(one)}", STRONG)
        details = Group(Text(one.advice), muted(answers.extent(one) + answers.where(one, report)))
        lines += [head, Padding.indent(details, 2)]
    for budget in report.budgets or ():
        text = f"The {budget.name}: {budget.standing}."
        lines.append(styled(text, NOTICE if budget.projected > budget.limit else ""))
    lines += [Text(answers.what_if(row)) for row in report.what_if or ()]
    return section("Findings", *lines) if lines else None


def changes(report: Report) -> RenderableType | None:
    if not (before := report.previous) or not (before.models or before.projects):
        return None
    columns = Column("Model or project", "name"), Column("Before"), Column("Now"), Column("Change")
    rows = [
        (one.name, formats.money(one.before), formats.money(one.now), answers.shift(one))
        for one in (*before.models[:_MOST_SHIFTS], *before.projects[:_MOST_SHIFTS])
    ]
    return section(f"Largest changes from {answers.trend(before)[1]}", Table(columns, rows))
