"""Each integration's evidence, and its presence as a separate claim."""

import pytest

from pisnap.extensions import integrations
from pisnap.facts.integration import Integration
from tests.support import by, tokens
from tools.pilog import Log

RTK = {"sourceChars": 900, "compactedChars": 100, "sourceLines": 30, "compactedLines": 4}
RTK_NOTE = {"schemaVersion": 1, **RTK, "truncated": False}
RTK_UNVERSIONED = {
    "applied": True,
    "originalCharCount": 900,
    "compactedCharCount": 100,
    "originalLineCount": 30,
    "compactedLineCount": 4,
    "truncated": True,
}
IFRAME = {"version": 1, "kind": "iframe", "decision": "deny", "serverName": "CANARY"}
APPROVAL = {
    **IFRAME,
    "kind": "tool",
    "decision": "allow_for_session",
    "originalToolName": "q",
    "definitionHash": "a" * 64,
    "argsHash": "b" * 64,
}


@pytest.fixture
def row(cli, sessions):
    def row(key, *, calls=(), entries=(), details=(), offered=None):
        log = Log()
        if offered is not None:
            log.system(offered)
        log.turn(tools=calls)
        for custom_type, data in entries:
            log.add("custom", customType=custom_type, data=data)
        for note in details:
            log.reply(tools=["bash"])
            log.result(details={"rtkCompaction": note})
        log.write(sessions)
        log.fork("2026-11-03").write(sessions)  # copies must not count
        report = cli.json("global", "--no-archive")
        assert tokens(report["totals"]) > 0
        assert "CANARY" not in str(report)
        found = by("key", report["integrations"])[key]
        counters = found["counters"] and {one["name"]: one["value"] for one in found["counters"]}
        return found["presence"], found["evidence"], counters

    return row


@pytest.mark.parametrize(
    ("key", "given", "wanted"),
    [
        (
            "context",
            {"calls": ["ctx_a"], "entries": [("ctx_x", {"schemaVersion": 1})] * 2},
            {"calls": 2},
        ),
        ("context", {"calls": ["ctx_a"] * 3, "entries": [("ctx_x", {})]}, {"calls": 3}),
        (
            "context",
            {"calls": ["ctx_a"], "entries": [("ctx_x", {"schemaVersion": 2})]},
            "unsupported",
        ),
        ("context", {"entries": [("ctx_x", {"schemaVersion": True})]}, "unavailable"),
        (
            "rtk",
            {"details": [RTK_NOTE, {"applied": False}]},
            {"compactions": 1, **RTK, "truncated": 0},
        ),
        ("rtk", {"details": [RTK_UNVERSIONED]}, {"compactions": 1, **RTK, "truncated": 1}),
        ("rtk", {"details": [RTK_NOTE | {"sourceChars": -1}]}, "unsupported"),
        ("rtk", {"details": [RTK_NOTE, RTK_NOTE | {"schemaVersion": 2}]}, "unsupported"),
        (
            "ponytail",
            {"entries": [("ponytail-mode", {"mode": m}) for m in ("lite", "lite", [])]},
            {"changes": 2},
        ),
        ("caveman", {"entries": [("caveman-level", {"level": "wenyan"})]}, {"changes": 1}),
        ("caveman", {"entries": [("caveman-level", "CANARY")]}, "unavailable"),
        ("subagents", {"calls": ["subagent", "bg_wait", "bash"]}, {"calls": 2}),
        ("lens", {"calls": ["lens", "lsp_x", "ast_grepper", "lenses"]}, {"calls": 3}),
        (
            "mcp",
            {"calls": ["mcp__db__q"], "entries": [("mcp-approval-v1", IFRAME)]},
            {"calls": 1, "iframeDenials": 1},
        ),
        ("mcp", {"entries": [("mcp-approval-v1", APPROVAL)]}, {"toolApprovals": 1}),
        ("mcp", {"entries": [("mcp-approval-v1", APPROVAL | {"extra": 1})]}, "unsupported"),
    ],
)
def test_evidence(row, key, given, wanted):
    outcome = (wanted, None) if isinstance(wanted, str) else ("supported", wanted)
    assert row(key, **given) == ("unknown", *outcome)


def test_presence_comes_from_the_inventory_alone(row):
    assert row("lens", offered=["lsp_hover"]) == ("present", "unavailable", None)
    assert row("lens", offered=["read"], calls=["lens"]) == ("absent", "supported", {"calls": 1})
    assert row("rtk", offered=["read"]) == ("unknown", "unavailable", None)


@pytest.mark.parametrize("hook", ["observe", "assess"])
def test_a_failing_integration_degrades_only_its_own_row(row, cli, monkeypatch, hook):
    broken = Integration("broken", "Broken", entries="x", **{hook: lambda value: 1 / 0})
    monkeypatch.setattr(integrations, "REGISTRY", [broken, *integrations.REGISTRY])
    given = {"entries": [("x", {})], "calls": ["lens"]}
    assert row("broken", **given) == ("unknown", "failed", None)
    assert row("lens", **given) == ("unknown", "supported", {"calls": 1})
    assert "reading it failed" in cli.page("global").text
