"""The rows of each CSV table."""

from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace

from pisnap.accounting.history import LogFile, Posting
from pisnap.accounting.ledger import ledger_lines
from pisnap.report.basis import Basis
from pisnap.report.sections import breakdowns, timeline
from pisnap.report.sections.detail import ledger_row
from pisnap.report.sections.sessions import sessions
from pisnap.report.sections.statement import statement
from pisnap.report.sections.work import task_rows

PostingReader = Callable[[LogFile], Iterable[Posting]]


def table_rows(table: str, basis: Basis, read_postings: PostingReader) -> Iterable[object]:
    if bill := statement(basis):
        return [SimpleNamespace(**dict(line), currency=bill.currency) for line in bill.lines]
    tables: dict[str, Callable[[], Iterable[object]]] = {
        "ledger": lambda: _ledger(basis, read_postings),
        "days": lambda: timeline.days(basis),
        "models": lambda: breakdowns.models_and_purposes(basis)[0],
        "projects": lambda: breakdowns.projects(basis),
        "sessions": lambda: sessions(basis)[0],
        "tasks": lambda: task_rows(basis),
    }
    return tables[table]()


def _ledger(basis: Basis, read_postings: PostingReader) -> Iterator[object]:
    """Every counted usage record, a file at a time, as sorting them all would not stream."""
    for one in basis.selection.sessions:
        project = basis.names.project(one.session.project)
        session = basis.names.session_id(one.session.id)
        files = (excerpt.file for excerpt in one.excerpts if excerpt.spend)
        for posting in (posting for file in files for posting in read_postings(file)):
            for line in ledger_lines(posting, basis.selection.filter):
                if line.treatment == "counted" and (tally := line.tally):
                    yield SimpleNamespace(
                        **vars(ledger_row(basis, line, branch=0)),
                        project=project,
                        session=session,
                        input=tally.input,
                        output=tally.output,
                        cache_read=tally.cache_read,
                        cache_write=tally.cache_write,
                    )
