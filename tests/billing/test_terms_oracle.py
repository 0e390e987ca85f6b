"""Any mix of terms, against a reckoning that goes minute by minute."""

from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from tests.contracts import API, MINUTE, PEOPLE, SHOP, WEB, agree, bill, task
from tests.support import start_afresh, write
from tools.pilog import GPT, SONNET, ms

EVE = date(2026, 10, 31)  # minutes count from its start
MIDNIGHT = 1440
RANGES = {
    ("--month=2026-10",): {10},
    ("--month=2026-11",): {11},
    ("--from=2026-10-01", "--to=2026-11-30"): {10, 11},
}


class Job(NamedTuple):
    start: int
    length: int
    dollars: int
    folder: str
    person: str
    model: str
    is_free: bool


class Terms(NamedTuple):
    is_attended: bool
    rounding: tuple[str, str] | None
    included: int | None  # minutes a month
    has_plan: bool
    itemise: str


jobs = st.lists(
    st.builds(
        Job,
        st.builds(lambda day, at: day * MIDNIGHT + at, st.integers(1, 2), st.integers(-25, 15)),
        st.integers(1, 14),
        st.integers(1, 9),
        st.sampled_from([API, API, WEB, SHOP]),
        st.sampled_from(["Ann", "Ann", "Bob"]),
        st.sampled_from([SONNET, GPT]),
        st.sampled_from([False, False, False, True]),
    ),
    min_size=3,
    max_size=12,
)
terms = st.builds(
    Terms,
    st.booleans(),
    st.none()
    | st.tuples(
        st.sampled_from(["task", "day", "period"]), st.sampled_from(["up", "down", "nearest"])
    ),
    st.sampled_from([None, 0, 6, 15]),
    st.booleans(),
    st.sampled_from(["project", "person", "session"]),
)


