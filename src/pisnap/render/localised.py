"""A statement's numbers as its client's locale writes them."""

from decimal import Decimal

from pisnap.render import formats
from pisnap.report.dto.statement import Statement


class Localised:
    def __init__(self, statement: Statement) -> None:
        # Babel takes a while to import, and only statements need it.
        from babel import Locale, numbers

        self._numbers = numbers
        self._locale = Locale.parse(statement.locale)
        self._currency = statement.currency

    def money(self, value: Decimal) -> str:
        """With the currency's own digits, and more only where a rate has them."""
        return self._numbers.format_currency(
            value, self._currency, locale=self._locale, decimal_quantization=False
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
