"""Months of work and bookkeeping in a seeded order. After each step, nothing is billed twice.

What stands is read from the clients' folders alone, and never from the issuer's records.
"""

import json
import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

import pisnap
from tests.support import configure
from tools.pilog import SONNET, Log

pytestmark = pytest.mark.usefixtures("no_pdf")

MONTHS = ("2026-08", "2026-09", "2026-10", "2026-11")
CLIENTS = ("acme", "beta", "cedar")
ATTENDED = ("acme", "beta", "acme-corp")
ZONES = ("UTC", "Europe/Berlin", "America/Los_Angeles")
FEE, MINUTE = 200, 60_000
SEEDS = int(os.environ.get("EXAMPLES", "9"))


@dataclass
class Session:
    tokens: int  # no two have the same, so they name its one request
    start: datetime
    minutes: int
    client: str
    id: str
    path: Path
    is_metered: bool


class Studio:
    def __init__(self, cli, folder, seed):
        self.cli, self.folder, self.dice = cli, folder, random.Random(seed)
        self.sessions, self.now = [], 0
        self.moved, self.rates, self.zone = {}, dict.fromkeys(CLIENTS, 60), "UTC"
        self.keys = {client: client for client in CLIENTS}
        self.voided, self.sent, self.zones = set(), {}, {}
        self.settled = set()  # the late sessions that were waived, or cost the client nothing
        self.awaited = []  # logs that were charged for, and have not arrived
        self.is_sharing, self.unlogged = seed % 3 > 0, Counter()
        self.configure()

    def configure(self):
        terms = {
            "acme": 'time = "attended"\ntax_percent = 10',
            "beta": 'time = "attended"\nretainer = { fee = 100, hours = 1 }',
            "cedar": 'markup_percent = 20\nrounding = { minutes = 15, mode = "up", per = "day" }',
        }
        clients = (
            f'[clients.{self.keys[name]}]\nprojects = "{name}"\nrate = {self.rates[name]}\n'
            f"sessions = {[id for id, to in self.moved.items() if to == name]}\n{terms[name]}\n"
            + "share_difference = true\n"
            * (self.is_sharing and name != "cedar")
            for name in CLIENTS
        )
        configure(
            f'timezone = "{self.zone}"\narchive = false\nbooks = "books"\n'
            "[work]\nsilence_minutes = 1440\n"
            f'[subscriptions.plan]\nfee = {FEE}\nproviders = "openai-codex"\n{"".join(clients)}'
            '[accounts.anthropic]\ncharges = "*.csv"\nkeys = "*"\n'
        )
        for month in MONTHS:
            rows = (f"{day},{SONNET},{cost}\n" for day, cost in self.charges(month).items())
            Path(f"{month}.csv").write_text("day,model,amount\n" + "".join(rows))

    def charges(self, month):
        """By day in UTC: each request's $2, whatever became of its log, and calls in no log."""
        charges = Counter({f"{month}-10": self.unlogged[month], f"{month}-28": 0})
        for session in (*self.sessions, *(session for session, _ in self.awaited)):
            if session.is_metered and f"{session.start:%Y-%m}" == month:
                charges[f"{session.start:%Y-%m-%d}"] += 2
        return charges

    # The steps

    def work(self, month=None, client=None, is_metered=False):
        """Sessions of one day overlap, and a few lie where the zones disagree on the month."""
        dice, tokens = self.dice, 1000 + len(self.sessions) + len(self.awaited)
        when = dice.choice([*["10T09:00", "10T09:20", "11T09:00", "11T09:20"] * 4, "01T02:00"])
        when = "10T09:00" if is_metered else when
        start = datetime.fromisoformat(f"{month or MONTHS[self.now]}-{when}Z")
        client, minutes = client or dice.choice(CLIENTS), dice.choice([30, 45])
        log = Log(start.isoformat(), f"/home/dev/{client}", id=f"session-{tokens}")
        log.path = f"--{client}--/{tokens}.jsonl"
        log.prompt(0)
        model = SONNET if is_metered else dice.choice([SONNET, "openai-codex/gpt-5.1-codex"])
        cost = {"input": 2, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 2}
        usage = {"input": tokens, "output": 0, "cacheRead": 0, "cacheWrite": 0, "cost": cost}
        log.reply(model=model, took_ms=minutes * MINUTE, usage=usage)
        path = log.write(self.folder)
        self.sessions.append(Session(tokens, start, minutes, client, log.id, path, model == SONNET))

    def work_elsewhere(self):
        """Its charge falls on a day and model with logs, so a difference holds it."""
        self.work(client="acme", is_metered=True)
        self.work(client=self.dice.choice([*CLIENTS, "cedar"]), is_metered=True)
        session = self.sessions.pop()
        self.awaited.append((session, session.path.read_bytes()))
        session.path.unlink()

    def arrive(self):
        """The logs of earlier months."""
        for session, log in list(self.awaited):
            if f"{session.start:%Y-%m}" < MONTHS[self.now]:
                self.awaited.remove((session, log))
                session.path.write_bytes(log)
                self.sessions.append(session)

    def charge_more(self):
        self.unlogged[self.dice.choice(MONTHS[: self.now + 1])] += 1

    def late_log(self):
        self.work(self.earlier())

    def delete(self):
        self.dice.choice(self.sessions).path.unlink(missing_ok=True)

    def move(self):
        session = self.dice.choice(self.sessions)
        session.client = self.moved[session.id] = self.dice.choice(CLIENTS)

    def rename(self):
        self.keys["acme"] = "acme-corp" if self.keys["acme"] == "acme" else "acme"

    def raise_rate(self):
        self.rates[self.dice.choice(CLIENTS)] += 6

    def change_zone(self):
        self.zone = self.dice.choice(ZONES)

    def close_month(self):
        late = self.dice.choice(["carry", "carry", "waive"])
        for options in ((), (f"--late={late}",), ("--late=waive",)):
            if self.close(MONTHS[self.now], *options):
                self.now = min(self.now + 1, len(MONTHS) - 1)
                self.work()
                break

    def close_one(self):
        self.close(MONTHS[self.now], f"--client={self.keys[self.dice.choice(CLIENTS)]}")

    def correct(self):
        named = [f"--client={self.keys[self.dice.choice(CLIENTS)]}"] * self.dice.randrange(2)
        accepted = ["--accept=deleted-logs"] * self.dice.randrange(2)
        self.close(self.earlier(), "--correct", "--late=carry", *named, *accepted)

    def void(self):
        if standing := sorted(self.standing()):
            reference = self.dice.choice(standing)
            result = self.cli("void", reference, "--reason=A mistake")
            assert result.code == 0 or "void that first" in result.err
            if result.code == 0:
                self.voided.add(reference)

    def earlier(self):
        return self.dice.choice(MONTHS[: self.now or 1])

    def close(self, month, *options):
        before = self.files()
        result = self.cli("close", f"--month={month}", "--accept=large-difference", *options)
        assert result.code in (0, 1)
        assert "could not verify" not in result.text, result
        assert result.code == 0 or self.files() == before
        if result.code == 0 and self.files() != before:
            self.zones.setdefault(month, self.zone)
            for line in result.text.splitlines():
                if ": waived " in line or ": nothing is due for " in line:
                    self.settle(line.partition(":")[0], line.partition(" work of ")[2][:7])
        return result.code == 0

    def settle(self, key, month):
        own = (session for session in self.sessions if self.keys[session.client] == key)
        self.settled.update(session.tokens for session in own if month in self.months_of(session))

    def months_of(self, session):
        """Two, for a session where two months that were closed in different zones meet."""
        zones = {
            month: ZoneInfo(self.zones.get(month, self.zone)) for month in ("2026-07", *MONTHS)
        }
        dated = {month: f"{session.start.astimezone(zones[month]):%Y-%m}" for month in zones}
        return {month for month in zones if dated[month] == month} or set(dated.values())

    def play(self):
        steps = {self.work: 3, self.late_log: 3, self.close_month: 4, self.correct: 4}
        steps |= {self.work_elsewhere: 1.5, self.arrive: 4, self.charge_more: 1}
        steps |= {self.move: 2, self.close_one: 2, self.void: 1, self.raise_rate: 1}
        steps |= {self.delete: 0.7, self.change_zone: 0.7, self.rename: 0.4}
        self.dice.choices(list(steps), list(steps.values()))[0]()
        self.configure()

    # What must hold

    def files(self):
        paths = Path("books").glob("2026-*/**/*")
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def check_folders(self):
        """Each verifies when it appears, and no byte of it changes afterwards."""
        files = {path: data for path, data in self.files().items() if len(path.parts) == 4}
        assert self.sent.items() <= files.items()
        for folder in {path.parent for path in files.keys() - self.sent.keys()}:
            assert pisnap.audit(folder).holds, folder
        self.sent = files

    def standing(self):
        found = {}
        for path in (path for path in self.sent if path.name == "statement.json"):
            report = json.loads(self.sent[path])
            assert report["options"]["reference"] not in found
            evidence = json.loads(self.sent[path.with_name("evidence.json")])
            found[report["options"]["reference"]] = report, evidence
        old = (report["statement"]["replaces"] or {} for report, _ in found.values())
        gone = self.voided | {replaced.get("reference") for replaced in old}
        return {reference: pair for reference, pair in found.items() if reference not in gone}

    def billed(self):
        """The evidence of each month and client. A late line's is of its whole month."""
        evidences, paid, lates = {}, Counter(), []
        for report, evidence in self.standing().values():
            client, lines = report["options"]["client"], report["statement"]["lines"]
            part = report["range"]["from"][:7], client
            assert part not in evidences
            evidences[part] = evidence
            self.zones[part[0]] = report["range"]["timezone"]
            own = (line for line in lines if line["kind"] not in ("tax", "late"))
            paid[part] = sum(Decimal(line["amount"]) for line in own)
            carried = [line for line in lines if line["kind"] == "late"]
            for line, late in zip(carried, evidence["late"], strict=True):
                lates.append(((line["month"], client), Decimal(line["amount"]), late))
        for part, amount, late in sorted(lates, key=lambda row: Decimal(row[2]["billed"])):
            assert Decimal(late["billed"]) == paid[part]  # it takes off all that stands
            paid[part] += amount
            evidences[part] = late["evidence"]
        return evidences

    def check_billed_once(self):
        requests, fees, attended = Counter(), Counter(), Counter()
        for (month, client), evidence in self.billed().items():
            requests.update(request["input"] for request in evidence["requests"])
            fees[month] += sum(Decimal(share["cost"]) for share in evidence["subscriptions"])
            for row in evidence["time"] if client in ATTENDED else ():
                attended[datetime.fromisoformat(row["start"]).timestamp() // 86400] += row["ms"]
        assert set(requests.values()) <= {1}
        assert all(shares < FEE + Decimal("0.00001") for shares in fees.values())
        worked = defaultdict(set)
        for session in (session for session in self.sessions if session.tokens in requests):
            minutes = (session.start + timedelta(minutes=n) for n in range(session.minutes))
            worked[session.start.timestamp() // 86400].update(minutes)
        assert all(ms <= len(worked[day]) * MINUTE for day, ms in attended.items())

    def check_charges(self):
        """As usage and as differences, no more is passed on than the provider charged."""
        sessions, passed_on = {session.tokens: session for session in self.sessions}, Counter()
        for evidence in self.billed().values():
            for request in evidence["requests"]:
                passed_on[f"{sessions[request['input']].start:%Y-%m}"] += Decimal(request["cost"])
            for row in evidence["differences"]:
                passed_on[row["month"]] += Decimal(row["cost"])
        for month, amount in passed_on.items():
            assert amount < self.charges(month).total() + Decimal("0.02"), month

    def check_the_rest_is_listed(self):
        """A draft of a later month names each client and month with work that nothing bills."""
        before, evidences = self.files(), self.billed().values()
        lines = self.cli("close", "--month=2027-01", "--draft").text.splitlines()
        assert self.files() == before
        billed = {request["input"] for evidence in evidences for request in evidence["requests"]}
        for session in self.sessions if self.zones else ():
            key, months = self.keys[session.client], self.months_of(session)
            if session.tokens in billed | self.settled or not session.path.exists():
                continue
            if min(months) >= min(self.zones):
                own = [line for line in lines if f"{key}:" in line or f" {key} has" in line]
                assert any(month in line for line in own for month in months), (session, lines)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_billed_twice_and_the_rest_is_listed(cli, sessions, seed):
    studio = Studio(cli, sessions, seed)
    for _ in range(3):
        studio.work()
    studio.work_elsewhere()
    for _ in range(30):
        studio.play()
        studio.check_folders()
        studio.check_billed_once()
        studio.check_charges()
        studio.check_the_rest_is_listed()
    assert studio.sent
