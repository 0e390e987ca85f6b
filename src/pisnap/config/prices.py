"""What model usage costs the issuer, by pisnap.toml: prices and subscriptions."""

from datetime import date
from typing import Annotated, Self

from pydantic import Field, model_validator

from pisnap.config.values import Day, Listed, Lower, Number, Section, Text, Texts, Whole

PerMillion = Annotated[Number, Field(le=10**4)]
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


class Price(Dated):
    """US dollars per million tokens, for usage that the logs left unpriced or to override."""

    model: Text
    first: Day = Field(alias="from")
    input: PerMillion
    output: PerMillion
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None
    cache_write_1h: PerMillion | None = None
    above: Whole = 0  # only for requests with more prompt tokens than this
    override: bool = False


class Subscription(Dated):
    """A plan with a fee in US dollars for each calendar month."""

    name: Text | None = None
    fee: Annotated[Number, Field(le=10**8)]
    providers: Keys = Field(min_length=1)
    sources: Keys = ()
    people: Texts = ()

    def covers(self, provider: str, source: str, person: str, day: date) -> bool:
        return (
            provider in self.providers
            and self.holds_on(day)
            and (not self.sources or source in self.sources)
            and (not self.people or person in self.people)
        )
