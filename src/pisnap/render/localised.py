"""A statement's words in its client's language, and its numbers and dates in that one's locale."""

from copy import copy
from datetime import date
from decimal import Decimal
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO

from pisnap import formats
from pisnap.assets import asset_folder
from pisnap.days import last_of_month, month_of
from pisnap.report.dto.statement import Statement


class Localised:
    def __init__(self, statement: Statement) -> None:
        # Babel takes a while to import, and only statements need it.
        from babel import Locale, dates, numbers

        self._numbers, self._dates = numbers, dates
        self._messages = _catalogue(statement.language)
        self._locale = Locale.parse(statement.locale)
        self._currency = statement.currency
        # Versions of Babel disagree on some currencies' digits, so the statement's own are used.
        self._money = copy(self._locale.currency_formats["standard"])
        self._money.frac_prec = statement.digits, statement.digits

    def say(self, message: str, **values: object) -> str:
        return self.translated(message).format(**values)

    def translated(self, text: str) -> str:
        """The translation of a report's own text, in which braces are no placeholders."""
        return self._messages.gettext(text)

    def count(self, singular: str, many: str, count: int) -> str:
        return self._messages.ngettext(singular, many, count).format(count=count)

    def day(self, day: date) -> str:
        return self._dates.format_date(day, "medium", locale=self._locale)

    def month(self, month: str) -> str:
        first = date.fromisoformat(f"{month}-01")
        return self._dates.format_skeleton("yMMMM", first, locale=self._locale)

    def period(self, first: date | None, last: date | None) -> str:
        if first is None or last is None:
            return self.say("No activity") if first == last else self._open_period(first, last)
        if (first.day, last) == (1, last_of_month(first)):
            return self.month(month_of(first))
        return self.day(first) if first == last else f"{self.day(first)} – {self.day(last)}"

    def _open_period(self, first: date | None, last: date | None) -> str:
        if first:
            return self.say("From {day}", day=self.day(first))
        return self.say("Until {day}", day=self.day(last or date.min))

    def money(self, value: Decimal) -> str:
        """With the currency's own digits, and more only where a rate has them."""
        return self._numbers.format_currency(
            value,
            self._currency,
            self._money,
            self._locale,
            currency_digits=False,
            decimal_quantization=False,
        )

    def number(self, value: Decimal | int, places: int | None = None) -> str:
        value = Decimal(value) if places is None else formats.rounded(Decimal(value), places)
        places = len(f"{value:f}".partition(".")[2])
        pattern = self._locale.decimal_formats[None].pattern.partition(".")[0]
        return self._numbers.format_decimal(
            value, f"{pattern}.{'0' * places}" if places else pattern, locale=self._locale
        )

    def percent(self, fraction: Decimal) -> str:
        return self._numbers.format_percent(
            fraction, locale=self._locale, decimal_quantization=False
        )


@cache
def _catalogue(language: str) -> NullTranslations:
    """The templates are in English. The catalogues are compiled here, so none can be stale."""
    from babel.messages import mofile, pofile

    if language == "en":
        return NullTranslations()
    compiled = BytesIO()
    with (asset_folder("templates") / "statement" / f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    return GNUTranslations(BytesIO(compiled.getvalue()))
