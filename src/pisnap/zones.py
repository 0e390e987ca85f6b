"""Time zones from the tzdata package, never from the system, so they are the same everywhere."""

from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from pisnap.errors import UsageError


@cache
def zone(name: str) -> ZoneInfo:
    """The zone with this IANA name, in any letter case."""
    known = {key.lower(): key for key in files("tzdata").joinpath("zones").read_text().split()}
    key = known.get(name.strip().lower())
    if key is None:
        by_city = {lower.rpartition("/")[2]: key for lower, key in known.items()} | known
        close = get_close_matches(name.lower().replace(" ", "_"), by_city, n=1, cutoff=0.75)
        hint = f"did you mean {by_city[close[0]]}?" if close else "use a name like Europe/Berlin"
        raise UsageError(f"unknown time zone {name!r}; {hint}")
    with files("tzdata").joinpath("zoneinfo", *key.split("/")).open("rb") as data:
        return ZoneInfo.from_file(data, key)
