"""Each provider's columns, and what a row of them charges.

Columns are found by name, as providers add some every few months. Those that hold e-mail addresses
and locations are never read.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, date, datetime
from typing import NamedTuple

from pisnap.exports import SEARCH, Charge
from pisnap.exports.cells import Amounts, Days
from pisnap.facts.text import clean_name

_DAY_SECONDS = 86_400
_TOKEN_LINE = re.compile(r"(?:.*\| *)?([^,|]+), *[^,]*(?:input|output|cache).*", re.IGNORECASE)


class Row(NamedTuple):
    """A row's cells by column. A cell that cannot be read is a ValueError that names it."""

    cells: Mapping[str, str]
    days: Days
    amounts: Amounts

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def name(self, column: str) -> str:
        if "\ufffd" in (text := self.text(column)):
            raise ValueError(f"{column} is not UTF-8 text; save the file as CSV UTF-8")
        return "" if text == "--" else clean_name(text)

    def names(self, *columns: str) -> tuple[str, ...]:
        return tuple(filter(None, map(self.name, columns)))

    def day(self, column: str) -> date:
        try:
            return self.days.read(self.text(column))
        except ValueError as error:
            raise ValueError(f"{column} {self.text(column)[:40]!r} {error}") from None

    def amount(self, column: str, if_empty: int | None = None) -> int:
        if if_empty is not None and not self.text(column):
            return if_empty
        try:
            return self.amounts.read(self.text(column))
        except ValueError as error:
            raise ValueError(f"{column} {self.text(column)[:40]!r} {error}") from None

    def require_dollars(self, column: str) -> None:
        if self.text(column).lower() not in ("", "usd", "$"):
            raise ValueError(f"{column} is {self.text(column)[:40]!r}; only US dollars are read")


class Layout(NamedTuple):
    provider: str
    day: str  # the column of a row's day
    money: tuple[str, ...]  # the columns of dollars, the row's cost first
    charges: Callable[[Row], Iterator[Charge]]


def _anthropic(row: Row) -> Iterator[Charge]:
    amount, kind = row.amount("cost_usd"), row.name("cost_type").lower()
    if not kind and row.text("model") == "--":  # before there was such a column
        kind = row.name("usage_type") or "other"
    is_tokens = kind in ("", "token", "tokens")
    yield Charge(
        row.day("usage_date_utc"),
        row.name("model") if is_tokens else _service(kind),
        amount,
        is_tokens,
        row.names("api_key", "workspace", "api_key_id"),
        discount=max(row.amount("list_price_usd", amount) - amount, 0),
    )


def _openai(row: Row) -> Iterator[Charge]:
    row.require_dollars("amount_currency")
    start, end = (_seconds(row.text(column)) for column in ("start_time", "end_time"))
    if start and end and end - start > _DAY_SECONDS:
        raise ValueError("it spans several days; download the costs by day")
    line = row.name("line_item")
    model = _TOKEN_LINE.fullmatch(line)
    is_tokens = bool(model or not line or row.text("quantity_unit").lower() == "tokens")
    yield Charge(
        # A spreadsheet shortens the seconds to 1.79E+09.
        _utc_day(start) if start else row.day("start_time_iso"),
        model[1].strip() if model else line if is_tokens else _service(line),
        row.amount("amount_value", None if line else 0),  # an idle day is a row of blanks
        is_tokens,
        row.names("project_name", "api_key_name", "api_key_id", "project_id"),
    )


