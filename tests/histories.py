"""Generated histories, with the truth about them kept apart from anything pisnap does."""

from copy import deepcopy
from dataclasses import dataclass, field

from hypothesis import strategies as st

from tests.support import start_afresh
from tools.pilog import GPT, LOCAL, PRICES, SONNET, Log, ms, usage

ACTIONS = (
    *("start", "turn", "turn", "tool", "branch", "rename", "compact", "pause"),
    *("fork", "fork elsewhere", "export", "delegate", "delegate forked", "delegate and prune"),
)
steps = st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 10**6)), max_size=14)


@dataclass
class World:
    """Plays steps on a single clock. Every session's requests go into `tokens` and `nanos` once."""

    projects: tuple[str, ...] = ("/home/dev/acme-api", "/home/dev/shop")
    now: int = field(default_factory=lambda: ms("2026-11-02T08:00"))
    logs: list[Log] = field(default_factory=list)
    children: list[Log] = field(default_factory=list)
    tokens: int = 0
    nanos: int = 0

    def play(self, steps):
        for step in [("start", 0), *steps]:
            self.step(*step)
        return self

    def step(self, action, dice):
        self.now += 1 + dice % 600_000
        if action == "start":
            self.logs.append(Log(self.now, self.projects[dice % len(self.projects)]))
        log = self.logs[-1 if action == "start" else dice % len(self.logs)]
        log.now = self.now
        self._act(action, log, dice)
        self.now = max(self.now, *(one.now for one in self.logs + self.children))

    def write(self, sessions):
        start_afresh(sessions)
        return [log.write(sessions) for log in self.logs + self.children]

    def _act(self, action, log, dice):
        if action == "pause":
            self.now += dice % 40 * 3_600_000
        elif action == "rename":
            log.add("session_info", name=f"name {dice}")
        elif action == "compact":
            log.add("compaction", summary=log.text, usage=usage(self._serve(dice, SONNET)))
        elif action.startswith("delegate"):
            self._turn(log, dice, tools=["subagent"])
            child = log.child(forked=action.endswith("forked"))
            self._turn(child, dice + 1)
            log.collect(child)
            self.children += [child] * (not action.endswith("prune"))
        else:
            if action == "branch":
                log.leaf = (log.entries[dice % len(log.entries)]["id"]) if dice % 4 else None
            elif action in ("fork", "fork elsewhere", "export"):
                log = self._copy(log, action, dice)
            self._turn(log, dice, tools=["bash"] * (action == "tool"))
            if action == "tool" and dice % 3:
                log.result(dice % 90_000, isError=dice % 2 == 0)

    def _copy(self, log, action, dice):
        elsewhere = self.projects[dice % len(self.projects)]
        copy = log.fork(self.now, elsewhere if action == "fork elsewhere" else None)
        if action == "export":
            copy.header = deepcopy(log.header) | {"timestamp": copy.header["timestamp"]}
            copy.header.pop("parentSession", None)
            copy.id = log.id
        self.logs.append(copy)
        return copy

    def _turn(self, log, dice, **fields):
        model = (SONNET, GPT, LOCAL)[dice % 3]
        log.turn(self._serve(dice, model), model, took_ms=1 + dice % 200_000, **fields)

    def _serve(self, dice, model):
        counts = (1 + dice % 977, dice % 89, dice % 5003, dice % 2999)
        self.tokens += sum(counts)
        self.nanos += sum(n * price for n, price in zip(counts, PRICES[model], strict=True))
        return counts