def month(minute):
    return (EVE + timedelta(days=minute // MIDNIGHT)).month


def rate(person, minute):
    return 180 if person == "Bob" else 120 if minute >= 2 * MIDNIGHT else 60


def rounded(value, places):
    size = floor(abs(value) * 10**places + Fraction(1, 2))
    return Fraction(size if value >= 0 else -size, 10**places)


def charged_minutes(own, free, terms, months):
    """Each of a person's charged minutes, its task, and the minute that it is dated by."""
    busy = {at for job in own for at in range(job.start, job.start + job.length)}
    waived = {at for job in free for at in range(job.start, job.start + job.length)}
    number, last = 0, None
    for at in sorted(busy):
        if month(at) in months:
            goes_on = any(job.start < at < job.start + job.length for job in own)
            number += not goes_on
            if terms.is_attended and last is not None and at - last - 1 <= 10:
                yield from ((gap, number, at) for gap in range(last + 1, at) if gap not in waived)
            yield at, number, at
        last = at


def reckon_time(jobs, terms, months):
    """The minutes worked, and the minutes to pay for by month and rate."""
    found = []
    for person in ("Ann", "Bob"):
        theirs = [job for job in jobs if job.person == person and job.folder != SHOP]
        own, free = ([job for job in theirs if job.is_free == one] for one in (False, True))
        for at, number, dated in charged_minutes(own, free, terms, months):
            found.append((dated // MIDNIGHT, at, person, number, dated))
    per, mode = terms.rounding or ("day", None)
    has_retainer, units = terms.included is not None, {}
    for day, _, person, number, dated in sorted(found):
        price = rate(person, dated)
        key = {"task": (person, number), "day": (price, day)}.get(per)
        unit = units.setdefault(
            key or (price, has_retainer and month(dated)), [month(dated), price, 0]
        )
        unit[2] += 1
    left, due = dict.fromkeys(months, terms.included or 0), Counter()
    for began, price, count in units.values():
        steps = Fraction(count, 6)
        steps = {"up": ceil(steps), "down": floor(steps), "nearest": rounded(steps, 0)}.get(
            mode, steps
        )
        due[has_retainer and began, price] += max(6 * steps - left[began], 0)
        left[began] = max(left[began] - 6 * steps, 0)
    return len(found), due


def reckon_usage(jobs, terms, months):
    """The dollars of the metered usage, and of each month's share of the fee."""
    metered, shares = 0, []
    for number in months:
        ended = [job for job in jobs if month(job.start + job.length) == number]
        own = [job for job in ended if job.folder != SHOP and not job.is_free]
        everyone, covered = (
            sum(job.dollars for job in some if terms.has_plan and job.model == SONNET)
            for some in (ended, own)
        )
        metered += sum(job.dollars for job in own) - covered
        shares.append(Fraction(200 * covered, everyone or 1))
    return metered, shares


def write_terms(terms):
    text = f"""rate = {{ "2026-01-01" = 60, "2026-11-02" = 120 }}\nperson_rates.Bob = 180
        currency = "EUR"\nexchange = 0.9\nmarkup_percent = 10\ntax_percent = 19
        time = "{"attended" if terms.is_attended else "agent"}"\nitemise = "{terms.itemise}"
        no_charge = [{{ session = "free", reason = "Ours" }}]
        adjustments = [
            {{ date = 2026-11-30, text = "Goodwill", percent = -5 }},
            {{ date = 2026-10-31, text = "Call", hours = 0.5 }},
        ]\n"""
    if terms.rounding:
        text += 'rounding = {{ minutes = 6, per = "{}", mode = "{}" }}\n'.format(*terms.rounding)
    if terms.included is not None:
        text += f"retainer = {{ fee = 500, hours = {terms.included / 60} }}\n"
    agree(text, PEOPLE + '[subscriptions.max]\nfee = 200\nproviders = "anthropic"' * terms.has_plan)


@given(jobs, terms)
def test_any_mix_of_terms_is_billed_as_reckoned(cli, sessions, jobs, terms):
    start_afresh(sessions)
    for number, job in enumerate(jobs):
        start, id = ms(str(EVE)) + job.start * MINUTE, f"{'free' * job.is_free}{number}"
        options = {"model": job.model, "id": id, "by": job.person}
        write(sessions, task(start, job.length, job.dollars, job.folder, **options))
    write_terms(terms)
    for options, months in RANGES.items():
        worked, due = reckon_time(jobs, terms, months)
        metered, shares = reckon_usage(jobs, terms, months)
        time = sum(rounded(rounded(Fraction(n, 60), 4) * price, 2) for (_, price), n in due.items())
        usage, *fees = (rounded(rounded(one, 4) * Fraction("0.9"), 2) for one in (metered, *shares))
        models = usage + sum(fees)
        net = time + models + rounded(models / 10, 2) + 30 * (10 in months)
        net += 500 * len(months) * (terms.included is not None)
        net += rounded(-net / 20, 2) * (11 in months)

        statement = bill(cli, *options)
        assert statement["time"]["rawMs"] == worked * MINUTE
        assert Fraction(statement["total"]) == net + rounded(net * Fraction("0.19"), 2)
        assert sum(Decimal(item["amount"]) for item in statement["items"]) == time + usage
        for rows in (statement["items"], statement["days"]):
            assert sum(row.get("workMs", row.get("rawMs")) for row in rows) == worked * MINUTE


@given(jobs, terms)
def test_other_work_changes_a_statement_only_by_its_share(cli, sessions, jobs, terms):
    start_afresh(sessions)
    write_terms(terms)
    outputs = []
    write(sessions, task("2026-09-01", 1))
    for is_other in (False, True):
        for number, job in enumerate(jobs):
            if (job.folder == SHOP) == is_other:
                start, id = ms(str(EVE)) + job.start * MINUTE, f"{'free' * job.is_free}{number}"
                model = GPT if is_other and terms.has_plan else job.model
                write(
                    sessions,
                    task(start, job.length, 1, job.folder, model=model, id=id, by=job.person),
                )
        outputs.append(cli.output("json", "statement", "--client=acme", "--month=2026-11"))
    assert outputs[0] == outputs[1]
