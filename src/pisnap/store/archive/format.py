"""The stored format of an archive: every field of every kind of file, with its bounds.

Users keep archives for ever, so this module follows nothing else in pisnap. A stored name never
changes, and neither does the order of fields, as a file is named for its bytes.

To store something new, add a field with a default at the end of its struct, and list it in
`ADDITIONS` under the next format number. To follow a fact that was renamed, rename the attribute
and keep its stored name with `msgspec.field(name=...)`.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

# What each later format added: a kind, a field or a value, as a path from the kind down, with `*`
# for any member. A value is the last part, as in "log.log.problems.*.code.new-code".
# Format 1 is release 0.2's. That release skips fields that it does not know but refuses a higher
# number, so a file states the lowest format that has all that it holds.
ADDITIONS: Mapping[int, Sequence[str]] = {
    1: (),
    2: [
        "log.log.actions.*.payer",
        "log.log.actions.*.id_reuse",
        "log.log.summaries.*.*.action.id_reuse",
        "log.log.summaries.*.*.action.payer",
        "watch",
        "mended",
        "worktree",
        "log.log.requests.*.searches",
        "log.log.unlogged.*.*.searches",
        "log.log.running_totals.*.by_model.*.searches",
        "log.log.runs.*.*.reported.searches",
        "log.log.summaries.*.*.tally.searches",
        "run.note.reported.searches",
        "forgotten.steps",
        "forgotten.inherited",
        "forgotten.since",
        "log.log.side_waits",
    ],
}

END_OF_INSTANTS = 221_845_392_000_000  # the year 9000
_UNSAFE = "\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufdd0-\ufdef\ufeff\ufffe\uffff"

# Text may be printed as it is. A plain `str` is a path, which a report cleans as it names it, or
# is only ever compared.
Text = Annotated[str, Meta(pattern=rf"\A[^{_UNSAFE}]*\Z")]
Number = Annotated[int, Meta(ge=0, lt=END_OF_INSTANTS)]  # a count, a position or milliseconds
Money = Annotated[int, Meta(ge=0, lt=2**62)]  # nano-dollars
Signed = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Hash = Annotated[int, Meta(ge=0)]  # of 64 bits, which is more than msgspec can bound
Numbers = list[Number]
Amounts = list[Annotated[int, Meta(ge=0, lt=2**51)]]
Differences = list[int]  # each from the number before, which compresses far better
Lane = Literal["backlog", "plan", "execute", "blocked", "done"]


class _Object(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Stored by name, without the fields that have their default."""


