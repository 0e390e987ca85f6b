"""Chart geometry. The templates draw it as inline SVG.

Horizontal positions are percentages and vertical ones pixels, so a chart fills any width while
its text keeps its size. All arithmetic is decimal, so the digits are the same on every machine.
"""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from pisnap import formats
from pisnap.days import days_of_month, last_of_month
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import ContextPoint
from pisnap.report.dto.spend import Hour
from pisnap.report.views import Timeline, TimeSlot, Unit

if TYPE_CHECKING:
    from pisnap.report.dto.charges import ChargedAccount

PLOT_HEIGHT = 190
HEAT_LEVELS = 5
_MOST_POINTS = 400
_WIDEST_BAR = Decimal(7)

Value = int | Decimal


class Tick(NamedTuple):
    at: str
    text: str
    is_minor: bool = False  # left out on narrow screens


class Bar(NamedTuple):
    x: str
    width: str
    y: str
    height: str
    series: int
    title: str


class BarChart(NamedTuple):
    bars: list[Bar]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    blanks: Sequence[tuple[str, str]] = ()  # the position and width of times with no data


class LineChart(NamedTuple):
    points: str
    marks: list[str]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


class HeatMap(NamedTuple):
    cells: list[tuple[int, int, int, str]]  # weekday from 0, hour, level, title
    legend: list[tuple[int, str]]


def share(part: Value, whole: Value) -> str:
    """A length along the horizontal axis."""
    return f"{_digits(Decimal(part) * 100 / whole if whole else 0)}%"


def estimated_series(
    report: Report, timeline: Timeline, column: TimeSlot | None = None
) -> set[int]:
    """The series whose cost is not as logged, in one column or in any."""
    days = (day for day in report.days if not column or column.first <= day.date <= column.last)
    names = {
        model.name for day in days for model in day.models if model.effective_cost != model.cost
    }
    position = {name: index for index, name in enumerate(timeline.series)}
    return {position.get(name, len(timeline.series) - 1) for name in names}


def timeline_chart(timeline: Timeline, metric: str) -> BarChart:
    spell = formats.money if metric == "cost" else formats.number
    top, y_ticks = _y_axis(
        max(column.total(metric) for column in timeline.columns),
        _axis_money if metric == "cost" else formats.compact,
        least_step=Decimal("1e-9") if metric == "cost" else Decimal(1),
    )
    count = len(timeline.columns)
    width = min(Decimal(72) / count, _WIDEST_BAR)
    bars = []
    for index, column in enumerate(timeline.columns):
        left = Decimal(100 * index + 50) / count - width / 2
        when = formats.period(column.first, column.last, short=True)
        stacked = Decimal(0)
        for series, value in enumerate(column.values[metric]):
            if value:
                stacked += value
                height = _digits(value * PLOT_HEIGHT / top)
                title = f"{when}, {timeline.series[series]}: {spell(value)}"
                x, y = share(left, 100), _y(stacked, top)
                bars.append(Bar(x, share(width, 100), y, height, series, title))
    labels = [_column_label(timeline.unit, column.first) for column in timeline.columns]
    return BarChart(bars, _x_axis(labels), y_ticks)


def charges_chart(account: "ChargedAccount") -> BarChart:
    """For each day of the month, what the agents' keys were charged beside what was logged."""
    pairs = {day.date: (day.charged - day.other_keys, day.logged) for day in account.days}
    most = max(max(*pair, Decimal(0)) for pair in pairs.values())
    top, y_ticks = _y_axis(most, _axis_money, least_step=Decimal("1e-9"))
    last = last_of_month(account.days[0].date)
    bars = [
        Bar(
            x=share(10 * day.day - 9 + 4 * series, 10 * last.day),
            width=share(4, 10 * last.day),
            y=_y(value, top),
            height=_digits(value * PLOT_HEIGHT / top),
            series=series,
            title=f"{formats.short_day(day)}, {name}: {formats.money(value)}",
        )
        for day, pair in pairs.items()
        for series, (name, value) in enumerate(zip(("charged", "logged"), pair, strict=True))
        if value > 0
    ]
    blanks = [
        (share(span.first.day - 1, last.day), share(span.last.day - span.first.day + 1, last.day))
        for span in account.uncovered
    ]
    labels = [formats.short_day(day) for day in days_of_month(last)]
    return BarChart(bars, _x_axis(labels), y_ticks, blanks)


