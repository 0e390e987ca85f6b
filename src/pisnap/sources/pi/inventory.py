"""The tools and skills on offer, and the skills that a prompt invokes."""

import html
import re

from pisnap.facts.log import Offer
from pisnap.facts.text import clean_name
from pisnap.sources.pi.entries import Message, Named

_LISTED_SKILL = re.compile(r"<skill>\s*<name>([^<]{1,200})</name>")
_INVOKED_SKILL = re.compile(r'<skill name="([^"\\\n]{1,200})" location="')
_INVOKED_SKILL_IN_JSON = re.compile(rb'"<skill name=\\"([^"\\]{1,200})\\" location=\\"')


def patched_offer(offer: Offer | None, system: Message) -> Offer | None:
    """The offer after a system message, which patches the one before it."""
    section = system.sections.skills if system.sections else ""
    if offer is None and system.tools_added is None and not section:
        return None
    tools, skills = (set(offer.tools), offer.skills) if offer else (set(), ())
    tools = tools - _names(system.tools_removed) | _names(system.tools_added)
    if section != "":
        listed = _LISTED_SKILL.findall(section or "")
        skills = tuple(sorted({clean_name(html.unescape(name)) for name in listed}))
    return Offer(tuple(sorted(tools)), skills)


def invoked_skill(prompt: Message) -> str | None:
    """The skill that `/skill:name` expanded into this prompt."""
    content = prompt.content
    if isinstance(content, str):
        typed = _INVOKED_SKILL.match(content)
        return clean_name(typed[1]) if typed else None
    found = _INVOKED_SKILL_IN_JSON.match(content[0].text) if content else None
    return clean_name(bytes(found[1]).decode("utf-8", "replace")) if found else None


def _names(tools: list[Named] | None) -> set[str]:
    return {clean_name(tool.name) for tool in tools or () if tool.name}
