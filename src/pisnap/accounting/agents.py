"""Subagent runs: what parents say about their children, joined with the children's own files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pisnap.accounting.history import LogFile
from pisnap.accounting.lineage import PathIndex, agent_name
from pisnap.accounting.selection import Excerpt, Filter, SessionExcerpt
from pisnap.records.digest import Kind, RunNote
from pisnap.records.paths import path_ending
from pisnap.records.tally import Tally, total

_FACTS = ("inside", "agent", "model", "status", "reported", "started", "duration_ms", "tool_calls")


@dataclass(eq=False)
class Run:
    """One row of the tree. A resumed child appends to its file, and stays one run."""

    note: RunNote
    launcher: LogFile
    excerpts: list[Excerpt] = field(default_factory=list)
    summaries: list[Tally] = field(default_factory=list)  # counted, as the file is gone
    children: "list[Run]" = field(default_factory=list)

    @property
    def counted(self) -> Tally | None:
        """This run's share of the totals, without that of its children."""
        tallies = [excerpt.tally for excerpt in self.excerpts] + self.summaries
        return total(tallies) if tallies else None

    @property
    def started(self) -> int | None:
        return self.excerpts[0].file.header.started if self.excerpts else self.note.started

    @property
    def tool_calls(self) -> int | None:
        if not self.excerpts:
            return self.note.tool_calls
        return sum(use.calls for one in self.excerpts for slot in one.slots for use in slot.tools)

    @property
    def model(self) -> str:
        generations: Counter[str] = Counter()
        for excerpt in self.excerpts:
            for spend in excerpt.spend:
                if spend.kind is Kind.GENERATION:
                    generations[spend.model] += spend.generations
        return generations.most_common(1)[0][0] if generations else self.note.model


def agent_runs(
    session: SessionExcerpt, filter: Filter, saved: Mapping[str, RunNote]
) -> list[tuple[int, Run]]:
    """The session's runs depth first, each with its depth. `saved` adds to the notes."""
    if not session.session.subagents and not any(slot.runs for slot in session.slots):
        return []
    runs, by_id = _runs_from_notes(session)
    for key in by_id.keys() & saved.keys():
        _update(by_id[key].note, saved[key])
    run_of_file = _join_files(session, runs, by_id, filter)
    parents: dict[Run, Run] = {}
    for run in runs:
        parent = by_id.get(run.note.inside) or run_of_file.get(run.launcher)
        if parent and run not in _ancestry(parent, parents):
            parents[run] = parent
            parent.children.append(run)

    rows: list[tuple[int, Run]] = []
    pending = [(0, run) for run in reversed(runs) if run not in parents]
    while pending:
        depth, run = pending.pop()
        rows.append((depth, run))
        pending += [(depth + 1, child) for child in reversed(run.children)]
    if filter.models:
        return [(0, run) for _, run in rows if (counted := run.counted) and counted.records]
    return rows


def _runs_from_notes(session: SessionExcerpt) -> tuple[list[Run], dict[str, Run]]:
    by_id: dict[str, Run] = {}
    by_child: dict[str, Run] = {}
    slots = [(slot, excerpt.file) for excerpt in session.excerpts for slot in excerpt.slots]
    for slot, file in sorted(slots, key=lambda pair: pair[0].index):
        for note in slot.runs:
            run = by_child.get(note.child) or by_id.get(note.run) or Run(RunNote(note.run), file)
            by_id[note.run] = run
            _update(run.note, note)
            if note.child:
                by_child[note.child] = run
        for rollup in slot.rollups:
            by_id[rollup.run].summaries.append(rollup.spend.tally)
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
    session: SessionExcerpt, runs: list[Run], by_id: dict[str, Run], filter: Filter
) -> dict[LogFile, Run]:
    """Give runs their files. A file that no entry mentions, as after a failure, is a run too."""
    children = [excerpt for excerpt in session.excerpts if excerpt.file.launcher]
    index = PathIndex((excerpt.file.path, excerpt.file.header.id) for excerpt in children)
    by_session = {index.child(run.note.child): run for run in runs if run.note.child}
    run_of_file = {}
    for excerpt in children:
        file = excerpt.file
        run = by_session.get(file.header.id) or _run_named_by_folder(file, by_id)
        if run is None and file.launcher and excerpt.slots:
            run = by_session[file.header.id] = Run(RunNote(""), file.launcher)
            runs.append(run)
        if run and (file.header.started or 0) < filter.period.end:
            run.note.agent = run.note.agent or agent_name(file.digest)
            run.excerpts.append(excerpt)
            run_of_file[file] = run
    return run_of_file


def _run_named_by_folder(file: LogFile, by_id: dict[str, Run]) -> Run | None:
    folders = path_ending(file.path).split("/")[:-1]
    runs = (by_id[folder] for folder in folders if folder in by_id)
    return next((run for run in runs if not run.note.is_container), None)


def _ancestry(run: Run | None, parents: dict[Run, Run]) -> Iterator[Run]:
    while run:
        yield run
        run = parents.get(run)
