"""Joining an account's exports, so that what several of them hold counts once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from pisnap.errors import FileError
from pisnap.exports import Charge, Export

_LAG = timedelta(days=1)  # before a provider has booked all of a day
_SAME_NANOS = 1000  # a spreadsheet keeps fewer digits


class _DayInFile(NamedTuple):
    file: str
    charges: list[Charge]
    is_last: bool  # so the file may have been downloaded before the day was complete

    @property
    def total(self) -> int:
        return sum(charge.amount for charge in self.charges)

    @property
    def is_sum(self) -> bool:
        """Whether it names no model."""
        return not any(charge.item for charge in self.charges)

    def by_item(self) -> Counter[tuple[str, tuple[str, ...]]]:
        sums: Counter[tuple[str, tuple[str, ...]]] = Counter()
        for charge in self.charges:
            sums[charge.item, charge.keys[:1]] += charge.amount
        return sums


def joined(exports: Sequence[Export]) -> Export:
    by_provider = {export.provider: export.file_names[0] for export in exports if export.provider}
    if len(by_provider) > 1:
        names = " and ".join(by_provider.values())
        raise FileError(f"{names} are from different providers; give each its own [accounts.NAME]")
    by_day: defaultdict[date, list[_DayInFile]] = defaultdict(list)
    for export in sorted(exports, key=lambda export: export.file_names):
        own: defaultdict[date, list[Charge]] = defaultdict(list)
        for charge in export.charges:
            own[charge.day].append(charge)
        for day, charges in own.items():
            by_day[day].append(_DayInFile(export.file_names[0], charges, day >= max(own) - _LAG))
    return Export(
        tuple(sorted({name for export in exports for name in export.file_names})),
        next(iter(by_provider), ""),
        [charge for day in sorted(by_day) for charge in _once(day, by_day[day])],
        frozenset().union(*(export.days for export in exports)),
        all(export.states_range for export in exports),
    )


def _once(day: date, versions: Sequence[_DayInFile]) -> list[Charge]:
    if all(charge.request for version in versions for charge in version.charges):
        charges: list[Charge] = []
        for version in sorted(versions, key=lambda version: -version.total):
            known = {charge.request for charge in charges}
            charges += (charge for charge in version.charges if charge.request not in known)
        return charges
    most = max(version.total for version in versions)
    complete = [version for version in versions if most - version.total <= _SAME_NANOS]
    fullest = max(complete, key=lambda version: (len(version.by_item()), not version.is_sum))
    for version in versions:
        is_part = version.by_item() <= fullest.by_item()
        is_same = version in complete and (
            version.is_sum or version.by_item().keys() <= fullest.by_item().keys()
        )
        if not (is_same or (is_part and version.is_last)):
            raise FileError(
                f"{version.file} and {fullest.file} overlap, and differ on {day}; "
                "keep one of them, or download the whole range again"
            )
    return fullest.charges
