"""Assertions that hold for every report."""

from decimal import Decimal

from tests.support import BUCKETS, cost


def figures(*usages):
    counts = [sum(usage["tokens"][bucket] for usage in usages) for bucket in BUCKETS]
    priced = [
        sum(Decimal(one["cost"][key]) for one in usages) for key in ("effective", "estimated")
    ]
    return [*counts, sum(map(cost, usages)), *priced]


def assert_usage(usage, wanted):
    """`wanted` is flat, as the model server gives it, or has `tokens`, as Pi does."""
    counts = wanted.get("tokens", wanted)
    assert [usage["tokens"][bucket] for bucket in BUCKETS] == [counts[bucket] for bucket in BUCKETS]
    assert abs(cost(usage) - Decimal(str(wanted["cost"]))) <= Decimal("1e-9")


def assert_adds_up(report):
    totals, sums = report["totals"], report["reconciliation"]
    assert figures(sums["logged"]) == figures(totals, sums["copies"], sums["rollups"])
    for breakdown in ("days", "projects", "models", "purposes"):
        assert figures(*(row["usage"] for row in report[breakdown])) == figures(totals), breakdown
    sessions = [*report["sessions"], *filter(None, [report["otherSessions"]])]
    assert figures(*(row["usage"] for row in sessions)) == figures(totals)
    assert sum(Decimal(hour["cost"]) for hour in report["hours"]) == cost(totals)
    parts = (Decimal(totals["cost"][part] or 0) for part in (*BUCKETS, "unitemised"))
    assert sum(parts) == cost(totals)
    if (kinds := report["costByKind"]) is not None:
        assert sum(row["tokens"] for row in kinds) == totals["tokens"]["total"]
        for key, whole in (("cost", "effective"), ("estimated", "estimated")):
            assert sum(Decimal(row[key] or 0) for row in kinds) == Decimal(totals["cost"][whole])

    if detail := report["session"]:
        pi = detail["pi"]
        left = figures(pi["total"], pi["subagents"])
        assert left == figures(totals, pi["copies"], pi["rollups"], pi["otherBranches"])
        assert sum(Decimal(row["cost"] or 0) for row in detail["ledger"]) == cost(totals)
        branches = (branch["usage"] for branch in detail["branches"])
        assert figures(*branches) == figures(totals, pi["otherBranches"])
