"""The values of pisnap.toml, in the spellings that people type."""

import os
import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from pisnap.errors import UsageError
from pisnap.facts.paths import is_absolute, normal_path, plain_path
from pisnap.facts.text import printable
from pisnap.zones import zone


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, defer_build=True)


def spelled(value: object) -> str:
    is_plain = isinstance(value, Decimal) and abs(value.adjusted()) < 30
    return (f"{value:f}" if is_plain else str(value)).strip()


def _number(value: object) -> Decimal:
    text = spelled(value)
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,9})?", text):
        return Decimal(text)
    if found := re.fullmatch(r"(\d+),(\d+)", text):
        fix = f'write "{found[1]}.{found[2]}"'
        if len(found[2]) == 3 and not found[1].startswith("0"):
            fix = f'write "{found[1]}{found[2]}" if it separates thousands; otherwise use a point'
        raise ValueError(f"{text!r} has a comma; {fix}")
    raise ValueError(f'{text[:40]!r} is not a plain number of zero or more, such as "90" or "0.92"')


def _signed(value: object) -> Decimal:
    text = spelled(value)
    size = _number(text[1:] if text.startswith(("+", "-", "−")) else text)
    return -size if text.startswith(("-", "−")) else size


def _without_percent_sign(value: object) -> str:
    return spelled(value).removesuffix("%")


def _day(value: object) -> date:
    """A date, and nothing else: pydantic would read a bare number as seconds since 1970."""
    with suppress(ValueError):
        return date.fromisoformat(re.sub(r"[T ]00:00(:00)?$", "", str(value).strip()))
    raise ValueError(f"{str(value)[:40]!r} is not a date such as 2026-11-01")


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lines(value: object) -> object:
    return list(filter(str.strip, value.split("\n"))) if isinstance(value, str) else value


def _text(value: str) -> str:
    if not (text := printable(value).strip()):
        raise ValueError("cannot be empty")
    return text


def _zone(name: str) -> str:
    try:
        return zone(name).key
    except UsageError as error:
        raise ValueError(str(error)) from None


def _path(typed: str, info: ValidationInfo) -> str:
    """A path with `~` expanded to the home folder, and `./` to the configuration file's own."""
    if printable(typed) != typed:
        raise ValueError(f"{typed!r} holds an escape; put a Windows path in 'single quotes'")
    places = info.context or {}
    first, *rest = re.split(r"[/\\]", _text(typed))
    if first == "~" and "home" in places:
        return os.path.join(places["home"], *rest)
    if first in (".", "..") and "folder" in places:
        alone = "/." if normal_path(typed.strip()).endswith("/.") else ""  # without its subfolders
        return os.path.normpath(os.path.join(places["folder"], first, *rest)) + alone
    return typed.strip()


def _glob_or_exclusion(typed: str, info: ValidationInfo) -> str:
    typed = typed.lstrip(" ")
    return f"!{_path(typed[1:], info)}" if typed.startswith("!") else _path(typed, info)


def one_or_table(single: Any, table: Any) -> BeforeValidator:
    """A single value, or a table of them. As a union, an error would list the faults of both."""
    adapters = cache(lambda is_table: TypeAdapter(table if is_table else single))
    return BeforeValidator(lambda value: adapters(isinstance(value, dict)).validate_python(value))


def _main_folder(typed: str, info: ValidationInfo) -> str:
    path = normal_path(_path(typed, info)).removesuffix("/.")
    if not is_absolute(plain_path(path)):
        raise ValueError('name the main folder by its path, such as "~/acme-api"')
    return path


