"""Providers' cost exports. A file is read whole or refused: a guessed amount would mislead.

charge    one row's cost, on a day in UTC
export    the charges of one file or of several, and the days that they cover
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

MAX_EXPORT_BYTES = 128 * 2**20
SEARCH = "web search"


class Charge(NamedTuple):
    """One row's cost, in nano-dollars."""

    day: date
    item: str  # a model as the export spells it, or a service; empty if it names neither
    amount: int
    is_tokens: bool = True
    keys: tuple[str, ...] = ()  # the names and ids of its key and project, the most telling first
    discount: int = 0  # below the list price
    paid_elsewhere: int = 0  # through the user's own key at another provider
    request: str = ""  # its id, if the export has a row for each request


class Export(NamedTuple):
    file_names: tuple[str, ...]
    provider: str  # as logs name it; empty for a plain table
    charges: Sequence[Charge]
    days: frozenset[date]  # those that it covers, with or without a charge
    states_range: bool = False  # `days` is the range that was downloaded, not just that of its rows
