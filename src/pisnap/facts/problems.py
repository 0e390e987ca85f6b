"""What can be wrong with an input. Nothing is skipped without one of these."""

from enum import StrEnum

from msgspec import Struct

from pisnap.errors import reason


class Code(StrEnum):
    UNREADABLE_FILE = "unreadable-file"
    FOREIGN_FILE = "foreign-file"
    EMPTY_FILE = "empty-file"
    BROKEN_COMPRESSION = "broken-compression"
    UNREADABLE_LINE = "unreadable-line"
    OVERSIZED_LINE = "oversized-line"
    RECOVERED_LINE = "recovered-line"
    INVALID_HEADER = "invalid-header"
    INVALID_FIELD = "invalid-field"
    INVALID_USAGE = "invalid-usage"
    MISSING_USAGE = "missing-usage"
    UNKNOWN_USAGE = "unknown-usage"
    UNDATED_ENTRY = "undated-entry"
    DUPLICATE_ID = "duplicate-id"
    INVALID_WORK_RECORD = "invalid-work-record"
    INVALID_RUN = "invalid-run"
    INVALID_CARD = "invalid-card"
    MISSING_SUBAGENT = "missing-subagent"
    POSSIBLE_REPEAT = "possible-repeat"
    PARTIAL_USAGE = "partial-usage"
    UNDATED_OUTPUT = "undated-output"


# These may bear on a report, but no file is damaged.
NOT_DAMAGE = (Code.EMPTY_FILE, Code.MISSING_SUBAGENT, Code.POSSIBLE_REPEAT, Code.PARTIAL_USAGE)


EXPLANATIONS = {
    Code.UNREADABLE_FILE: "A file or folder could not be read. Whatever it holds is missing.",
    Code.FOREIGN_FILE: "A log file has no session header and was skipped.",
    Code.EMPTY_FILE: "A log file is empty.",
    Code.BROKEN_COMPRESSION: "A compressed log is torn or corrupt. Only its start is counted.",
    Code.UNREADABLE_LINE: "A line is torn or is not a log entry, and was skipped.",
    Code.OVERSIZED_LINE: "A line is longer than 256 MiB and was skipped.",
    Code.RECOVERED_LINE: "A line holds entries run together. Every whole one is counted.",
    Code.INVALID_HEADER: "A session header lacks its id, folder or time. Its entries are counted.",
    Code.INVALID_FIELD: "A field has the wrong type. The rest of its entry is counted.",
    Code.INVALID_USAGE: "A usage record is incomplete or mistyped. Its readable part is counted.",
    Code.MISSING_USAGE: "A response has no usage record, so its tokens and cost are unknown.",
    Code.UNKNOWN_USAGE: "An entry of an unknown kind carries usage, which is not counted.",
    Code.UNDATED_ENTRY: "An entry has no valid time and was dated by its neighbour.",
    Code.DUPLICATE_ID: "An entry id occurs twice in one file. Both entries are counted.",
    Code.INVALID_WORK_RECORD: "A line of a work log is not a valid record, and was skipped.",
    Code.INVALID_RUN: "A record of a delegated run is missing or torn. Its sessions are counted.",
    Code.INVALID_CARD: "A board's card is not valid, and was skipped.",
    Code.MISSING_SUBAGENT: "A subagent's log was not found, and its spend is in no total.",
    Code.POSSIBLE_REPEAT: "Some usage may repeat a subagent's log. Both are counted.",
    Code.PARTIAL_USAGE: "A response's final token counts were not logged, so more was used.",
    Code.UNDATED_OUTPUT: "Saved output shows no time. It is in no month or range of days.",
}


class Problem(Struct, array_like=True, gc=False):
    """One fault, or the same fault on `count` consecutive lines."""

    code: Code
    line: int | None = None
    at: int | None = None
    count: int = 1
    detail: str = ""  # for stderr only, and never log content
    project: str = ""  # for a line in a log that serves several
    until: int | None = None  # a skipped file may reach over many days


# The details of an `unreadable-file` that is part of an archive and is elsewhere, not damaged.
ARCHIVE_GONE = "this archive was here before, and is gone or empty"
PLACEHOLDER = "it is only a placeholder for an archive's file"


def unreadable(error: OSError) -> Problem:
    return Problem(Code.UNREADABLE_FILE, detail=reason(error))


class Located(Struct, frozen=True):
    """A problem, and the file that has it."""

    path: str
    problem: Problem
    is_archived: bool = False  # the file is gone, so nobody can mend it

    def describe(self) -> str:
        problem = self.problem
        place = f"{self.path}:{problem.line}" if problem.line else self.path
        extent = f" (and the next {problem.count - 1:,})" if problem.count > 1 else ""
        detail = f" ({problem.detail})" if problem.detail else ""
        return f"{place}{extent}: {problem.code}: {EXPLANATIONS[problem.code]}{detail}"
