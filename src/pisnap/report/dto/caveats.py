"""What comes with any total: the prices behind its estimate, and the damage in its logs."""

from typing import Annotated, Literal

from pydantic import Field

from pisnap.report.dto.base import Count, Dollars, Model, Number, Since


class PriceRow(Model):
    """US dollars per million tokens, for requests with more than `above` prompt tokens if set."""

    model: str
    source: Literal["configuration", "table"]
    service: str | None
    above: Count | None
    input: Number
    output: Number
    cache_read: Number | None
    cache_write: Number | None
    cache_write_1h: Number | None = Field(alias="cacheWrite1h")
    tokens: Count
    cost: Dollars
    searches: Annotated[Count, Since(3)] = 0  # of the web, which `cost` includes
    search: Annotated[Number | None, Since(3)] = None  # US dollars for one, if there were any


class Prices(Model):
    """`totals.cost.estimated` by its source, and the logged cost that it `replaced`.

    `table` names pisnap's price table, and is null if none of its prices was used.
    """

    table: str | None
    from_table: Dollars
    from_configuration: Dollars
    replaced: Dollars
    used: tuple[PriceRow, ...]


class Diagnostic(Model):
    code: str
    count: Count
    message: str
