"""The growing sums of one slot, while its file is being read."""

from collections import defaultdict

from msgspec import Struct

from pisnap.records.digest import (
    Kind,
    OpenCall,
    Part,
    Rollup,
    RunNote,
    Slot,
    Spend,
    ToolUse,
    Turn,
)
from pisnap.records.packed import pack
from pisnap.records.tally import Tally, total
from pisnap.records.text import clean_name

# Kind, model, tool, thinking level, failure, and 1 if unpriced.
SpendKey = tuple[Kind, str, str, str, str, int]

_NO_TALLY = Tally()


class Row(Struct, gc=False):
    spend: Spend
    tallies: list[Tally]
    latencies: list[int]


class Bucket:
    def __init__(self, index: int, at: int, turns: list[Turn]) -> None:
        self.index = index
        self.turns = turns  # shared by all buckets of a part
        self.first = self.last = at
        self.keys: list[int] = []
        self.spend: dict[SpendKey, Row] = {}
        self.tools: dict[tuple[str, str], ToolUse] = {}
        self.rollups: list[Rollup] = []
        self.open_calls: list[OpenCall] = []
        self.runs: list[RunNote] = []
        self.offers: set[int] = set()
        self.marks: defaultdict[tuple[str, str], int] = defaultdict(int)

    def add(self, key: SpendKey, tally: Tally) -> Row:
        """Add a record to its row, whose tally is summed at the end."""
        row = self.spend.get(key)
        if row is None:
            kind, model, tool, thinking, failure, _ = key
            spend = Spend(kind, model, _NO_TALLY, tool, clean_name(thinking), failure)
            row = self.spend[key] = Row(spend, [], [])
        row.tallies.append(tally)
        return row

    def tool(self, model: str, name: str) -> ToolUse:
        use = self.tools.get((model, name))
        if use is None:
            use = self.tools[model, name] = ToolUse(model, clean_name(name))
        return use

    def close(self) -> Slot:
        for row in self.spend.values():
            row.spend.tally = total(row.tallies)
            row.spend.latencies = pack(row.latencies)
        return Slot(
            index=self.index,
            keys=pack(self.keys),
            first=self.first,
            last=self.last,
            spend=[row.spend for row in self.spend.values()],
            rollups=self.rollups,
            tools=list(self.tools.values()),
            open_calls=self.open_calls,
            runs=self.runs,
            offers=sorted(self.offers),
            marks=dict(self.marks),
        )


class PartBuilder:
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
