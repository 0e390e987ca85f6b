"""An agency's generated history, with whose work each request and each minute really was.

Each request has a number of input tokens of its own, by which it can be found in any output.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from hypothesis import strategies as st

from tests.support import start_afresh
from tools.pilog import Log, ms
from tools.worklog import work_record, write_worklog

MINUTE = 60_000
SHARED = "/srv/shared"
FOLDERS = {"/home/dev/acme": "acme", "/home/dev/beta": "beta", SHARED: None, "/home/dev/toy": None}
CLIENTS = ("acme", "beta")
CONFIG = "".join(f'[clients.{key}]\nprojects = "/home/dev/{key}"\nrate = 60\n' for key in CLIENTS)

ACTIONS = ("start", "namesake", "task", "task", "fork", "fork", "delegate", "ask in parallel")
steps = st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 10**6)), max_size=16)


@dataclass
class Agency:
    now: int = field(default_factory=lambda: ms("2026-11-02T08:00"))
    sessions: list[Log] = field(default_factory=list)
    subagents: list[Log] = field(default_factory=list)
    records: list[dict] = field(default_factory=list)
    client_of: dict[int, str | None] = field(default_factory=dict)  # by request
    written_in: dict[int, Log] = field(default_factory=dict)  # by request
    minutes: dict[str | None, set[int]] = field(default_factory=lambda: defaultdict(set))

    def play(self, steps):
        for action, dice in [("start", 0), *steps]:
            self.now += MINUTE * (1 + dice % 3)
            folder = list(FOLDERS)[dice // 7 % len(FOLDERS)]
            if action in ("start", "namesake", "ask in parallel"):
                self.sessions.append(Log(self.now, folder, id="nightly" if dice % 2 else None))
            elif action == "fork":
                self.sessions.append(
                    self.sessions[dice % len(self.sessions)].fork(self.now, folder)
                )
            is_new = action not in ("task", "delegate")
            log = self.sessions[-1 if is_new else dice % len(self.sessions)]
            self._task(log, action, dice, self.now + MINUTE)
            if action in ("namesake", "ask in parallel"):  # another terminal, meanwhile
                other = list(FOLDERS)[dice // 11 % len(FOLDERS)]
                self.sessions.append(Log(self.now + 1, other, id="nightly" if dice % 2 else None))
                self._task(self.sessions[-1], "task", dice // 5, self.now + 2 * MINUTE)
            self.now = max(one.now for one in self.sessions)
        return self

    def write(self, sessions, project, deleted=()):
        """Write all logs but the deleted ones, and return those that were kept."""
        start_afresh(sessions)
        logs = self.sessions + self.subagents
        kept = [log for number, log in enumerate(logs) if number not in deleted]
        for log in kept:
            log.write(sessions)
        write_worklog(project, self.records)
        return kept

    def _task(self, log, action, dice, start):
        label = (*CLIENTS, None, "globex")[dice // 3 % 4] if log.cwd == SHARED else None
        client = FOLDERS[log.cwd] or (label if label in CLIENTS else None)
        log.prompt(start - log.now)
        waiting = 0
        if action == "delegate":
            self._respond(log, client, tools=["subagent"])
            child = log.child(forked=dice % 2 == 0)
            child.header["cwd"] = (log.cwd, "/tmp/scratch", "/home/dev/beta")[dice // 2 % 3]
            child.prompt(log.now + MINUTE - child.now)
            self._respond(child, client)
            log.collect(child)
            log.now = child.now
            self.subagents.append(child)
        elif action == "ask in parallel":
            self._respond(log, client, tools=["ask_user_question"])
            waiting = MINUTE * (1 + dice % 30)
            log.result(waiting)
        self._respond(log, client, took_ms=MINUTE * (1 + dice % 5))

        asked = start + MINUTE
        worked = (at for at in range(start, log.now, MINUTE) if not asked <= at < asked + waiting)
        self.minutes[client].update(worked)
        if log.cwd == SHARED or dice % 3:
            doubt = {"roleConfidence": "uncertain"} if dice % 5 == 0 else {}
            fields = {"sessionId": log.id, "project": log.cwd, "client": label, **doubt}
            self.records.append(work_record(start, log.now, waiting, **fields))

    def _respond(self, log, client, took_ms=MINUTE, **fields):
        request = 1000 + len(self.client_of)
        self.client_of[request], self.written_in[request] = client, log
        log.reply((request, 0, 0, 0), took_ms=took_ms, **fields)


def requests_in(log):
    """The requests that a log shows: its own, its copies, and its summaries of subagents."""
    usages = (entry.get("message", {}).get("usage") for entry in log.entries)
    return {usage["input"] for usage in usages if usage}
