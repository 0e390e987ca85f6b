"""The names of models and tools that are known to be public, and so survive `--redact`."""

import re

_PROVIDERS = """
    anthropic cerebras deepseek github-copilot google google-vertex groq mistral openai
    openai-codex openrouter xai zai
"""
# A model's name is public if it is made of these words and of numbers, so a new version of a known
# family needs no entry, and a name that someone chose for an endpoint or a fine-tune cannot pass.
_MODEL_WORDS = """
    ai air alibaba anthropic auto beta chat chatgpt claude code coder codestral codex deep deepseek
    devstral distill exp fast flash free gemini gemma glm google gpt grok haiku high image instant
    instruct it kimi large latest lite llama magistral maverick max medium meta mini minimax
    ministral mistral mistralai mixtral moonshotai nano nemo non omni open openai opus oss pixtral
    plus preview pro qwen reasoner reasoning research scout small sonnet spark thinking turbo
    versatile vision x xai z zai
"""
_TOOLS = """
    bash codemode edit find grep ls read write
    bg_wait subagent subagent_run subagent_supervisor subagent_wait
    Agent SubagentWorkflow get_subagent_result steer_subagent
    ask question questionnaire task
    mcp mcpScript
    ctx_batch_execute ctx_doctor ctx_execute ctx_execute_file ctx_fetch_and_index ctx_index
    ctx_insight ctx_purge ctx_search ctx_stats ctx_upgrade
    ast_grep ast_grep_replace ast_grep_search lens lens_diagnostics lsp_diagnostics lsp_navigation
    module_report project_report read_enclosing read_symbol symbol_search
"""
_VERSION = r"[a-z]?\d{1,8}[a-z]?"
_MODEL_PART = re.compile(rf"(?:{'|'.join(_MODEL_WORDS.split())})\d?|{_VERSION}")

PUBLIC_TOOLS = frozenset(_TOOLS.split())
PUBLIC_THINKING_LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")


def is_public_model(name: str) -> bool:
    provider, _, model = name.partition("/")
    parts = re.split(r"[-./:@]", model.lower())
    return provider in _PROVIDERS.split() and all(map(_MODEL_PART.fullmatch, parts))
