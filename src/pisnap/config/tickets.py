"""A client's `tickets` pattern: checking it, and searching with it in bounded time."""

import re
from collections.abc import Iterable
from math import prod

from pisnap.errors import UsageError

# Standards, algorithms and models that are spelled like tickets. A name that is also a likely key
# of a project is listed with its numbers.
_NO_TICKETS = (
    r"(?:UTF|UCS|ASCII|LATIN|WINDOWS|ISO|IEC|IEEE|ANSI|ECMA|RFC|PEP|PSR|JSR|CVE|CWE|FIPS|WCAG|HTTP"
    r"|TLS|SSL|OAUTH|SHA\d?|AES|RSA|CRC|HMAC|X86|MPEG|COVID|UTC|GMT|[AL]?GPL|GPT|CHATGPT"
    r"|GLM|QWEN\d?|H26[45])-\d"
    r"|(?:(?:CLAUDE|OPUS|SONNET|HAIKU|GEMINI|GEMMA|GROK|LLAMA)-\d|MD-5|BASE-(?:32|58|64)"
    r"|CP-(?:437|125\d)|BSD-[23]|MPL-2|APACHE-2|SOC-2|RS-(?:232|485))(?!\d)"
)
USUAL_PATTERN = rf"(?<![A-Z])(?!{_NO_TICKETS})[A-Z][A-Z0-9]+-\d+"

_SECONDS = 0.5  # for one name, which takes an ordinary pattern some microseconds
_MOST_REPEATS = 100_000


def checked_pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression ({error})") from None
    # `regex` writes out each counted repeat in memory, and those of groups may multiply.
    counts = [(bool(group), int(n) or 1) for group, n in re.findall(r"(\)\s*)?\{(\d+)", text)]
    innermost = max((n for is_group, n in counts if not is_group), default=1)
    if innermost * prod(n for is_group, n in counts if is_group) > _MOST_REPEATS:
        raise ValueError(f"has counts in braces that come to over {_MOST_REPEATS:,} repeats")
    return text


def first_ticket(pattern: str, texts: Iterable[str]) -> str:
    """The first match in any of the texts, or an empty string."""
    import regex  # unlike `re`, it can be stopped; and most runs never need it

    try:
        found = (
            each[0] for text in texts for each in regex.finditer(pattern, text, timeout=_SECONDS)
        )
        return next(filter(None, found), "")
    except TimeoutError:
        fault = "takes too long to match; avoid a repeat within a repeat, as in (a+)+"
    except (regex.error, RecursionError, MemoryError):
        fault = "cannot be used; write a simpler pattern"
    raise UsageError(f"`tickets = '{pattern}'` {fault}")
