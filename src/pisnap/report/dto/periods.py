"""The glance: cost, tokens and work time for each of some periods."""

import datetime
from typing import Final, Literal

from pydantic import Field

from pisnap.report.dto.base import Count, Model, Paid, Usage
from pisnap.report.dto.caveats import Diagnostic, Prices

SCHEMA: Final = "pisnap.periods/1"
Unit = Literal["day", "week", "month"]


class PeriodRow(Model):
    """Both days are included. `workMs` is null under a model filter."""

    first: datetime.date = Field(alias="from")
    last: datetime.date = Field(alias="to")
    usage: Usage
    work_ms: Count | None
    paid: Paid | None = None  # for a whole month


class Periods(Model):
    """A row for each period with any work or fee.

    Weeks begin on Monday; the range may cut a period.
    """

    schema_id: Literal["pisnap.periods/1"] = Field(alias="schema")
    unit: Unit
    timezone: str
    rows: tuple[PeriodRow, ...]
    totals: Usage
    work_ms: Count | None
    paid: Paid | None = None  # if the range is of whole months
    prices: Prices | None
    diagnostics: tuple[Diagnostic, ...]
