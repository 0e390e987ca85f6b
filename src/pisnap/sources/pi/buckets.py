"""The growing sums of each slot, while its file is being read."""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from pisnap.records.digest import (
    UNDATED_SLOT,
    Header,
    OpenCall,
    Part,
    Rollup,
    RunNote,
    Slot,
    Spend,
    ToolUse,
    Turn,
)
from pisnap.records.instants import SLOT_MS
from pisnap.records.packed import pack
from pisnap.records.tally import total
from pisnap.records.text import clean_name
from pisnap.sources.pi.responses import ResponseKey, Responses


class _Tools(dict[tuple[str, str], ToolUse]):
    """By model and name, each made when it is first asked for."""

    def __missing__(self, key: tuple[str, str]) -> ToolUse:
        model, name = key
        return self.setdefault(key, ToolUse(model, clean_name(name)))


class Bucket:
    def __init__(self, index: int, at: int, turns: list[Turn]) -> None:
        self.index = index
        self.turns = turns  # shared by all buckets of a part
        self.first = self.last = at
        self.keys: list[int] = []
        self.latest_row: Responses | None = None
        self._responses: dict[ResponseKey, Responses] = {}
        self._other_spend: dict[tuple[object, ...], list[Spend]] = {}
        self.tools = _Tools()
        self.rollups: list[Rollup] = []
        self.open_calls: list[OpenCall] = []
        self.runs: list[RunNote] = []
        self.offers: set[int] = set()
        self.marks: defaultdict[tuple[str, str], int] = defaultdict(int)

    def add_spend(self, spend: Spend) -> None:
        """Add a usage record that is not a response's."""
        key = spend.kind, spend.model, spend.tool, spend.likely_provider, spend.tally.unpriced
        self._other_spend.setdefault(key, []).append(spend)

    def row(self, key: ResponseKey) -> Responses:
        row = self._responses.get(key) or self._responses.setdefault(key, Responses(key))
        self.latest_row = row
        return row

    def close(self) -> Slot:
        spend = [one for row in self._responses.values() for one in row.close()]
        for alike in self._other_spend.values():
            spend.append(replace(alike[0], tally=total([one.tally for one in alike])))
        return Slot(
            index=self.index,
            keys=pack(self.keys),
            first=self.first,
            last=self.last,
            spend=spend,
            rollups=self.rollups,
            tools=list(self.tools.values()),
            open_calls=self.open_calls,
            runs=self.runs,
            offers=sorted(self.offers),
            marks=dict(self.marks),
        )


class _PartBuilder:
    def __init__(self, *, inherited: bool) -> None:
        self._inherited = inherited
        self._buckets: dict[int, Bucket] = {}
        self._turns: list[Turn] = []

    def bucket(self, index: int, at: int) -> Bucket:
        bucket = self._buckets.get(index)
        if bucket is None:
            bucket = self._buckets[index] = Bucket(index, at, self._turns)
        return bucket

    def close(self) -> Part:
        slots = [self._buckets[index].close() for index in sorted(self._buckets)]
        return Part(self._inherited, slots, self._turns)


class Parts:
    """A file's parts: inherited or not, and set apart or not."""

    def __init__(self, header: Header, apart: Collection[int], without: Collection[int]) -> None:
        self._born = header.born
        self._apart, self._without = apart, without
        self._kept = {
            (is_inherited, is_apart): _PartBuilder(inherited=is_inherited)
            for is_apart in (False, True)
            for is_inherited in (False, True)
        }
        self._discarded = _PartBuilder(inherited=False)

    def place(self, at: int, key: int, *, is_dated: bool) -> tuple[Bucket, int]:
        """Put an entry in its bucket. Later entries before the time returned belong there too."""
        is_inherited = at < self._born
        if key in self._without:
            part = self._discarded
        else:
            part = self._kept[is_inherited, key in self._apart]
        bucket = part.bucket(at // SLOT_MS, at)
        bucket.first, bucket.last = min(bucket.first, at), max(bucket.last, at)
        (bucket if is_dated else part.bucket(UNDATED_SLOT, at)).keys.append(key)
        if self._apart or self._without:
            return bucket, 0  # each entry's key decides
        end = (bucket.index + 1) * SLOT_MS
        return bucket, min(end, self._born) if is_inherited else end

    def close(self) -> list[Part]:
        return [part for builder in self._kept.values() if (part := builder.close()).slots]
