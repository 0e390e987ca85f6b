"""The building blocks of every section."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Final

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema
from pydantic.alias_generators import to_camel

# 1 is release 0.1, 2 is 0.2 and 3 is 0.3. The first field that is added after a release raises it.
REVISION: Final = 3


_DECIMAL_TEXT = WithJsonSchema({"type": "string", "pattern": r"^-?\d+(\.\d+)?$"})

# JSON numbers become floats in most readers, so anything with a fraction is written as text.
Number = Annotated[
    Decimal,
    Field(max_digits=36),
    PlainSerializer(lambda value: f"{value:f}", return_type=str, when_used="json"),
    _DECIMAL_TEXT,
]
Dollars = Number
Percent = Number
Count = Annotated[int, Field(ge=0, lt=2**63)]
YearMonth = Annotated[str, Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")]
Instant = Annotated[
    AwareDatetime,
    PlainSerializer(lambda value: value.isoformat(timespec="milliseconds"), when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


@dataclass(frozen=True)
class Since:
    """Marks a field with the report's revision from which it exists. Such a field needs a default.

    For example: `paid: Annotated[Paid | None, Since(3)] = None`.
    """

    revision: int


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=False,
    )


class Tokens(Model):
    """`reasoning` is part of `output` and `cacheWrite1h` of `cacheWrite`; null if never logged.

    The logs give no cost for the `unpriced` tokens. Prices cover `estimated` of those.
    """

    input: Count
    output: Count
    cache_read: Count
    cache_write: Count
    total: Count
    reasoning: Count | None
    cache_write_1h: Count | None = Field(alias="cacheWrite1h")
    unpriced: Count
    estimated: Annotated[Count, Since(2)] = 0

    @property
    def without_cost(self) -> int:
        return self.unpriced - self.estimated


class Cost(Model):
    """US dollars. `total` is what the logs say; the buckets and `unitemised` sum to it.

    `effective` is as logged, or by prices where a log has no cost or is overridden. `estimated`
    is the part of that which comes from prices.
    """

    total: Dollars
    input: Dollars | None
    output: Dollars | None
    cache_read: Dollars | None
    cache_write: Dollars | None
    unitemised: Dollars
    effective: Annotated[Dollars, Since(2)] = Field(
        default_factory=lambda fields: fields.get("total")
    )
    estimated: Annotated[Dollars, Since(2)] = Decimal(0)


class CacheReuse(Model):
    """`tokens.cacheRead` as a share of all prompt tokens."""

    percent: Percent | None
    prompt_tokens: Count


class Coverage(Model):
    """How many of the usage `records` have a price, bucket costs, and each optional count."""

    records: Count
    priced: Count
    itemised: Count
    reasoning: Count
    cache_write_1h: Count = Field(alias="cacheWrite1h")


class Paid(Model):
    """US dollars that the issuer paid. A figure is null, and never zero, where it is not known.

    `metered` is unknown if some usage has no known payer or no price, and `fees` if a plan was
    used whose fee, or share of it, is not known.
    """

    metered: Dollars | None
    fees: Dollars | None
    total: Dollars | None
    # These are written only if a figure is unknown for an unreadable export, or for an agent
    # that `--source` left out.
    lacks_export: Annotated[bool, Since(3)] = False
    lacks_agent: Annotated[bool, Since(3)] = False


class Usage(Model):
    tokens: Tokens
    cost: Cost
    cache_reuse: CacheReuse
    coverage: Coverage
