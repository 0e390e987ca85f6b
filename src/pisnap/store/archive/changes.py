"""The change from one JSON value to the next, which is small when lists only grow at their end."""

from itertools import compress, count
from operator import ne
from typing import Any


def change(old: Any, new: Any) -> dict[str, Any]:
    if isinstance(old, dict) and isinstance(new, dict):
        differing = (key for key in new if key not in old or old[key] != new[key])
        changes = {key: change(old.get(key), new[key]) for key in differing}
        return {"change": changes, "drop": [key for key in old if key not in new]}
    if isinstance(old, list) and isinstance(new, list):
        kept = next(compress(count(), map(ne, old, new)), min(len(old), len(new)))
        return {"keep": kept, "add": new[kept:]}
    return {"set": new}


def apply(old: Any, changes: dict[str, Any]) -> Any:
    if "set" in changes:
        return changes["set"]
    if "keep" in changes:
        return old[: changes["keep"]] + changes["add"]
    changed = {key: apply(old.get(key), one) for key, one in changes["change"].items()}
    return {key: one for key, one in (old | changed).items() if key not in changes["drop"]}
