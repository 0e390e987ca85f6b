"""The names a report shows, and their pseudonyms under `--redact`."""

import hashlib
import hmac
import re
from collections.abc import Mapping

from pisnap.errors import UsageError
from pisnap.facts.private import without_account
from pisnap.facts.text import clean_name
from pisnap.ledger.filters import shown_glob
from pisnap.query import NO_MODEL_NAME

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Names:
    """Every name that a user chose reaches a report through here."""

    def __init__(self, projects: Mapping[str, str], *, redact: bool, key: str) -> None:
        """`projects` has the name of each project's folder."""
        if redact and not key:
            raise UsageError(
                "redacting needs a secret, or a guess at a name could be confirmed: set "
                "`redact_key` in the configuration, or use pisnap.Workspace().config_for(query)"
            )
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
        name = without_account(name)  # an extension's files may name a model too
        return name if not self._redact or is_public_model(name) else self.of("model", name)

    def model_filter(self, glob: str) -> str:
        return self.of("filter", clean_name(glob)) if self._redact else shown_glob(glob)

    def tool(self, name: str) -> str:
        return (name if name in PUBLIC_TOOLS else self.of("tool", name)) or "(unnamed)"

    def thinking(self, level: str) -> str | None:
        return level if level in PUBLIC_THINKING_LEVELS else self.optional("level", level)


_PROVIDERS = """
    anthropic cerebras deepseek github-copilot google google-vertex groq mistral openai
    openai-codex openrouter xai zai
"""
# A model's name is public if it is a known family followed by these words and a version, so a new
# release needs no entry, and a name that someone chose for an endpoint or a fine-tune cannot pass.
_FAMILIES = """
    auto chatgpt claude codestral codex deepseek devstral gemini gemma glm gpt grok kimi llama
    magistral minimax ministral mistral mixtral o open pixtral qwen zai
"""
_VENDORS = """
    alibaba anthropic deepseek google meta-llama minimax mistralai moonshotai openai openrouter qwen
    x-ai z-ai
"""
_MODEL_WORDS = """
    air beta chat code coder deep distill exp fable fast flash free haiku high image instant
    instruct it large latest lite luna maverick max medium mini nano nemo non omni opus oss plus
    preview pro reasoner reasoning research scout small sol sonnet spark thinking turbo versatile
    vision
"""
_TOOLS = """
    bash codemode edit find grep ls read write
    bg_wait subagent subagent_run subagent_supervisor subagent_wait
    Agent SubagentWorkflow get_subagent_result steer_subagent
    AskUserQuestion Bash Edit EnterPlanMode EnterWorktree ExitPlanMode Glob Grep LS MultiEdit
    NotebookEdit Read Skill Task TodoWrite ToolSearch WebFetch WebSearch Write
    apply_patch exec exec_command followup_task request_user_input shell shell_command spawn_agent
    update_plan view_image wait_agent write_stdin
    glob invalid list multiedit patch plan_enter plan_exit skill todoread todowrite webfetch
    websearch
    ask question questionnaire task
    mcp mcpScript
    ctx_batch_execute ctx_doctor ctx_execute ctx_execute_file ctx_fetch_and_index ctx_index
    ctx_insight ctx_purge ctx_search ctx_stats ctx_upgrade
    ast_grep ast_grep_replace ast_grep_search lens lens_diagnostics lsp_diagnostics lsp_navigation
    module_report project_report read_enclosing read_symbol symbol_search
"""
_DATE = re.compile(r"[-@](?:20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{4})(?=$|[-:])")
_FAMILY = re.compile(rf"(?:{'|'.join(_FAMILIES.split())})\d?")
_VERSION = re.compile(r"[akmrv]?\d{1,3}(?:x\d{1,2})?[bekov]?")
_MOST_NUMBERS = 4

PUBLIC_TOOLS = frozenset(_TOOLS.split())
PUBLIC_THINKING_LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")


def is_public_model(name: str) -> bool:
    provider, *vendors, model = name.split("/") if "/" in name else ("", name)
    family, *parts = re.split(r"[-.:]", _DATE.sub("", model.lower(), count=1))
    numbers = [
        part for part in parts if not (part in _MODEL_WORDS.split() or _FAMILY.fullmatch(part))
    ]
    return (
        provider in _PROVIDERS.split()
        and set(vendors) <= set(_VENDORS.split())
        and bool(_FAMILY.fullmatch(family))
        and len(numbers) <= _MOST_NUMBERS
        and all(map(_VERSION.fullmatch, numbers))
    )
