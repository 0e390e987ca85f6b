"""Models' names: which run on the user's own hardware, and how hosts and routers spell the rest."""

import re
from collections.abc import Iterator

# Stands for a snapshot's date at the end of a name, where every snapshot has the same price.
ANY_DATE = "-DATE"

# Each maker's provider in the table, by the words that hosts and routers put before its models.
_MAKERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    **dict.fromkeys(("google", "gemini"), "google"),
    **dict.fromkeys(("xai", "x-ai"), "xai"),
    **dict.fromkeys(("zai", "z-ai"), "zai"),
    "deepseek": "deepseek",
    **dict.fromkeys(("moonshotai", "moonshot"), "moonshotai"),
    "minimax": "minimax",
    **dict.fromkeys(("mistral", "mistralai"), "mistral"),
}
# Providers that sell other makers' models. `gateway` is any server behind Claude Code.
_HOST = re.compile(r"bedrock|vertex|azure|foundry|openrouter|litellm|gateway|copilot")
_PUBLIC_HOSTS = ("amazon-bedrock", "openrouter", "vercel-ai-gateway")
# Whatever a user calls the provider, one that puts these before a model is a router.
_CLOSED_MAKERS = ("anthropic", "openai", "google", "xai")
_SPELLING = re.compile(
    rf"""
    # LiteLLM's routes; claude-code-router's end in a comma
    (?:(?:openrouter|bedrock(?:/converse|/invoke)?|vertex_ai|azure(?:_ai)?|github_copilot)[/,])?
    (?:(?P<region>global|us|us-gov|eu|apac|au|ca|in|jp)\.)?  # Bedrock's regions
    (?:publishers/)?  # Vertex's paths
    (?:(?P<maker>{"|".join(_MAKERS)})(?P<mark>[./,]))?
    (?:models/)?
    (?P<name>.+?)
    (?:(?:-v\d)?:\d(?::\d+k)?|(?<=\d)-v[12])?  # Bedrock's versions
    (?:@default|@latest)?
    (?::(?:nitro|floor|exacto|online|thinking|beta))?  # OpenRouter's
    (?:\[1m\])?
    """,
    re.VERBOSE,
)
_NO_DASH = re.compile(r"\.|(?:-v\d)?@")
_VERSION_FIRST = re.compile(r"^claude-([4-9](?:-\d)?)-([a-z]+)")
_PLAN = re.compile(r"-(?:coding|token)-plan.*")
_DATE = re.compile(r"[-@]20\d\d-?[01]\d-?[0-3]\d$")
_LOCAL_PROVIDER = re.compile(
    r"oss|jan|gpt4all|sglang|(ollama|lm[-_ ]?studio|llama[-_.]?(cpp|server|swap|file)|vllm|o?mlx"
    r"|kobold).*|(?!.*(litellm|proxy|relay|router)).*local(host|ai|llm|lama)?(?![a-z]).*"
)
# As only servers of one's own name a model: by Ollama's tags, a file's format or a quantisation.
_LOCAL_NAME = re.compile(
    r"^(ollama(_chat)?|lm_studio|hosted_vllm)/|:(latest$|e?[\d.x]+b\b)|\b(gguf|mlx|q\d_[k01]\w*)\b"
)
# Open weights that fit one machine. Behind a server that may be the user's, they have no price.
_RUNS_AT_HOME = re.compile(
    r"gemma|gpt-oss|deepseek-r1|codestral|ministral|mixtral|pixtral-12b|voxtral"
    r"|(?:dev|mi|magi)stral-(?:small|7b|nemo|tiny)|glm-4-32b"
)


def is_local(model: str) -> bool:
    """Whether a `provider/model` runs on the user's own hardware: free, rather than unpriced."""
    provider, _, name = model.lower().partition("/")
    is_hosted = "cloud" in provider or name.endswith((":cloud", "-cloud"))  # as Ollama sells them
    is_own = _LOCAL_PROVIDER.fullmatch(provider) or _LOCAL_NAME.search(name)
    return bool(name and is_own) and not is_hosted


def is_regional(model: str) -> bool:
    """Whether a `provider/model` has one of Bedrock's ids, and not that of its global endpoint."""
    spelling = _SPELLING.fullmatch(model.lower().partition("/")[2])
    return bool(spelling and spelling["mark"] == "." and spelling["region"] != "global")


def listed_names(model: str) -> Iterator[tuple[str, str]]:
    """Each provider and name under which a table may have a `provider/model`, the closest first."""
    provider, _, logged = model.lower().partition("/")
    if is_local(model) or not (spelling := _SPELLING.fullmatch(logged)):
        return
    name, maker = spelling["name"], _MAKERS.get(spelling["maker"])
    # Routers write Claude's versions with a point, and Vertex puts `@` before a date.
    names = [logged, name, _NO_DASH.sub("-", name) if name.startswith("claude") else name]
    names.append(_VERSION_FIRST.sub(r"claude-\2-\1", names[-1]))  # OpenRouter's permanent names
    names = list(
        dict.fromkeys(form for name in names for form in (name, _DATE.sub(ANY_DATE, name)))
    )
    providers = [provider, _PLAN.sub("", provider)]
    is_host = _HOST.search(provider) or maker in _CLOSED_MAKERS
    if is_host and (provider in _PUBLIC_HOSTS or not _RUNS_AT_HOME.match(name)):
        providers += [maker] if maker else dict.fromkeys(_MAKERS.values())
    yield from ((provider, name) for provider in providers for name in names)
