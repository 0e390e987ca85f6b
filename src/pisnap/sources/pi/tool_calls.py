"""Pairing a file's tool calls with their results, and taking what the results hold."""

from collections.abc import Collection

from pisnap import integrations
from pisnap.records.digest import NO_MODEL, Kind, OpenCall, Spend, ToolUse
from pisnap.sources import gentle
from pisnap.sources.pi.buckets import Bucket
from pisnap.sources.pi.entries import Block, ToolResult
from pisnap.sources.pi.responses import Responses
from pisnap.sources.pi.subagents import tool_spend
from pisnap.sources.pi.turns import TurnTracker


class ToolCalls:
    def __init__(self, turns: TurnTracker, interactive_tools: Collection[str]) -> None:
        self._turns = turns
        self._interactive_tools = frozenset(interactive_tools)
        self._telling = {"mode", gentle.DETAILS_KEY, *integrations.detail_keys()}
        self._open: dict[str, tuple[Bucket, ToolUse]] = {}

    def call(self, block: Block, row: Responses, bucket: Bucket) -> None:
        use = row.tools.get(block.name)
        if use is None:
            use = row.tools[block.name] = bucket.tools[row.model, block.name]
        use.calls += 1
        if block.id in self._open:  # some providers number the calls of each response from 0
            called_in, unanswered = self._open[block.id]
            called_in.open_calls.append(OpenCall(unanswered.model, unanswered.name))
        self._open[block.id] = bucket, use

    def result(self, message: ToolResult, at: int, key: int, bucket: Bucket) -> None:
        call = self._open.pop(message.tool_call_id, None)
        if call is None:
            use = bucket.tools[NO_MODEL, message.tool_name]
        else:
            called_in, use = call
            if called_in is not bucket:
                called_in.open_calls.append(OpenCall(use.model, use.name, bucket.index))
                use = bucket.tools[use.model, use.name]
        use.results += 1
        if message.is_error:
            use.failures += 1
        duration = None if message.duration_ms is None else round(message.duration_ms)
        if duration is not None:
            use.timed += 1
            use.duration_ms += duration
        if message.tool_name in self._interactive_tools:
            self._turns.wait(bucket.turns, duration, at)
        else:
            self._turns.activity(bucket.turns, at)
        details = message.details
        if (
            message.usage is not None
            or message.nested_calls is not None
            or (type(details) is dict and not self._telling.isdisjoint(details))
        ):
            self._extras(message, key, use, bucket)

    def _extras(self, message: ToolResult, key: int, use: ToolUse, bucket: Bucket) -> None:
        details = message.details if isinstance(message.details, dict) else {}
        if message.usage or "mode" in details:
            runs, rollups, rest = tool_spend(message, use.name, key)
            bucket.runs += runs
            bucket.rollups += rollups
            use.with_usage += message.usage is not None
            if rest:
                bucket.add_spend(Spend(Kind.TOOL, NO_MODEL, rest, tool=use.name))
        for nested in (message.nested_calls and message.nested_calls.calls) or ():
            inner = bucket.tools[use.model, nested.name]
            inner.nested_calls += 1
            inner.nested_failures += nested.status == "error"
        if gentle.DETAILS_KEY in details:
            bucket.runs += gentle.runs_in_result(details)
        integrations.observe_details(details, bucket.marks)

    def close(self) -> None:
        for called_in, use in self._open.values():
            called_in.open_calls.append(OpenCall(use.model, use.name))
