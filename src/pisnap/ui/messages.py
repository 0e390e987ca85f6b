"""The command line's messages as a page gives them, where there is a form and no option."""

import re

from pisnap.ui.addresses import ALL_FILTERS

_FILTERS = "|".join(row.parameter for row in ALL_FILTERS)
_REWORDINGS = (
    (r"use --month.*", "choose a month above"),
    (r"\nName a folder with --logs.*| \(to see sample logs, try --demo\)", ""),
    (rf"(?<!\S)--({_FILTERS}) (?=.* matches nothing)", r"the \1 filter "),
)


def in_page_words(message: str) -> str:
    for pattern, words in _REWORDINGS:
        message = re.sub(pattern, words, message)
    return message
