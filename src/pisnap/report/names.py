"""The names a report shows, and their pseudonyms under `--redact`."""

import hashlib
import hmac
import re
from collections.abc import Mapping

from pisnap.facts.text import clean_name
from pisnap.ledger.filters import shown_glob
from pisnap.report.dto.spend import NO_MODEL_NAME
from pisnap.report.public_names import PUBLIC_THINKING_LEVELS, PUBLIC_TOOLS, is_public_model

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Names:
    """Every name that a user chose reaches a report through here."""

    def __init__(self, projects: Mapping[str, str], *, redact: bool, key: str) -> None:
        """`projects` has the name of each project's folder."""
        self._projects = projects
        self._redact = redact
        self._key = key.encode()

    def of(self, kind: str, name: str) -> str:
        """A pseudonym depends on the name and the key alone, so it is the same in every report."""
        if not self._redact:
            return name
        text = f"{kind}:{name}".encode("utf-8", "replace")
        return f"{kind}-{hmac.new(self._key, text, hashlib.sha256).hexdigest()[:8]}"

    def optional(self, kind: str, name: str | None) -> str | None:
        return self.of(kind, name) if name else None

    def project(self, path: str) -> str:
        return self.of("project", path) if self._redact else self._projects[path]

    def client(self, key: str, name: str | None) -> str:
        return self.of("client", key) if self._redact else name or key

    def session_id(self, id: str) -> str:
        return id if _UUID.fullmatch(id) else self.of("id", id)

    def model(self, name: str) -> str:
        """A provider, a local model or a fine-tune that the user set up may carry any name."""
        if not name:
            return NO_MODEL_NAME
        return name if not self._redact or is_public_model(name) else self.of("model", name)

    def model_filter(self, glob: str) -> str:
        return self.of("filter", clean_name(glob)) if self._redact else shown_glob(glob)

    def tool(self, name: str) -> str:
        return (name if name in PUBLIC_TOOLS else self.of("tool", name)) or "(unnamed)"

    def thinking(self, level: str) -> str | None:
        return level if level in PUBLIC_THINKING_LEVELS else self.optional("level", level)