def _with_link_targets(globs: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """A file's globs, and also the real path of any that is typed through a symbolic link.

    An agent logs its working directory with all links resolved.
    """
    resolved = map(link_target, globs if info.context else ())
    return (*globs, *(glob for glob in dict.fromkeys(resolved) if glob not in globs))


def link_target(glob: str) -> str:
    """A glob or an exclusion with the links before its first wildcard followed."""
    if glob.startswith("!"):
        return f"!{link_target(glob[1:])}"
    if not os.path.isabs(glob):
        return glob
    if normal_path(glob).endswith("/."):
        folder = glob.rstrip("/\\")[:-2]
        return link_target(folder) + glob[len(folder) :]
    plain = re.split(r"[*?\[]", glob, maxsplit=1)[0]
    folder = plain if plain == glob else os.path.dirname(plain)
    real = os.path.realpath(folder)
    return glob if real == os.path.abspath(folder) else real + glob[len(folder) :]


def _folder(typed: str, info: ValidationInfo) -> str:
    return os.path.join((info.context or {}).get("folder", ""), _path(typed, info))


def _folder_or_login(typed: str, info: ValidationInfo) -> str:
    return typed.casefold() if re.fullmatch(r"~[^/\\]+", typed) else _folder(typed, info)


# Babel takes a while to import, and most runs have no client.
def _currency(code: str) -> str:
    from babel.numbers import is_currency

    if not is_currency(code.strip().upper()):
        raise ValueError(f'{code!r} is not a currency code such as "EUR" or "USD"')
    return code.strip().upper()


def _locale(name: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(name.strip().replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        raise ValueError(f'{name!r} is not a locale such as "de_DE" or "en_GB"') from None


def _month(text: str) -> str:
    if not re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", text):
        raise ValueError('a month is written like "2026-11"')
    return text


def check_exchange(currency: str, exchange: Decimal | dict[str, Decimal]) -> None:
    rates = exchange.values() if isinstance(exchange, dict) else [exchange]
    if currency == "USD" and any(rate != 1 for rate in rates):
        raise ValueError("has exchange rates, but its currency is USD; set `currency`")


Listed = BeforeValidator(_listed)
Lower = BeforeValidator(_lower)
Number = Annotated[Decimal, BeforeValidator(_number)]
Signed = Annotated[Decimal, BeforeValidator(_signed)]
Percent = Annotated[Number, Field(le=1000), BeforeValidator(_without_percent_sign)]
SignedPercent = Annotated[Signed, Field(ge=-100, le=1000), BeforeValidator(_without_percent_sign)]
Day = Annotated[date, BeforeValidator(_day)]
Whole = Annotated[int, BeforeValidator(_number)]
Text = Annotated[str, AfterValidator(_text)]
Texts = Annotated[tuple[Text, ...], Listed]
Lines = Annotated[tuple[Text, ...], BeforeValidator(_lines)]
Zone = Annotated[str, AfterValidator(_zone)]
MainFolder = Annotated[str, AfterValidator(_main_folder)]
Glob = Annotated[str, AfterValidator(_path)]
Globs = Annotated[tuple[Glob, ...], Listed]
ProjectGlobs = Annotated[
    tuple[Annotated[str, AfterValidator(_glob_or_exclusion)], ...],
    Listed,
    AfterValidator(_with_link_targets),
]
TypedPath = Annotated[str, AfterValidator(_folder)]
Folders = Annotated[tuple[TypedPath, ...], Listed]
Belongings = Annotated[tuple[Annotated[str, AfterValidator(_folder_or_login)], ...], Listed]
LocaleName = Annotated[str, AfterValidator(_locale)]
Currency = Annotated[str, AfterValidator(_currency)]
Amount = Annotated[Number, Field(le=10**8)]
Exchange = Annotated[Amount, Field(gt=0)]
ExchangeRates = Annotated[
    Decimal | dict[str, Decimal],
    one_or_table(Exchange, dict[Annotated[str, AfterValidator(_month)], Exchange]),
]


Keys = Annotated[tuple[Annotated[Text, Lower], ...], Listed]


class Dated(Section):
    """Something that holds on some days. Both ends are included."""

    first: Day | None = Field(default=None, alias="from")
    last: Day | None = Field(default=None, alias="to")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first and self.last and self.last < self.first:
            raise ValueError("`to` is before `from`")
        return self

    def holds_on(self, day: date) -> bool:
        return (self.first or day) <= day <= (self.last or day)

    def has_begun(self, day: date) -> bool:
        return (self.first or day) <= day

    def covers_month(self, day: date) -> bool:
        """Whether it holds on any day of this day's month."""
        month = day.replace(day=1)
        return (self.first or month).replace(day=1) <= month <= (self.last or month)
