"""The names a report shows, and their pseudonyms under `--redact`."""

import hashlib
import hmac
import re
from collections.abc import Iterable

from pisnap import integrations
from pisnap.accounting.projects import project_names
from pisnap.report.dto.spend import NO_MODEL_NAME

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PI_TOOLS = frozenset(("bash", "codemode", "edit", "find", "grep", "ls", "read", "write"))
_PUBLIC_PROVIDERS = frozenset(
    (
        *("anthropic", "cerebras", "deepseek", "github-copilot", "google", "google-vertex"),
        *("groq", "mistral", "openai", "openai-codex", "openrouter", "xai", "zai"),
    )
)
_OWN_MODELS = ("ft:", "@preset/", "tunedModels/")


class Names:
    """Every name that a user chose reaches a report through here."""

    def __init__(self, projects: Iterable[str], *, redact: bool, key: str) -> None:
        self._projects = project_names(projects)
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
        provider, _, model = name.partition("/")
        is_public = provider in _PUBLIC_PROVIDERS and not model.startswith(_OWN_MODELS)
        return name if is_public else self.of("model", name)

    def tool(self, name: str) -> str:
        if not self._redact or name in _PI_TOOLS:
            return name or "(unnamed)"
        # An MCP tool's name holds the name that the user gave its server.
        is_public = "__" not in name and any(
            integrations.own_tools(integration, [name]) for integration in integrations.REGISTRY
        )
        return name if is_public else self.of("tool", name)
