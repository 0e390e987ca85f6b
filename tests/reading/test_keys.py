"""The keys of steps are part of the archive's format.

An archived request is recognised in its log only by its key, so a changed recipe counts it twice.
The vectors are what the first release to read these lines makes of them. Add to them, and never
change one.
"""

import pytest

import pisnap
from tests.agent_logs import save, stamp, uuid7
from tools.opencodelog import Database, tool, usage

USAGE = {"input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4}
NO_USAGE = dict.fromkeys(USAGE, 0)
MODEL = {"provider": "anthropic", "model": "claude-sonnet-4-5"}
SENT = 1_793_350_800_500  # half a second after `stamp(0)`
PROMPT = {"role": "user", "timestamp": SENT}
REPLY = {"role": "assistant", "timestamp": SENT, "responseId": "r1", "usage": USAGE} | MODEL
RESULT = {"role": "toolResult", "timestamp": SENT, "toolCallId": "c1"}


def pi(type, at, **fields):
    return {"type": type, "timestamp": stamp(at)} | fields


def pi_log(*entries, **header):
    return [pi("session", 0, version=3, id="s1", cwd="/work") | header, *entries]


def claude(type, at, **fields):
    line = {"type": type, "timestamp": stamp(at), "uuid": f"u{at}"}
    return line | {"sessionId": "s1", "cwd": "/work"} | fields


def claude_reply(at, id="m1", content="", **fields):
    usage = {"input_tokens": 1, "output_tokens": 2}
    message = {"id": id, "model": "claude-sonnet-4-5", "content": content, "usage": usage}
    return claude("assistant", at, message=message, **fields)


def claude_prompt(at, content="hello", **fields):
    return claude("user", at, message={"content": content}, **fields)


def codex(kind, at, /, **payload):
    return {"type": kind, "timestamp": stamp(at), "ordinal": at, "payload": payload}


def codex_counts(first):
    names = "input", "output", "cached_input", "cache_write_input", "reasoning_output"
    return {f"{name}_tokens": first - position for position, name in enumerate(names)}


def codex_status(at, total):
    info = {"total_token_usage": codex_counts(total), "last_token_usage": codex_counts(50)}
    return codex("event_msg", at, type="token_count", info=info)


CODEX_HEADER = codex("session_meta", 0, id="t1", cwd="/work")
CODEX_TURN = codex("event_msg", 1, type="task_started", turn_id=uuid7(1))
RECORD = {"thread_id": "t1", "turn_id": "turn1", "response_id": "r1", "usage": codex_counts(50)}
MODEL_CALL = {"type": "model_call", "came": {"usage": {"input_tokens": 1, "output_tokens": 2}}}

LOGS = {
    "pi messages": pi_log(
        pi("message", 1, message=PROMPT),
        pi("message", 2, message=REPLY),
        pi("message", 3, message=RESULT),
        pi("message", 4, message=RESULT | {"usage": USAGE}),
        pi("message", 5, message=REPLY | {"usage": NO_USAGE}),
        pi("message", 6, message=REPLY | {"usage": NO_USAGE | {"cost": {"total": 0.5}}}),
        pi("message", 7, message=REPLY | {"usage": NO_USAGE | {"input": 1}, "responseId": None}),
    ),
    "pi other entries": pi_log(
        pi("usage", 1, usage=USAGE, **MODEL),
        pi("compaction", 2, usage=USAGE),
        pi("branch_summary", 3, usage=USAGE),
        pi("model_change", 4, **MODEL),
        pi("custom", 5, customType="note"),
    ),
    "pi repeats": pi_log(*[pi("message", 1, message=REPLY)] * 3, *[pi("label", 2)] * 2),
    "pi undated": pi_log({"type": "message", "message": REPLY}),
    "pi version 1": pi_log(pi("message", 2, message=REPLY), version=1),
    "pi --mode json": pi_log(
        {"type": "message_end", "message": PROMPT},
        {"type": "message_end", "message": REPLY | {"durationMs": 1500}},
        {"type": "compaction_end", "result": {"usage": USAGE}},
        {"type": "entry_appended", "entry": pi("usage", 3, usage=USAGE, **MODEL)},
    ),
    "pi of oh-my-pi": [
        {"type": "title", "title": "A title"},
        *pi_log(pi("model_usage", 1, usage=USAGE | {"orchestration": {"input": 5}}, **MODEL)),
    ],
    "pi of Prime Agent": pi_log(
        pi("message", 2, message=REPLY), pi("child_usage_attributed", 3), rlmDepth=0
    ),
    "claude responses": [
        claude_reply(1),
        claude_reply(2, requestRef="ref1"),
        claude_reply(3, id=None),
        claude_reply(4, id=None, uuid=None),
        claude("system", 5, subtype="api_error"),
    ],
    "claude other lines": [
        claude_prompt(1),
        claude_reply(2, content=[{"type": "tool_use", "id": "c1", "name": "Bash"}]),
        claude_prompt(3, [{"type": "tool_result", "tool_use_id": "c1"}]),
        claude_prompt(4, "[Request interrupted by user]"),
        claude("system", 5, subtype="compact_boundary"),
        claude_prompt(6, "<command-name>/rename</command-name><command-args>a</command-args>"),
        claude_prompt(7, uuid=None),
    ],
    "claude with costs": [claude_prompt(1), claude_reply(2, costUSD=0.5, durationMs=900)],
    "claude model calls": [
        claude("attachment", 1, attachment=MODEL_CALL, isSidechain=True, agentId="model-calls")
    ],
    "codex records": [
        CODEX_HEADER,
        CODEX_TURN,
        codex("event_msg", 2, type="user_message"),
        codex("token_usage_record", 3, thread_token_usage=codex_counts(90), **RECORD),
        codex("response_item", 4, type="function_call", call_id="c1"),
        codex("response_item", 5, type="function_call_output", call_id="c1"),
        codex("event_msg", 6, type="sub_agent_activity", agent_thread_id="t2", kind="started"),
        codex("event_msg", 7, type="turn_aborted"),
    ],
    "codex status lines": [
        CODEX_HEADER,
        CODEX_TURN,
        codex("event_msg", 2, type="user_message"),
        codex_status(3, 90),
        codex("compacted", 4),
        codex("event_msg", 5, type="task_complete", error="refused"),
    ],
    "codex without turns": [
        CODEX_HEADER,
        codex("event_msg", 1, type="user_message"),
        codex_status(2, 90),
        codex("event_msg", 3, type="user_message"),
        codex_status(4, 140),
        codex("event_msg", 5, type="user_message"),
    ],
}

KEYS = {
    "pi messages": (
        "b7d8fb8a543dc13c e8a78a806d496355 a5a699487f22fb9a ff045fbe00d796ed "
        "ce99b1b98b9d0884 cf61cc7d9f3c9df7 511c3e5b0a0bc61f"
    ),
    "pi other entries": (
        "03acf0a231734241 53f89c210332370d 2e61537d22fe300d 751e543f9f123530 bf9395282ba50262"
    ),
    "pi repeats": (
        "060d5f2e9080602b d26042c792f5e5a1 88f9836af123ed35 bf74c57dd2062374 a75ba6ba63229f32"
    ),
    "pi undated": "25a61dc8908728dd",
    "pi version 1": "e8a78a806d496355",
    "pi --mode json": "112a3bad7afe7eba e8a78a806d496355 53f89c210332370d fbf5611ebb1b28cd",
    "pi of oh-my-pi": "a79b607968a36957",
    "pi of Prime Agent": "1db58d2d764bcc09 39bab9b2c256ee1a",
    "claude responses": (
        "9ae48ed237116d35 2b8dd7dc58c49595 d8e9376f55836a15 85d3388f9dd51d03 58a13c86299df0b6"
    ),
    "claude other lines": (
        "1817f86bed930b30 9ae48ed237116d35 53cfd1e146cb8462 d3722e0d9b2426b4 "
        "58a13c86299df0b6 921cd6c7dc856732 fef652f2f5e0179a"
    ),
    "claude with costs": "59429f666d4e784a 9ae48ed237116d35",
    "claude model calls": "1817f86bed930b31",
    "codex records": (
        "a42c3fe120fa77d6 77edfe5486b3e35e 023b7aaeefd1bcb1 8693f686894457f6 "
        "6cbb9258bf1649a8 3f864ea8d454fdd6 f7c2f4e94c55ca38 c51147f1277eabd2"
    ),
    "codex status lines": (
        "a42c3fe120fa77d6 77edfe5486b3e35e dc358a4e6202056f 3e289c1e2122c6fe "
        "c7b79405772a4e0a c51147f1277eabd2"
    ),
    "codex without turns": (
        "24ac585d57b4b7c8 1cf2d73c6513c49e f1c296a2fec2126c 88455b8f89c0db06 "
        "7309bf983fdc882a c05f33ff996a9c7a e4c273d4dad9a1d4 8dd1a53b32cadf54"
    ),
}


def read(folder, source, lines):
    save(folder / ("projects" if source == "claude" else "sessions") / "a" / "log.jsonl", lines)
    places = {"agent_dirs": [folder]} if source == "pi" else {"homes": {source: [folder]}}
    [file] = pisnap.load(pisnap.Locations(**places, discover=False)).files
    return file.log


@pytest.mark.parametrize("case", LOGS)
def test_steps_have_the_keys_that_archives_hold(tmp_path, case):
    log = read(tmp_path, case.split()[0], LOGS[case])
    assert [f"{key:016x}" for key in log.steps.key] == KEYS[case].split()


def test_codex_running_totals_have_the_keys_that_archives_hold(tmp_path):
    header = codex("session_meta", 0, id="t1", history_base={"thread_id": "t0"})
    log = read(tmp_path, "codex", [header, codex_status(1, 90)])
    assert log.checkpoints[0].total == log.base.opening[1] == 0xDE47A4F41568717A


@pytest.mark.parametrize(
    ("source", "lines", "id"),
    [
        ("pi", pi_log(id=None), "unknown-cd5cac6e7f15fc15"),
        ("codex", [CODEX_TURN], "unknown-305dad86573338fa"),
    ],
)
def test_a_session_without_an_id_gets_the_one_that_archives_hold(tmp_path, source, lines, id):
    assert read(tmp_path, source, lines).header.id == id


def test_opencodes_steps_have_the_keys_and_the_names_that_archives_hold(tmp_path):
    db = Database(tmp_path / "opencode.db")
    db.session("ses_a"), db.session("ses_a", table="session_v2"), db.prompt("ses_a", 1)
    db.answer("ses_a", 2, 5, tool("bash", 3, 4), **usage(1, 2, 3, 4))
    db.answer("ses_a", 6, 7, *[{"type": "step-finish"} | usage(1)] * 2)
    db.answer("ses_a", 8, 9, error={"name": "APIError"})
    db.row("ses_a", "compaction", 10, status="completed")
    db.row("ses_a", "assistant", 11, **usage(1, 2, 3, 4))
    db.close()
    [file] = pisnap.load(pisnap.Locations(homes={"opencode": [tmp_path]}, discover=False)).files
    assert file.name == "/opencode.db/ses_a"
    assert " ".join(f"{key:016x}" for key in file.log.steps.key) == (
        "eec40418ee0a4aca 887ebc559eff6c83 2f16f3e139dcd6c2 0b40e1a9864f3804 36737074ccce55e4 "
        "dfce0c894e6b8ea5 78d7171d29f15bdf f1dced59737d47ac 64f379ff7ded5f34 3dfedbb3e0e197d6 "
        "7a89837afecf0dfa 344947da4b09af5b 9968e3bbce16f122"
    )
