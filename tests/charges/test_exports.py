"""Reading providers' exports: the samples, files as spreadsheets save them, and overlaps."""

import csv
import io
from collections import Counter
from datetime import date
from decimal import Decimal

import pytest

from pisnap.errors import FileError
from pisnap.exports.models import model_key
from pisnap.exports.overlaps import joined
from pisnap.exports.reader import parse_export, read_export
from tests.support import CORPUS

SAMPLES = CORPUS / "charges"
PLAIN = "day,model,amount\n"
# Added up from the files, without pisnap.
TOTALS = {
    "anthropic-cost.csv": {"2026-11-02": "2.25", "2026-11-04": "1.41"},
    "anthropic-cost-2025.csv": {"2025-11-03": "1.64"},
    "openai-cost.csv": {"2026-11-02": "0.36814", "2026-11-04": "0.31"},
    "openai-cost-ungrouped.csv": {"2026-11-02": "0.36814", "2026-11-04": "0.31"},
    "openai-empty.csv": {},
    "openrouter-activity.csv": {"2026-11-02": "0.11882", "2026-11-03": "0.015"},
}


def by_day(export):
    sums = Counter()
    for charge in export.charges:
        sums[str(charge.day)] += charge.amount
    return {day: f"{Decimal(nanos).scaleb(-9).normalize():f}" for day, nanos in sums.items()}


def rewritten(name, change, **dialect):
    rows = csv.DictReader(io.StringIO((SAMPLES / name).read_text("utf-8")))
    changed, text = [change(row) for row in rows], io.StringIO()
    writer = csv.DictWriter(text, changed[0], **dialect)
    writer.writeheader()
    writer.writerows(changed)
    return parse_export(name, text.getvalue())


@pytest.mark.parametrize("name", TOTALS)
def test_a_samples_totals_hold_alone_and_given_twice(name):
    export = read_export(SAMPLES / name)
    assert by_day(export) == by_day(joined([export, export])) == TOTALS[name]


@pytest.mark.parametrize("name", TOTALS)
def test_columns_are_found_by_name(name):
    extra = {} if "empty" in name else {"city": "Ulm"}
    export = rewritten(name, lambda row: dict(reversed(row.items())) | extra, delimiter=";")
    assert by_day(export) == TOTALS[name]


def test_anthropics_oldest_header_has_only_tokens():
    header = "usage_date_utc,model,workspace,api_key,usage_type,token_type,cost_usd\n"
    row = "2024-12-03,Claude 3.5 Sonnet 2024-10-22,Default,k,message,output,0.44\n"
    [charge] = parse_export("a.csv", header + row).charges
    assert (charge.amount, charge.is_tokens, charge.keys) == (440_000_000, True, ("k", "Default"))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("openai-cost.csv", {"start_time": "1.79E+09", "end_time": "1.79E+09"}),
        ("openrouter-activity.csv", {"created_at": "00:04.1"}),
    ],
)
def test_a_time_that_excel_cut_short_is_read_from_another_column(name, damage):
    assert by_day(rewritten(name, lambda row: row | damage)) == TOTALS[name]


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\r\nDay;Model;Amount\r\n13.11.2026;m;1.234,50\r\n;;\r\n",
        'Costs\n\nday,model,amount\n11/13/2026,m,"$1,234.50"\nTotal,,1234.5\n',
        "date\tmodel\tamount\r13-Nov-26\tm\t1.2345E+03\r",
        PLAIN + "46339,m,1240\n" + PLAIN + "2026-11-14T00:30+01:00,m,(5.50)\n",
        PLAIN + "2026-11-13,m,617.25\n" * 2 + "Total,2,\n",
    ],
)
def test_a_table_as_people_save_it(text):
    assert by_day(parse_export("a.csv", text)) == {"2026-11-13": "1234.5"}


