"""The rows that the page, the terminal and CSV share."""

from decimal import Decimal

import pytest

import pisnap
from pisnap.render.breakdowns import BREAKDOWNS
from tests.support import ROOT


@pytest.fixture(scope="module")
def report():
    return pisnap.parse_report((ROOT / "golden/expected/demo-november.json").read_bytes())


@pytest.mark.parametrize("most", [1, 2, 50])
@pytest.mark.parametrize("name", BREAKDOWNS)
def test_the_lines_add_up_to_the_total_however_few_there_is_room_for(report, name, most):
    shown, others, unassigned = BREAKDOWNS[name].lines(report, most)
    lines = [*shown, *filter(None, [others, unassigned])]
    assert 0 < len(lines) <= most + bool(unassigned)
    assert sum((line.amount.cost for line in lines), Decimal(0)) == report.totals.cost.effective
    assert sum(line.amount.tokens for line in lines) == report.totals.tokens.total


def test_the_line_for_the_rest_counts_its_rows_and_sums_their_details(report):
    rest = report.projects[1:]
    others = BREAKDOWNS["projects"].lines(report, 2).others
    assert others.label == f"{len(rest)} other projects"
    assert others.details == [str(sum(row.sessions for row in rest))]
