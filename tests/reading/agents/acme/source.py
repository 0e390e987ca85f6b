"""An invented agent that keeps all its sessions in one SQLite database."""

from pisnap.facts.history import Producer
from pisnap.facts.log import Action, Header, Kind
from pisnap.facts.problems import Located, unreadable
from pisnap.facts.tally import flat_tally
from pisnap.sources.base import Source
from pisnap.sources.database import read_database
from pisnap.sources.transcript import Prompt, Response, Workplace, key_of, to_log


class AcmeSource(Source):
    producer = Producer("acme", "Acme")
    signs = ("data/acme.db",)
    log_folders = ("data",)

    def usual_homes(self, environ, home):
        return [home / ".acme"]

    def is_log(self, name):
        return name.endswith("acme.db")

    def recognises(self, path):
        return self.is_log(path)

    def units_in(self, file, problems):
        query = "SELECT session, count(*), max(rowid), sum(tokens) FROM request GROUP BY session"
        try:
            sessions = _rows(file, query)
        except OSError as error:
            problems.append(Located(file.path, unreadable(error)))
            return []
        return [file.with_part(id, count * 100, repr(state)) for id, count, *state in sessions]

    def read(self, unit, interactive_tools):
        query = "SELECT id, at, tokens, folder, launcher FROM request WHERE session = ? ORDER BY at"
        rows, events = _rows(unit, query, unit.part), []
        action = Action(Kind.GENERATION, "acme/one", status="ok")
        for id, at, tokens, folder, _ in rows:
            place, tally = Workplace(folder), flat_tally(tokens, 0, 0, 0, 0)
            events.append(Prompt(key_of("prompt", id), at, place))
            events.append(Response(key_of(id, is_paid=True), at, place, action=action, tally=tally))
        _, started, _, folder, launcher = rows[0]
        log = to_log(events, Header(unit.part, folder, started, 0, None, 0), [], unit.size)
        log.agent, log.launcher = ("helper", launcher) if launcher else ("", "")
        return log


def _rows(unit, query, *values):
    return read_database(unit.file, lambda database: database.execute(query, values).fetchall())


SOURCE = AcmeSource()