def test_the_files_name_tells_the_day_from_the_month_and_what_it_covers():
    export = parse_export("cost_2026_11_01_to_2026_11_20.csv", PLAIN + "11/02/2026,m,1\n")
    assert by_day(export) == {"2026-11-02": "1"}
    assert export.days == {date(2026, 11, day) for day in range(1, 21)}
    assert len(parse_export("mistral-2026-11.csv", PLAIN).days) == 30
    assert len(parse_export("saved-2026-12-01.csv", PLAIN + "2026-11-02,m,1\n").days) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "11/02/2026,m,1", "line 2: day '11/02/2026' has its day and month in an unknown"),
        (PLAIN + '2026-11-02,m,"1,234"', "line 2: amount '1,234' may have decimals or thousands"),
        (PLAIN + "2026-11-02,m,1,50", "more cells than the header"),
        (PLAIN + "2026-11-02,m,€1.50", "not an amount of US dollars"),
        (PLAIN + "2026-11-02,m,", "not an amount"),
        (PLAIN + "2026-11-02,m,1E+999", "not an amount"),
        (PLAIN + "2026-11-02,m", "ends before its amount"),
        (PLAIN + '2026-11-02,"m,1\n2026-11-03,m,1', "damaged or cut off"),
        (PLAIN + "2026-11-02,m,1\n,,3", "line 3: it has no date"),
        (PLAIN + "2026-11-02,m,1\n,m,1", "line 3: day '' is not a date"),
        ("day,model,amount,currency\n2026-11-02,m,1,EUR", "only US dollars"),
        ("start_time,end_time,amount_value\n1793577600,1794182400,1", "several days"),
        ("day,model,amount,amount\n", "two columns amount"),
        ('{"data": []}', "it is JSON.*claude_api_cost"),
        ("PK\x03\x04", "workbook"),
        ("", "no header of a cost export.*day,model,amount"),
        ((SAMPLES / "anthropic-usage.csv").read_text("utf-8"), "counts tokens.*Cost page"),
        ((SAMPLES / "openai-usage.csv").read_text("utf-8"), "counts tokens.*line item"),
        ((SAMPLES / "focus-aws.csv").read_text("utf-8"), "FOCUS.*day,model,amount"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_export("a.csv", text)


def plain(name, amounts):
    rows = "".join(f"2026-11-{day:02},m,{amount}\n" for day, amount in amounts.items())
    return parse_export(name, PLAIN + rows)


def test_a_later_download_completes_the_last_day_of_an_earlier_one():
    early, late = plain("a.csv", {1: 1, 5: 2}), plain("b.csv", {1: 1, 5: 3, 9: 4})
    assert list(by_day(joined([early, late])).values()) == ["1", "3", "4"]


def test_files_that_disagree_are_refused_by_name():
    with pytest.raises(FileError, match=r"a\.csv and b\.csv overlap, and differ on 2026-11-01"):
        joined([plain("a.csv", {1: 1, 5: 2}), plain("b.csv", {1: 2, 5: 2})])


def test_of_a_grouped_and_an_ungrouped_export_the_grouped_one_counts():
    grouped = read_export(SAMPLES / "openai-cost.csv")
    both = joined([read_export(SAMPLES / "openai-cost-ungrouped.csv"), grouped])
    assert both.charges == grouped.charges


def test_requests_in_two_files_count_once():
    header, *rows = (SAMPLES / "openrouter-activity.csv").read_text("utf-8").splitlines(True)
    parts = [parse_export("a.csv", header + "".join(part)) for part in (rows[:3], rows[2:])]
    assert by_day(joined(parts)) == TOTALS["openrouter-activity.csv"]


def test_names_of_one_model_match_and_those_of_others_do_not():
    models = [
        ("Claude Haiku 3.5", "anthropic/claude-3-5-haiku-20241022", "claude-3-5-haiku-latest"),
        ("Claude 3.5 Sonnet 2024-10-22", "us.anthropic.claude-3-5-sonnet-20241022-v2:0"),
        ("anthropic/claude-4.6-sonnet-20260217", "openrouter/anthropic/claude-sonnet-4.6"),
        ("Claude Opus 4", "anthropic/claude-opus-4-0", "claude-opus-4-20250514"),
        ("Claude Opus 4.6", "anthropic/claude-opus-4-6[1m]"),
        ("gpt-5.4-2026-03-05", "openai/gpt-5.4"),
        ("gpt-5.4-mini",),
        ("gpt-4.5",),
        ("moonshotai/kimi-k2.5-0127", "openrouter/moonshotai/kimi-k2.5:nitro"),
    ]
    keys = [set(map(model_key, names)) for names in models]
    assert [len(own) for own in keys] == [1] * len(models)
    assert len(set.union(*keys)) == len(models)