def context_chart(context: Sequence[ContextPoint]) -> LineChart | None:
    """Requests are spaced evenly: on a true time axis, a night's break would squash the work."""
    sizes = [point.tokens for point in context if point.tokens]
    if len(sizes) < 2:
        return None
    top, y_ticks = _y_axis(max(sizes), formats.compact, least_step=Decimal(1))
    stride = -(-len(sizes) // _MOST_POINTS)
    points = " ".join(
        f"{share(2 * index + 1, 2 * len(sizes))[:-1]},{_y(max(sizes[index : index + stride]), top)}"
        for index in range(0, len(sizes), stride)
    )
    marks: list[str] = []
    labels: list[str] = []
    is_one_day = context[0].at.date() == context[-1].at.date()
    for point in context:
        if point.tokens:
            labels.append(formats.clock(point.at) if is_one_day else _day_and_time(point.at))
        else:
            marks.append(share(len(labels), len(sizes)))
    return LineChart(
        points, list(dict.fromkeys(marks)), _x_axis(labels, 10 if is_one_day else 6), y_ticks
    )


def heat_map(hours: Sequence[Hour]) -> HeatMap | None:
    counts = {(hour.weekday - 1, hour.hour): hour.generations for hour in hours}
    most = max(counts.values(), default=0)
    if not most:
        return None
    band = -(-most // HEAT_LEVELS)
    cells = []
    for day, name in enumerate(formats.WEEKDAYS):
        for hour in range(24):
            count = counts.get((day, hour), 0)
            title = f"{name} {hour:02d}:00, {formats.plural(count, 'response')}" if count else ""
            cells.append((day, hour, -(-count // band), title))
    bands = [(low, min(low + band - 1, most)) for low in range(1, most + 1, band)]
    legend = [f"{low:,}" if low == high else f"{low:,}–{high:,}" for low, high in bands]
    return HeatMap(cells, list(enumerate(legend, start=1)))


def day_strip(stretches: Sequence[str]) -> list[tuple[str, str]]:
    """The position and width of stretches such as "09:05-10:20" on a 24-hour axis."""
    minutes = [
        [int(h) * 60 + int(m) for h, m in re.findall(r"(\d+):(\d+)", stretch)]
        for stretch in stretches
    ]
    return [(share(first, 1440), share(max(last - first, 5), 1440)) for first, last in minutes]


def _y_axis(
    most: Value, spell: Callable[[Decimal], str], least_step: Decimal
) -> tuple[Decimal, list[Tick]]:
    """Up to five round steps that reach `most`."""
    magnitude = max(Decimal(1).scaleb((Decimal(most or 1) / 5).adjusted()), least_step)
    step = next(size for size in (magnitude * n for n in (1, 2, 5, 10)) if size * 5 >= most)
    steps = next(count for count in range(1, 6) if step * count >= most)
    top = step * steps
    return top, [Tick(_y(step * index, top), spell(step * index)) for index in range(steps + 1)]


def _x_axis(labels: Sequence[str], most: int = 10) -> list[Tick]:
    stride = -(-len(labels) // most)
    ticks: list[Tick] = []
    for index in range(0, len(labels), stride):
        if not ticks or ticks[-1].text != labels[index]:
            is_minor = len(labels) > most // 2 and len(ticks) % 2 == 1
            ticks.append(Tick(share(2 * index + 1, 2 * len(labels)), labels[index], is_minor))
    return ticks


def _day_and_time(at: datetime) -> str:
    return f"{formats.short_day(at)} {formats.clock(at)}"


def _column_label(unit: Unit, first: date) -> str:
    if unit == "month":
        return f"{formats.MONTHS[first.month - 1][:3]} {first.year}"
    return str(first.year) if unit == "year" else formats.short_day(first)


def _axis_money(value: Decimal) -> str:
    return f"${formats.compact(value)}" if value % 1 == 0 else formats.exact_money(value)


def _y(value: Value, top: Decimal) -> str:
    return _digits(PLOT_HEIGHT - value * PLOT_HEIGHT / top)


def _digits(value: Value) -> str:
    return f"{formats.rounded(Decimal(value), 2).normalize():f}"