def _openrouter(row: Row) -> Iterator[Charge]:
    request = row.text("generation_id")
    try:
        day = row.day("created_at")
    except ValueError:
        # Excel saves a time with milliseconds as its minutes and seconds alone.
        if not (began := re.match(r"gen-([1-6]\d{9})-", request)):
            raise
        day = _utc_day(int(began[1]))
    rest, keys = row.amount("cost_total", 0), row.names("api_key_name")
    for column, service in (("cost_web_search", SEARCH), ("cost_file_processing", "files")):
        if (fee := min(row.amount(column, 0), rest)) > 0:
            rest -= fee
            yield Charge(day, service, fee, is_tokens=False, keys=keys, request=request)
    model, elsewhere = row.name("model_permaslug"), row.amount("byok_usage_inference", 0)
    yield Charge(day, model, rest, keys=keys, paid_elsewhere=elsewhere, request=request)


def _plain(row: Row) -> Iterator[Charge]:
    row.require_dollars("currency")
    item = row.name("model")
    is_search = _service(item) == SEARCH
    day, amount = row.day("day"), row.amount("amount")
    yield Charge(day, SEARCH if is_search else item, amount, not is_search, row.names("key"))


def _service(name: str) -> str:
    spaced = name.lower().replace("_", " ")
    return SEARCH if SEARCH in spaced else spaced


def _seconds(text: str) -> int | None:
    return int(text[:10]) if re.fullmatch(r"[1-6]\d{9}(\.0+)?", text) else None


def _utc_day(seconds: int) -> date:
    return datetime.fromtimestamp(seconds, UTC).date()


_OPENROUTER_MONEY = "cost_total", "cost_web_search", "cost_file_processing", "byok_usage_inference"
_OPENAI = Layout("openai", "start_time_iso", ("amount_value",), _openai)
_OPENAI_TIMES = {"start_time", "end_time", "start_time_iso", "end_time_iso"}
# By the columns that a header must have.
_LAYOUTS = {
    ("usage_date_utc", "cost_usd"): Layout(
        "anthropic", "usage_date_utc", ("cost_usd", "list_price_usd"), _anthropic
    ),
    ("start_time", "amount_value"): _OPENAI,
    ("created_at", "cost_total"): Layout(
        "openrouter", "created_at", _OPENROUTER_MONEY, _openrouter
    ),
    ("day", "model", "amount"): Layout("", "day", ("amount",), _plain),
}


def layout_of(columns: set[str]) -> Layout | None:
    if columns - {""} == _OPENAI_TIMES:  # for a range with no usage
        return _OPENAI
    return next((layout for needed, layout in _LAYOUTS.items() if columns.issuperset(needed)), None)


_ANTHROPIC_FILE = "the CSV of the Cost page in Anthropic's console (claude_api_cost_*.csv)"
_OPENAI_FILE = "the cost CSV of OpenAI's Usage page, grouped by line item and project (cost_*.csv)"
_PLAIN_FILE = "a CSV with the columns day,model,amount, in UTC and US dollars"
WHAT_TO_DOWNLOAD = (
    f"give {_ANTHROPIC_FILE}; {_OPENAI_FILE}; the CSV of OpenRouter's Activity page; "
    f"or, for any other provider, {_PLAIN_FILE}"
)
# What other files that people will try begin with or hold, and what to tell them.
_OTHER_KINDS = {
    r"\A(PK\x03\x04|\ufffd.{0,3}\x11)": "it is a workbook or a zip file; save the table as CSV",
    r"\A%PDF": f"it is a PDF, and an invoice has no days; {WHAT_TO_DOWNLOAD}",
    r"\A\s*[\[{]": f"it is JSON, and only CSV is read; {WHAT_TO_DOWNLOAD}",
    "usage_input_tokens": f"it counts tokens and has no costs; download {_ANTHROPIC_FILE}",
    "num_model_requests": f"it counts tokens and has no costs; download {_OPENAI_FILE}",
    "BilledCost": f"it is a FOCUS export, which has no column for the model; make {_PLAIN_FILE}",
}


def why_unknown(opening: str) -> str:
    """What to say of a file with no known header."""
    said = (advice for sign, advice in _OTHER_KINDS.items() if re.search(sign, opening))
    return next(said, f"it has no header of a cost export; {WHAT_TO_DOWNLOAD}")
