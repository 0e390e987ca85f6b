"""Writes a large invented OpenCode database: `python -m benchmarks.opencode_history DIR`."""

import argparse
from pathlib import Path

from benchmarks.claude_history import TOKENS_FILE
from benchmarks.history import Author
from tools.opencodelog import Database, tool, usage

_TOOLS = ("bash",) * 9 + ("edit",) * 5 + ("read",) * 5 + ("grep",)
_HALF_YEAR_SECONDS = 180 * 86_400


def converse(database: Database, author: Author, session: str) -> int:
    """Write a session of version 1, without its events, and return its tokens."""
    at, folder = author.dice.randrange(_HALF_YEAR_SECONDS), author.time_and_place()[1]
    database.session(session, at, directory=folder)
    tokens, context = 0, 5000
    for _ in range(min(author.size(6, 1.5), 1000)):
        database.prompt(session, at := at + author.size(60, 1.6), author.words(200))
        for calls_left in reversed(range(min(author.size(4), 120))):
            fresh, output, took = author.size(900), author.size(140), 2 + author.size(4)
            spent = usage(output, fresh, read=context, total=output + fresh + context)
            parts = [{"type": "step-start"}, *author.text(450)]
            if calls_left:
                name, printed = author.dice.choice(_TOOLS), author.words(2000)
                times = at + took - 1, at + took
                parts.append(tool(name, *times, output=printed, metadata={"output": printed}))
            parts.append({"type": "step-finish"} | spent)
            fields = {"finish": "tool-calls" if calls_left else "stop", "path": {"cwd": folder}}
            database.answer(session, at, at := at + took, *parts, **fields, **spent)
            tokens += output + fresh + context
            context = context + fresh if context < 180_000 else 25_000
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size-mb", type=int, default=1000)
    arguments = parser.parse_args()
    database, author = Database(arguments.folder / "opencode.db"), Author()
    tokens = sessions = 0
    while database.path.stat().st_size < arguments.size_mb * 10**6:
        database.run("BEGIN")
        tokens += converse(database, author, f"ses_{(sessions := sessions + 1):026}")
        database.run("COMMIT")
    database.close()
    (arguments.folder / TOKENS_FILE).write_text(str(tokens))


if __name__ == "__main__":
    main()
