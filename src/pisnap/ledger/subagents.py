"""Subagent runs: what launchers say about their children, joined with the children's own files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pisnap.facts.history import LogFile
from pisnap.facts.instants import QUARTER_HOUR_MS
from pisnap.facts.log import RunNote
from pisnap.facts.tally import Tally, total
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Stretch
from pisnap.ledger.selection import Excerpt
from pisnap.ledger.spend import Spend

_FACTS = ("inside", "agent", "model", "status", "reported", "started", "duration_ms", "tool_calls")


@dataclass(eq=False)
class SubagentRun:
    """One row of the tree. A resumed subagent appends to its log, and stays one run."""

    note: RunNote
    launcher: LogFile
    files: list[LogFile] = field(default_factory=list)
    spend: list[Spend] = field(default_factory=list)  # in its own logs
    summaries: list[Tally] = field(default_factory=list)  # counted, as its log is gone
    logged_calls: int = 0
    children: "list[SubagentRun]" = field(default_factory=list)

    @property
    def has_log(self) -> bool:
        return bool(self.files)

    @property
    def counted(self) -> Tally | None:
        """This run's share of the totals, without that of its children."""
        tallies = [spend.tally for spend in self.spend] + self.summaries
        return total(tallies) if tallies or self.files else None

    @property
    def uncounted(self) -> Tally | None:
        """What only a notice says that it spent, which is in no total."""
        is_elsewhere = self.launcher.children.get(self.note.child) is not None and not self.files
        return None if self.counted or is_elsewhere else self.note.reported

    @property
    def started(self) -> int | None:
        return self.files[0].header.started if self.files else self.note.started

    @property
    def tool_calls(self) -> int | None:
        return self.logged_calls if self.files else self.note.tool_calls

    @property
    def model(self) -> str:
        generations: Counter[str] = Counter()
        for spend in self.spend:
            generations[spend.action.model] += spend.generations
        return generations.most_common(1)[0][0] if generations.total() else self.note.model


def subagent_runs(
    excerpt: Excerpt, filter: Filter, saved: Mapping[str, RunNote]
) -> list[tuple[int, SubagentRun]]:
    """A session's runs depth first, each with its depth. `saved` adds to the notes."""
    if not excerpt.session.subagents and not any(
        stretch.file.log.runs for stretch in excerpt.stretches
    ):
        return []
    runs, by_id = _runs_from_notes(excerpt)
    for key in by_id.keys() & saved.keys():
        _update(by_id[key].note, saved[key])
    run_of_file = _join_files(excerpt, runs, by_id, filter)
    parents: dict[SubagentRun, SubagentRun] = {}
    for run in runs:
        parent = by_id.get(run.note.inside) or run_of_file.get(run.launcher)
        if parent and run not in _ancestry(parent, parents):
            parents[run] = parent
            parent.children.append(run)

    rows: list[tuple[int, SubagentRun]] = []
    pending = [(0, run) for run in reversed(runs) if run not in parents]
    while pending:
        depth, run = pending.pop()
        rows.append((depth, run))
        pending += [(depth + 1, child) for child in reversed(run.children)]
    if filter.models:
        return [(0, run) for _, run in rows if (counted := run.counted) and counted.records]
    return rows


def _runs_from_notes(excerpt: Excerpt) -> tuple[list[SubagentRun], dict[str, SubagentRun]]:
    by_id: dict[str, SubagentRun] = {}
    by_child: dict[str, SubagentRun] = {}
    noted = [
        (stretch.file.log.steps.at[step], stretch.file, note)
        for stretch in excerpt.stretches
        if stretch.file.log.runs
        for step in stretch.steps
        for note in stretch.file.log.runs.get(step, ())
    ]
    # Within a quarter hour a launcher's notes come first. Saved reports list runs in this order.
    for _, file, note in sorted(noted, key=lambda row: row[0] // QUARTER_HOUR_MS):
        run = (
            by_child.get(note.child) or by_id.get(note.run) or SubagentRun(RunNote(note.run), file)
        )
        by_id[note.run] = run
        _update(run.note, note)
        if note.child:
            by_child[note.child] = run
    for spend in excerpt.spend:
        rollup = spend.stretch.file.log.rollups.get(spend.rows[0])
        # A summary that pools several subagents may name no run.
        if rollup and (summed_up := by_child.get(rollup.child) or by_id.get(rollup.run)):
            summed_up.summaries.append(spend.tally)
    return list(dict.fromkeys([*by_id.values(), *by_child.values()])), by_id


def _update(known: RunNote, note: RunNote) -> None:
    if known.is_container or note.is_container:
        known.is_container = True
        known.agent, known.status = known.agent or note.agent, note.status or known.status
        return
    known.child = note.child or known.child
    for fact in _FACTS:
        if (value := getattr(note, fact)) not in (None, ""):
            setattr(known, fact, value)


def _join_files(
    excerpt: Excerpt, runs: list[SubagentRun], by_id: dict[str, SubagentRun], filter: Filter
) -> dict[LogFile, SubagentRun]:
    """Give runs their logs. A log that no step mentions, as after a failure, is a run too."""
    named = ((run.launcher.children.get(run.note.child), run) for run in runs)
    by_session = {child.header.id: run for child, run in named if child}
    active = {stretch.file for stretch in excerpt.stretches}
    run_of_file = {}
    for file in excerpt.session.subagents:
        by_place = (by_id[id] for id in file.run_ids if id in by_id)
        run = by_session.get(file.header.id) or next(
            (run for run in by_place if not run.note.is_container), None
        )
        if run is None and file.launcher and file in active:
            run = by_session[file.header.id] = SubagentRun(RunNote(""), file.launcher)
            runs.append(run)
        if run and (file.header.started or 0) < filter.period.end:
            run.note.agent = run.note.agent or file.log.agent
            run.files.append(file)
            run_of_file[file] = run
    for spend in excerpt.spend:
        if run := run_of_file.get(spend.stretch.file):
            run.spend.append(spend)
    for stretch in excerpt.stretches:
        if run := run_of_file.get(stretch.file):
            run.logged_calls += _calls_in(stretch, filter)
    return run_of_file


def _calls_in(stretch: Stretch, filter: Filter) -> int:
    log, numbers = stretch.file.log, stretch.file.log.calls.action
    actions = (log.actions[numbers[row]] for row in log.calls.within(stretch.steps))
    return sum(filter.keeps_model(action.model) and not action.is_nested for action in actions)


def _ancestry(
    run: SubagentRun | None, parents: dict[SubagentRun, SubagentRun]
) -> Iterator[SubagentRun]:
    while run:
        yield run
        run = parents.get(run)
