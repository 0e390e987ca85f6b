"""The list prices that ship with pisnap. `make prices` writes table.json from genai-prices."""

import re
from decimal import Decimal
from functools import cache
from importlib.resources import files

import msgspec

from pisnap.prices.rates import Rate

# Stands for a snapshot's date at the end of a name, where every snapshot has the same price.
ANY_DATE = "-DATE"

_DATE = re.compile(r"[-@]20\d\d-?[01]\d-?[0-3]\d$")
_LOCAL_PROVIDER = re.compile(
    r"oss|jan|gpt4all|sglang|(ollama|lm[-_ ]?studio|llama[-_.]?(cpp|server|swap|file)|vllm|o?mlx"
    r"|kobold).*|.*local.*"
)


def is_local(model: str) -> bool:
    """Whether a `provider/model` runs on the user's own hardware: free, rather than unpriced."""
    provider, _, name = model.lower().partition("/")
    is_hosted = "cloud" in provider or name.endswith((":cloud", "-cloud"))  # as Ollama sells them
    return bool(name and _LOCAL_PROVIDER.fullmatch(provider)) and not is_hosted


class ListedModel(msgspec.Struct):
    names: list[str]
    rates: list[Rate]  # of those that apply to a request, the first is in force


class Vendor(msgspec.Struct):
    providers: list[str]  # as logs name it
    surcharges: dict[str, Decimal]  # factors, by service
    models: list[ListedModel]


class PriceTable(msgspec.Struct):
    name: str
    vendors: list[Vendor]

    def provider_of(self, name: str) -> str | None:
        """The first provider that lists a model."""
        providers = (vendor.providers[0] for vendor in self.vendors)
        return next(
            (candidate for candidate in providers if self.rates(f"{candidate}/{name}", ())), None
        )

    def rates(self, model: str, services: tuple[str, ...]) -> list[Rate]:
        """The rates of a `provider/model`. None is guessed from a similar name."""
        provider, _, name = model.lower().partition("/")
        for wanted in (name, _DATE.sub(ANY_DATE, name)):
            for vendor in (vendor for vendor in self.vendors if provider in vendor.providers):
                if listing := next(
                    (listed for listed in vendor.models if wanted in listed.names), None
                ):
                    rates = [rate for rate in listing.rates if rate.service in ("", *services)]
                    for service in vendor.surcharges.keys() & services:
                        rates = [rate.times(vendor.surcharges[service]) for rate in rates]
                    return rates
        return []


@cache
def shipped_table() -> PriceTable:
    data = files("pisnap.prices").joinpath("table.json").read_bytes()
    return msgspec.json.decode(data, type=PriceTable)
