"""Running one function over many inputs in worker processes.

The workers take the next input themselves and report once, at the end, so the parent is free to
do something else meanwhile.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any, TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.1


def run_in_workers(
    function: Callable[[T], bytes],
    inputs: Sequence[T],
    jobs: int,
    on_progress: Callable[[int], None],
) -> dict[int, bytes]:
    """Results by position. Those of a worker that failed, or never started, are missing.

    `on_progress` is told now and then how many inputs have been taken.
    """
    processes, pipes = [], []
    results: dict[int, bytes] = {}
    try:
        # Some sandboxes have no semaphores, or no more processes to give.
        with suppress(OSError, ImportError), _interrupts_deferred():
            taken = multiprocessing.Value("q", 0)
            for _ in range(jobs):
                receiver, sender = multiprocessing.Pipe(duplex=False)
                process = multiprocessing.Process(
                    target=_work, args=(function, inputs, taken, sender), daemon=True
                )
                with sender:
                    process.start()
                processes.append(process)
                pipes.append(receiver)
        waiting: list[Any] = list(pipes)
        while waiting:
            on_progress(min(taken.get_obj().value, len(inputs)))
            ready: list[Any] = wait(waiting, _POLL_SECONDS)
            for pipe in ready:
                waiting.remove(pipe)
                results.update(pipe.recv())
    except (EOFError, OSError):
        pass  # a worker died, perhaps holding the lock, so the others cannot be waited for
    finally:
        for process, receiver in zip(processes, pipes, strict=True):
            process.kill()
            process.join()
            receiver.close()
    return results


def _work(function: Callable[[T], bytes], inputs: Sequence[T], taken: Any, pipe: Any) -> None:
    # Ctrl-C reaches every process. The parent answers for all of them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    results = {}
    while True:
        with taken.get_lock():
            position = taken.value
            taken.value += 1
        if position >= len(inputs):
            break
        results[position] = function(inputs[position])
    pipe.send(results)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """A worker inherits the block, so Ctrl-C cannot catch it before it has learnt to ignore it."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
