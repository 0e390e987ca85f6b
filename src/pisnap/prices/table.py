"""A table of list prices: the one that ships with pisnap, or a newer one that a user exported."""

from datetime import date
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from pisnap.errors import reason
from pisnap.prices.names import ANY_DATE, is_regional, listed_names
from pisnap.prices.rates import Rate
from pisnap.textfiles import read_small

_MAX_TABLE_BYTES = 2**23


class ListedModel(msgspec.Struct, omit_defaults=True):
    names: list[str]
    rates: list[Rate]  # of those that apply to a request, the first is in force
    regional: Decimal = Decimal(1)  # the factor on its prices in one of Bedrock's regions


class Vendor(msgspec.Struct):
    providers: Annotated[list[str], msgspec.Meta(min_length=1)]  # as logs name it
    surcharges: dict[str, Decimal]  # factors on the prices of tokens, by service
    models: list[ListedModel]

    def __post_init__(self) -> None:
        factors = *self.surcharges.values(), *(listed.regional for listed in self.models)
        if not all(factor.is_finite() and 0 < factor < 100 for factor in factors):
            raise ValueError("a surcharge is out of range")

    def model(self, name: str) -> ListedModel | None:
        return next((listed for listed in self.models if name in listed.names), None)


class PriceTable(msgspec.Struct):
    format: Literal["pisnap.prices/1"]
    name: Annotated[str, msgspec.Meta(pattern=r"\A[\w ,.+-]{1,80}\Z")]
    issued: date
    vendors: list[Vendor]

    def provider_of(self, name: str) -> str | None:
        """The first provider that lists a model."""
        providers = (vendor.providers[0] for vendor in self.vendors)
        return next(
            (candidate for candidate in providers if self.rates(f"{candidate}/{name}", ())), None
        )

    def listed_as(self, model: str) -> str | None:
        """The `provider/model` whose prices a logged one gets."""
        found = self._find(model)
        return found and found[0]

    def rates(self, model: str, services: tuple[str, ...]) -> list[Rate]:
        """The rates of a `provider/model`. None is guessed from a similar name."""
        if not (found := self._find(model)):
            return []
        _, vendor, listing = found
        rates = [rate for rate in listing.rates if rate.service in ("", *services)]
        factors = [vendor.surcharges[name] for name in sorted(vendor.surcharges.keys() & services)]
        for factor in [listing.regional] if is_regional(model) else factors:
            rates = [replace(rate.times(factor), search=rate.search) for rate in rates]
        return rates

    def _find(self, model: str) -> tuple[str, Vendor, ListedModel] | None:
        for provider, name in listed_names(model):
            for vendor in self.vendors:
                if provider in vendor.providers and (listing := vendor.model(name)):
                    return f"{provider}/{name.removesuffix(ANY_DATE)}", vendor, listing
        return None


@cache
def shipped_table() -> PriceTable:
    data = files("pisnap.prices").joinpath("table.json").read_bytes()
    return msgspec.json.decode(data, type=PriceTable)


def read_table(path: str) -> PriceTable:
    """The table in a file. Raises ValueError, with the reason and the remedy."""
    try:
        return msgspec.json.decode(read_small(path, _MAX_TABLE_BYTES), type=PriceTable)
    except OSError as error:
        fault = f"cannot read {path}: {reason(error)}"
    except (ValueError, RecursionError) as error:
        fault = f"{path} is not a price table ({ascii(str(error))[1:-1][:200]})"
    raise ValueError(f"{fault}; write it with `pisnap prices --export`")
