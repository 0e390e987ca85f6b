"""Where metered usage is paid, by pisnap.toml: accounts, and the exports that they name."""

import glob
import hashlib
import os
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from pisnap.config.values import Folders, Keys, Section, Texts
from pisnap.exports import MAX_EXPORT_BYTES, Export
from pisnap.textfiles import open_regular


class Account(Section):
    providers: Keys = ()  # by default the one that wrote its exports, or else its own name
    charges: Folders = ()
    keys: Texts = ()

    def paths(self) -> list[str]:
        """The exports that exist so far. A folder stands for the CSV files in it."""
        found = set()
        for typed in self.charges:
            # The configuration's own folder may have brackets in its name.
            folder, name = os.path.split(typed)
            if os.path.isdir(typed):
                folder, name = typed, "*.[cC][sS][vV]"
            pattern = os.path.join(glob.escape(folder) if os.path.isdir(folder) else folder, name)
            found.update([typed] if os.path.isfile(typed) else glob.glob(pattern, recursive=True))
        return sorted(found)

    @cached_property
    def export(self) -> Export:
        """Its files as one. They are read on first use, as most commands do not need them."""
        from pisnap.exports.overlaps import joined
        from pisnap.exports.reader import read_export

        return joined([read_export(path) for path in self.paths()])

    def digest(self) -> str:
        """The names and hashes of its files, which is far quicker than reading their rows."""
        hashes = []
        for path in self.paths():
            with suppress(OSError), open_regular(path) as file:  # `export` names the fault
                hashes.append((path, hashlib.sha256(file.read(MAX_EXPORT_BYTES + 1)).hexdigest()))
        return repr(hashes)

    def is_agents(self, names: tuple[str, ...]) -> bool:
        """Whether a key or project with these names is the agents'. A nameless one may be."""
        return not (self.keys and names) or any(
            name == typed or fnmatchcase(name.casefold(), typed.casefold())
            for typed in self.keys
            for name in names
        )