class _Row(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """Stored as a list. It cannot gain a field, as that would change the bytes of every one."""


class Document(_Object):
    """The whole of one file."""

    format: str
    extends: str | None = None  # the name of an earlier state
    facts: Any = None  # in the shape of the file's kind or, with `extends`, as a change


# Parts of a log


class StoredProblem(_Object):
    code: Literal[
        "unreadable-file",
        "foreign-file",
        "empty-file",
        "broken-compression",
        "unreadable-line",
        "oversized-line",
        "recovered-line",
        "invalid-header",
        "invalid-field",
        "invalid-usage",
        "missing-usage",
        "unknown-usage",
        "undated-entry",
        "duplicate-id",
        "invalid-work-record",
        "invalid-run",
        "invalid-card",
        "missing-subagent",
        "possible-repeat",
        "partial-usage",
    ]
    line: Number | None = None
    at: Number | None = None
    count: Number = 1
    detail: Text = ""
    project: str = ""
    until: Number | None = None


class StoredTally(_Object):
    records: Number = 0
    input: Number = 0
    output: Number = 0
    cache_read: Number = 0
    cache_write: Number = 0
    reasoning: Number = 0
    with_reasoning: Number = 0
    cache_write_1h: Number = 0
    with_cache_write_1h: Number = 0
    cost: Money = 0
    itemised: Number = 0
    input_cost: Money = 0
    output_cost: Money = 0
    cache_read_cost: Money = 0
    cache_write_cost: Money = 0
    provider_cost: Money = 0
    provider_list_cost: Money = 0
    unpriced: Number = 0
    unpriced_tokens: Number = 0
    searches: Number = 0


class StoredAction(_Object):
    kind: Literal[
        "generation",
        "tool",
        "subagent-summary",
        "compaction",
        "branch-summary",
        "cache-warming",
        "extension",
        "prompt",
        "note",
        "setting",
    ]
    model: Text = ""
    tool: Text = ""
    status: Text = ""
    thinking: Text = ""
    provider: Text = ""
    offer: Number | None = None
    services: tuple[Text, ...] = ()
    is_timed: bool = False
    has_usage: bool = False
    is_nested: bool = False
    is_partial: bool = False
    payer: Literal["", "plan", "key", "cloud", "token"] = ""
    id_reuse: Literal["", "possible", "seen"] = ""


class StoredHeader(_Object):
    id: Text
    cwd: str
    started: Number | None
    born: Number
    parent: str | None
    version: Number


class StoredBase(_Object):
    name: str
    position: Number
    opening: tuple[Number, Hash] | None = None


class StoredCheckpoint(_Object):
    position: Number
    model: Text
    total: Hash


class StoredRunningTotal(_Object):
    step: Number
    since: Signed
    by_model: dict[Text, StoredTally]


class StoredOffer(_Object):
    tools: tuple[Text, ...]
    skills: tuple[Text, ...]


class StoredCommand(_Object):
    name: Text
    source: Text


class StoredRunNote(_Object):
    run: Text
    inside: Text = ""
    is_container: bool = False
    agent: Text = ""
    model: Text = ""
    status: Literal["", "succeeded", "failed", "interrupted", "running", "unknown"] = ""
    child: str = ""
    reported: StoredTally | None = None
    started: Number | None = None
    duration_ms: Number | None = None
    tool_calls: Number | None = None


class StoredSummary(_Object):
    action: StoredAction
    tally: StoredTally
    match: Literal["whole", "pool", "guess"]
    run: Text = ""
    child: str = ""
    is_logged: bool = True
    says_delegated: bool = True


class StoredCacheMiss(_Object):
    tokens: Number
    cost: Money


class StoredRollup(_Object):
    run: Text
    child: str
    position: Number
    is_repeated: bool | None = None


# A log's tables


class StoredTable(_Object):
    """A list for each column. A column of zeros is left out."""

    rows: Number


class StoredSteps(StoredTable):
    key: list[Hash] = []
    at: Differences = []
    back: Numbers = []
    action: Numbers = []
    duration_ms: Numbers = []


class StoredRequests(StoredTable):
    """The requests of one action. Kept apart like this, a log that grows only adds rows."""

    step: Differences = []
    latency_ms: Numbers = []
    is_checked: Numbers = []
    records: Amounts = []
    input: Amounts = []
    output: Amounts = []
    cache_read: Amounts = []
    cache_write: Amounts = []
    reasoning: Amounts = []
    with_reasoning: Amounts = []
    cache_write_1h: Amounts = []
    with_cache_write_1h: Amounts = []
    cost: Amounts = []
    itemised: Amounts = []
    input_cost: Amounts = []
    output_cost: Amounts = []
    cache_read_cost: Amounts = []
    cache_write_cost: Amounts = []
    provider_cost: Amounts = []
    provider_list_cost: Amounts = []
    unpriced: Amounts = []
    unpriced_tokens: Amounts = []
    misses: dict[Number, StoredCacheMiss] = {}  # by row of this table
    rollups: dict[Number, StoredRollup] = {}
    searches: Amounts = []


class StoredCalls(StoredTable):
    step: Differences = []
    action: Numbers = []
    answered_at: Differences = []


class StoredTurns(StoredTable):
    first_step: Numbers = []
    last_step: Numbers = []
    start: Differences = []
    end: Differences = []
    is_prompted: Numbers = []
    ending: Numbers = []  # 0 unfinished, 1 completed, 2 aborted
    is_timed: Numbers = []


class StoredGaps(StoredTable):
    turn: Numbers = []
    start: Differences = []
    end: Differences = []
    is_wait: Numbers = []


class StoredMarks(StoredTable):
    step: Differences = []
    counter: Numbers = []
    count: Numbers = []


class StoredLog(_Object):
    header: StoredHeader | None
    problems: list[StoredProblem]
    size: Number = 0
    agent: Text = ""
    alias: Text = ""
    launcher: Text = ""
    base: StoredBase | None = None
    checkpoints: list[StoredCheckpoint] = []
    running_totals: list[StoredRunningTotal] = []
    side_names: list[tuple[Number, Text]] = []
    launching_call: Text = ""
    umbra_job: tuple[str, str] | None = None
    project: str = field(default="", name="payer")
    actions: list[StoredAction] = []
    steps: StoredSteps | None = None
    requests: dict[Number, StoredRequests] = {}  # by action. If empty it is still written, last
    calls: StoredCalls | None = None
    turns: StoredTurns | None = None
    gaps: StoredGaps | None = None
    marks: StoredMarks | None = None
    counters: list[tuple[Text, Text]] = []
    offers: list[StoredOffer] = []
    # The rest is by step.
    names: dict[Number, Text] = {}
    folders: dict[Number, str] = {}
    git_branches: dict[Number, Text] = {}
    unlogged: dict[Number, dict[Text, StoredTally]] = {}
    runs: dict[Number, list[StoredRunNote]] = {}
    summaries: dict[Number, list[StoredSummary]] = {}
    relayed: dict[Number, Text] = {}
    undated: Numbers = []
    setbacks: Numbers = []
    checkouts: dict[Number, Text] = {}
    commands: dict[Number, list[StoredCommand]] = {}
    side_waits: list[tuple[Number, Number]] = []  # not by step: each is a start and an end


class StoredLogFile(_Object):
    source: Text
    name: str
    folders: str
    log: StoredLog
    person: Text = ""
    is_expected: bool = True


# Work logs


class StoredDelegation(_Object):
    profile: str | None
    cost: Money


class StoredLink(_Object):
    id: Text
    name: Text


class StoredWorkRecord(_Object):
    id: Text
    is_child: bool
    is_uncertain: bool
    pid: float
    parent_pid: float
    machine: str | None
    profile: str | None
    top_process: tuple[float, Number] | None
    project: str
    session: Text | None
    log_name: str
    labels: tuple[Text, ...]
    start: Number
    end: Number
    wall_ms: Number
    waiting_ms: Number
    status: Text
    tokens: Number
    cost: Money
    delegations: list[StoredDelegation]
    hub_project: StoredLink | None = None
    hub_task: StoredLink | None = None
    segments: dict[Text, Number] = {}


class StoredRemnant(_Row):
    start: Number
    project: str
    session: Text | None
    log_name: str = ""
    labels: tuple[Text, ...] = ()


class StoredWorklog(_Object):
    records: list[StoredWorkRecord]
    remnants: list[StoredRemnant] = []
    problems: list[StoredProblem] = []
    person: Text = ""


# Boards and umbra runs


class StoredMove(_Object):
    lane: Lane
    at: Number


class StoredCard(_Object):
    id: Annotated[str, Meta(pattern=r"\A\d{1,255}\Z")]
    title: Text
    lane: Lane
    is_archived: bool
    priority: Number
    owner: Text | None
    owner_session: Text | None
    handed_over: Number | None
    depends_on: list[Text]
    is_offered: bool
    lacks_plan: bool
    lacks_approval: bool
    lacks_review: bool
    commit: Text | None
    landed: Number | None
    created: Number
    updated: Number
    moves: list[StoredMove]
    is_log_complete: bool


class StoredDropped(_Object):
    id: Text
    title: Text
    at: Number


class StoredBoard(_Object):
    path: Text
    key: Text
    cards: list[StoredCard]
    dropped: list[StoredDropped]


class StoredJob(_Object):
    stem: str
    phase: Text
    name: Text
    parent: str | None
    index: float
    model: Text
    status: Text
    report: Text | None
    context_tokens: Number | None
    started: Number | None
    updated: Number | None
    has_exited: bool
    exit_code: Signed | None


class StoredUmbraRun(_Object):
    folder: str
    name: Text
    project: str
    started: Number | None
    phases: list[Text]
    jobs: list[StoredJob]


# The other kinds


class StoredCheckout(_Row):
    at: Number
    git_branch: Text


class StoredReflog(_Object):
    folder: str
    checkouts: list[StoredCheckout]
    sessions: list[Text] = []


class StoredWorktree(_Object):
    folder: str
    main: str
    sessions: list[Text]


class StoredSavedRun(_Row):
    launcher: Text
    note: StoredRunNote


class StoredObservation(_Row):
    at: Number
    topic: Text
    counts: dict[Text, Number]


class StoredSighting(_Row):
    person: Text
    machine: Text
    day: Text


class StoredWatch(_Object):
    source: Text
    home: str
    person: Text
    spans: Annotated[list[tuple[Number, Number]], Meta(min_length=1)]
    oldest: Number
    day: Number


class StoredForgotten(_Object):
    session: Text
    logs: list[Text]
    steps: list[Hash] = []
    inherited: list[Hash] = []
    since: Number = 0


SHAPES: Mapping[str, Any] = {
    "log": StoredLogFile,
    "worklog": StoredWorklog,
    "board": StoredBoard,
    "umbra": StoredUmbraRun,
    "reflog": StoredReflog,
    "worktree": StoredWorktree,
    "run": StoredSavedRun,
    "observations": list[StoredObservation],
    "folder": str,
    "seen": StoredSighting,
    "watch": StoredWatch,
    "mended": list[Text],
    "forgotten": StoredForgotten,
}


def lowest_format(kind: str, plain: Any) -> int:
    """The number of the earliest format that has everything in this JSON value."""
    for number, paths in sorted(ADDITIONS.items(), reverse=True):
        if any(_has({kind: plain}, path.split(".")) for path in paths):
            return number
    return 1


def _has(plain: Any, path: Sequence[str]) -> bool:
    match plain, path:
        case _, []:
            return True
        case dict(), ["*", *rest]:
            return any(_has(member, rest) for member in plain.values())
        case list() | tuple(), ["*", *rest]:
            return any(_has(member, rest) for member in plain)
        case dict(), [name, *rest]:
            return name in plain and _has(plain[name], rest)
    return [plain] == path
