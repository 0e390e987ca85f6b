"""Writes large invented histories: `python -m benchmarks.history DIR [--shape S] [--size-mb N]`."""

import argparse
import base64
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from tools.pilog import GPT, HAIKU, LOCAL, OPUS, SONNET, Json, Log, ms, to_line, usage

_START = ms("2026-01-01")
_DAY_MS = 86_400_000
_MODELS = (OPUS,) * 7 + (SONNET,) * 7 + (GPT,) * 4 + (HAIKU, LOCAL)
_TOOLS = ("bash",) * 9 + ("edit",) * 6 + ("read",) * 4 + ("grep",)
_WORDS = ("const", "index", '"name"', "=", "return", "if (", ") {\n", "}\n", "\tvalue", "größe")


class Author:
    """Lines average under 2 kB with a long tail, as in real sessions."""

    def __init__(self) -> None:
        self.dice = random.Random(1)
        self._pool = " ".join(self.dice.choices(_WORDS, weights=[9] * 9 + [0.05], k=200_000))

    def size(self, median: int, spread: float = 1.2) -> int:
        return max(1, int(median * self.dice.lognormvariate(0, spread)))

    def words(self, median: int, spread: float = 1.2) -> str:
        start = self.dice.randrange(len(self._pool) - 50_000)
        return self._pool[start : start + min(self.size(median, spread), 50_000)]

    def text(self, median: int) -> list[Json]:
        return [{"type": "text", "text": self.words(median)}]

    def time_and_place(self) -> tuple[int, str]:
        project = f"/home/dev/project-{self.size(3, 0.7)}"
        return _START + self.dice.randrange(180 * _DAY_MS), project

    def converse(self, log: Log, prompts: int) -> Log:
        model, context = self.dice.choice(_MODELS), 5000
        for _ in range(prompts):
            log.prompt(self.size(60_000, 1.6))
            for calls_left in reversed(range(min(self.size(4), 120))):
                fresh, output = self.size(900), self.size(140)
                tools = [self.dice.choice(_TOOLS)] * bool(calls_left)
                tokens = (5, output, context, fresh)
                reply = log.reply(tokens, model, tools=tools, took_ms=2000 + 15 * output)
                reply["message"]["content"] = self.text(450) + log.calls
                context += fresh
                if tools:
                    log.result(self.size(200), content=self.text(700))
            if context > 180_000:
                log.add("compaction", summary="", usage=usage((context // 2, 1000, 0, 0), model))
                context = 25_000
        return log

    def start(self) -> Log:
        log = Log(*self.time_and_place())
        log.system(sorted(set(_TOOLS)))
        return log


def ordinary(sessions: Path, size: int) -> None:
    """Half a year of work in a dozen projects. One session in twenty is a fork."""
    author, log = Author(), None
    while size > 0:
        is_fork = log is not None and author.dice.random() < 0.05
        log = log.fork(log.now + 600_000) if log and is_fork else author.start()
        size -= author.converse(log, min(author.size(6, 1.5), 1000)).write(sessions).stat().st_size


def one_file(sessions: Path, size: int) -> None:
    """One session in which every other prompt has an image of a megabyte."""
    author = Author()
    log = author.start()
    image = {"type": "image", "data": base64.b64encode(author.dice.randbytes(750_000)).decode()}
    with log.write(sessions).open("ab") as file:
        while file.tell() < size:
            log.entries.clear()
            author.converse(log, 2).entries[0]["message"]["content"].append(image)
            file.writelines(map(to_line, log.entries))


def fork_chain(sessions: Path, size: int) -> None:
    """Forks of forks, each with one more prompt; 218 of them take 550 MB."""
    for log in _chain(Author()):
        size -= log.write(sessions).stat().st_size
        if size <= 0:
            return


def small_files(sessions: Path, size: int) -> None:
    """Sessions of one exchange; 20,000 of them take about 23 MB."""
    author = Author()
    while size > 0:
        log = author.start()
        log.turn()
        size -= log.write(sessions).stat().st_size


def _chain(author: Author) -> Iterator[Log]:
    log = author.start()
    while True:
        yield author.converse(log, 1)
        log = log.fork(log.now + 60_000)


SHAPES: dict[str, Callable[[Path, int], None]] = {
    shape.__name__.replace("_", "-"): shape
    for shape in (ordinary, one_file, fork_chain, small_files)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write an invented Pi agent directory.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shape", choices=SHAPES, default="ordinary")
    parser.add_argument("--size-mb", type=int, default=1000)
    arguments = parser.parse_args()
    SHAPES[arguments.shape](arguments.folder / "sessions", arguments.size_mb * 10**6)
