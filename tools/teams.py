"""Writes umbra runs and board cards, for the demo and the tests."""

import hashlib
import json
from pathlib import Path
from typing import Any

from tools.pilog import Json, ms


def write_json(path: Path, value: Json) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json.dumps(value).encode() + b"\n")
    return path


def write_run(project: Path, name: str, start: str, *phases: str, **fields: Any) -> Path:
    folder = project / ".pi-out" / f"{start[:10].replace('-', '')}-{name}"
    run = {"name": name, "cwd": "/home/dev/acme-api", "startedAt": ms(start), "phases": phases}
    write_json(folder / "run.json", run | fields)
    return folder


def write_branch(
    run: Path, label: str, seconds: int, exit: str | None = "0", **fields: Any
) -> None:
    phase, name = label.split(":")
    started = json.loads((run / "run.json").read_bytes())["startedAt"]
    state = {"phase": phase, "name": name, "index": len(list(run.glob("state/*.json"))) + 1}
    state |= {"status": "done", "startedAt": started, "updatedAt": started + seconds * 1000}
    file = write_json(run / "state" / f"{phase}-{name}.json", state | fields)
    if exit is not None:
        file.with_suffix(".exit").write_bytes(exit.encode())


def write_card(
    agent: Path,
    id: int,
    *moves: tuple[str, str],
    session: str = "",
    repository: str = "/home/dev/acme-api",
    folder: str = "cards",
    **fields: Any,
) -> Path:
    """A version 2 card that made these moves, each a lane and a time."""
    log: list[Json] = [{"lane": lane, "at": ms(at), "by": "team-lead"} for lane, at in moves]
    card = {"v": 2, "id": str(id), "title": f"Card {id}", "lane": log[-1]["lane"], "paths": []}
    card |= {"notes": [], "rev": len(log), "log": log, "logDropped": 0}
    card |= {"createdAt": log[0]["at"], "updatedAt": log[-1]["at"], "by": "team-lead"}
    if card["lane"] != "backlog":
        card["owner"] = {"id": session, "label": f"team-agent-{session[-6:]}"}
    key = hashlib.sha256(f"{repository}/.git".encode()).hexdigest()[:12]
    return write_json(agent / "board" / key / folder / f"{id:04d}.json", card | fields)
