"""Markdown for a pull request: tables, and text from logs that cannot become markup."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#@$!]|:(?=//)|(?<=www)\.")
_WORD = re.compile(r"([\w.+/:@#-]+)")
# Mentions, issue numbers, addresses and emoji, which a host finds after the escapes are gone.
_LINKED = re.compile(r"[@#]|://|www\.|:[\w+-]+:", re.IGNORECASE)


def inert(text: str) -> str:
    """Text that is escaped, with each word that a host would link in a code span."""
    pieces = enumerate(_WORD.split(text))
    return "".join(
        f"`{piece}`" if at % 2 and _LINKED.search(piece) else _MARKUP.sub(r"\\\g<0>", piece)
        for at, piece in pieces
    )


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], texts: int) -> list[str]:
    """A table and a blank line. The first `texts` columns hold words, and the others figures."""
    rule = ["---" if at < texts else "--:" for at in range(len(headings))]
    return [*(f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows)), ""]
