"""Running one function over many inputs in worker processes.

The workers take the next input themselves, and keep their results until the parent is ready for
them, so the parent is free to do something else first.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any, TypeVar

T = TypeVar("T")

Results = dict[int, bytes]

_POLL_SECONDS = 0.1
_PR_SET_PDEATHSIG = 1


def run_in_workers(
    function: Callable[[T], bytes],
    inputs: Mapping[int, T],
    jobs: int,
    batch_bytes: int,
    on_progress: Callable[[int], None],
) -> Generator[Results, None, None]:
    """Results in batches. Those of a worker that failed, or never started, never come.

    `on_progress` is told now and then about how many inputs are done. No result is sent until
    its first call has returned, so that call may take its time without holding the workers up.
    """
    processes, pipes = [], []
    items = list(inputs.items())
    try:
        # Some sandboxes have no semaphores, or no more processes to give.
        with suppress(OSError, ImportError), _interrupts_deferred():
            taken, is_ready = multiprocessing.Value("q", 0), multiprocessing.RawValue("b", 0)
            for _ in range(jobs):
                receiver, sender = multiprocessing.Pipe(duplex=False)
                arguments = function, items, batch_bytes, taken, is_ready, sender
                process = multiprocessing.Process(target=_work, args=arguments, daemon=True)
                with sender:
                    process.start()
                processes.append(process)
                pipes.append(receiver)
        waiting: list[Any] = list(pipes)
        while waiting:
            on_progress(min(max(taken.get_obj().value - jobs, 0), len(inputs)))
            is_ready.value = 1
            ready: list[Any] = wait(waiting, _POLL_SECONDS)
            for pipe in ready:
                try:
                    results, is_last = pipe.recv()
                except (EOFError, OSError):
                    return  # it died, perhaps holding the lock, so the others cannot be waited for
                yield results
                if is_last:
                    waiting.remove(pipe)
    finally:
        for process, receiver in zip(processes, pipes, strict=True):
            process.kill()
            process.join()
            receiver.close()


def _work(
    function: Callable[[T], bytes],
    inputs: Sequence[tuple[int, T]],
    batch_bytes: int,
    taken: Any,
    is_ready: Any,
    pipe: Any,
) -> None:
    # Ctrl-C reaches every process. The parent answers for all of them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _watch_parent()
    results: Results = {}
    size = 0
    while True:
        with taken.get_lock():
            position = taken.value
            taken.value += 1
        if position >= len(inputs):
            break
        key, value = inputs[position]
        results[key] = function(value)
        size += len(results[key])
        if size >= batch_bytes and is_ready.value:
            pipe.send((results, False))
            results, size = {}, 0
    pipe.send((results, True))


def _watch_parent() -> None:
    """End this worker if its parent is killed."""
    parent = multiprocessing.parent_process()
    if parent is None or _kernel_watches(parent.pid):
        return

    def wait_and_exit() -> None:
        parent.join()
        os._exit(1)

    # The second choice, as with another thread every allocation takes a lock.
    threading.Thread(target=wait_and_exit, daemon=True).start()


def _kernel_watches(pid: int | None) -> bool:
    """Linux can watch the process that forked this one, which may be a fork server, or gone."""
    if sys.platform != "linux":
        return False
    import ctypes

    failed = ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    return not failed and os.getppid() == pid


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
