"""Charts made of block characters. Like `render.charts`, this is geometry and states no figure."""

from collections.abc import Sequence
from decimal import Decimal
from math import ceil
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from pisnap import formats
from pisnap.render.charts import Value
from pisnap.render.terminal.text import ACCENT, MUTED, muted

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_HEIGHT = 3
_WIDEST_BAR = 6
_METER_WIDTH = 10


class Sparkline(NamedTuple):
    """A bar for each labelled value. There must be no more of them than columns."""

    points: Sequence[tuple[str, Value]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        labels, values = zip(*self.points, strict=True)
        step = min(options.max_width // len(values), _WIDEST_BAR)
        thickness = step - 1 if step > 1 else 1
        top = max(values) or 1
        heights = [ceil(Decimal(value) * 8 * _HEIGHT / top) for value in values]
        for level in reversed(range(_HEIGHT)):
            line = Text()
            for height in heights:
                if height or level:
                    block = _EIGHTHS[min(max(height - 8 * level, 0), 8)]
                    line.append((block * thickness).ljust(step), ACCENT)
                else:
                    line.append("·".center(thickness).ljust(step), MUTED)
            yield line
        room = step * (len(values) - 1) + thickness - len(labels[0])
        last = f" – {labels[-1]}" if room <= len(labels[-1]) else labels[-1].rjust(room)
        yield muted(labels[0] + (last if len(labels) > 1 else ""))


def meter(percent: Decimal | None) -> Text:
    if percent is None:
        return muted("–")
    bar = "━" * ceil(percent * _METER_WIDTH / 100)
    return Text.assemble((bar.ljust(_METER_WIDTH), ACCENT), formats.percent(percent).rjust(7))
