"""pisnap.toml. A file is valid as a whole or refused: a guessed value must not reach an invoice."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from pisnap.errors import UsageError
from pisnap.zones import zone


def _zone_name(name: str) -> str:
    try:
        return zone(name).key
    except UsageError as error:
        raise ValueError(str(error)) from None


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Theme = Annotated[Literal["light", "dark"], BeforeValidator(_lower)]
Billing = Annotated[Literal["metered", "subscription"], BeforeValidator(_lower)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Config(Section):
    timezone: Annotated[str, AfterValidator(_zone_name)] = "UTC"
    theme: Theme = "light"
    redact_key: str = ""
    providers: dict[str, Billing] = {}

    def is_subscription(self, model: str) -> bool:
        return self.providers.get(model.partition("/")[0]) == "subscription"
