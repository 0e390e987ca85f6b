"""How a log says that it is a subagent's."""

import re

from pisnap.facts.log import Header
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import text_in
from pisnap.sources.pi.entries import Entry
from pisnap.sources.pi.relatives import prime, tintinweb

TELLING_TYPES = ("session_info", "session_init")

_CHILD_TITLE = re.compile(r"subagent-(.+?)-[0-9a-f]{8}[0-9a-f-]*-\d+")  # pi-subagents'


class Role:
    """The `agent` and `alias` of a log, from the first entry of its own that names it."""

    def __init__(self, header: Header, depth: int | None) -> None:
        self.agent = prime.AGENT if depth else ""
        self.alias = ""
        self._started = header.started or 0
        self._is_named = False

    def observe(self, entry: Entry, at: int, is_opening: bool) -> None:
        """Take in an entry of one of the `TELLING_TYPES`, which may come before any turn."""
        if self._is_named or at < self._started:
            return
        self._is_named, name = True, clean_name(entry.name or "")
        if entry.type == "session_init":  # oh-my-pi's
            self.agent = clean_name(text_in(entry.agent))
        elif title := _CHILD_TITLE.fullmatch(name):
            self.agent = title[1]
        # A user could give a fork such a name, but only after its turns.
        elif is_opening and (title := tintinweb.CHILD_TITLE.fullmatch(name)):
            self.agent, self.alias = title.groups()
