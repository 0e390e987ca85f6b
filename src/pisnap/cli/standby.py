"""A forked process that waits to do one task. The caller must manage if it is never done."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pisnap.loading.workers import interrupts_deferred


class Standby:
    """Make it before loading much: the parent must copy whatever it then touches of its memory."""

    def __init__(self, task: Callable[[], object]) -> None:
        cue, self._cue = multiprocessing.Pipe(duplex=False)

        def wait_and_do() -> None:
            self._cue.close()  # so that the wait ends if the parent dies
            with suppress(Exception):
                cue.recv_bytes()
                task()

        self._process = multiprocessing.get_context("fork").Process(target=wait_and_do)
        with cue, interrupts_deferred():  # for good, in the child: Ctrl-C is the parent's business
            self._process.start()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Have the task done during this block, and wait for it at the end."""
        with suppress(OSError):
            self._cue.send_bytes(b"")
        yield
        self._process.join()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._cue.close()
