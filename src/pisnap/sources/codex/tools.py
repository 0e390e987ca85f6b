"""Pairing tool calls with their outputs, which have no flag for failure."""

import re

from pisnap.facts.text import clean_name
from pisnap.sources.codex.shapes import CodexItem, Payload
from pisnap.sources.lenient import TEXT_START
from pisnap.sources.transcript import Call, Result

CALLS = ("function_call", "custom_tool_call", "local_shell_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")
# What a script's tools show up as, and the names under which they are called directly.
NESTED = {"CommandExecution": "exec_command", "FileChange": "apply_patch", "McpToolCall": "mcp"}

_SCRIPT_TOOL = "exec"
_FAILURE = re.compile(
    TEXT_START
    + rb"(?:Script failed|unsupported (?:custom tool )?call|apply_patch verification failed"
    rb"|failed to parse function arguments|Exit code: -?[1-9])"
)
_EXIT_CODE = re.compile(rb"(?:^\"|\\n)Process exited with code (-?\d+)\\n|\\nOutput:")
_JSON_EXIT_CODE = re.compile(rb'\\"metadata\\":\s*\{\\"exit_code\\":\s*-?[1-9]')


class CodexCalls:
    def __init__(self) -> None:
        self._open: dict[str, Call] = {}
        self._failed: set[str] = set()
        self._nested: list[tuple[str, bool]] = []

    def call(self, payload: Payload, model: str, at: int) -> Call:
        call = Call(model, clean_name(payload.name or "shell"), at)
        self._open[payload.call_id or ""] = call
        return call

    def complete(self, item: CodexItem) -> None:
        """Take in the end of a command or an edit: a call's own, or one within a script."""
        has_failed = item.status in ("failed", "declined")
        if item.id in self._open:
            if has_failed:
                self._failed.add(item.id)
        elif any(call.tool == _SCRIPT_TOOL for call in self._open.values()):
            self._nested.append((NESTED[item.type], has_failed))

    def answer(self, payload: Payload, result: Result) -> bool:
        """Fill in the result of a call. False if this log has no such call."""
        id = payload.call_id or ""
        if (call := self._open.pop(id, None)) is None:
            return False
        call.answered_at, result.call = result.at, call
        result.has_failed = id in self._failed or _tells_of_failure(bytes(payload.output))
        if call.tool == _SCRIPT_TOOL:
            result.nested, self._nested = self._nested, []
        return True

    def end_turn(self) -> None:
        self._open, self._nested = {}, []


def _tells_of_failure(output: bytes) -> bool:
    """Whether Codex's own words before or after a command's output say that it failed."""
    exited = _EXIT_CODE.search(output, 0, 4000)
    has_exit_code = bool(exited and exited[1] not in (None, b"0"))
    return has_exit_code or bool(_FAILURE.match(output) or _JSON_EXIT_CODE.search(output[-200:]))
