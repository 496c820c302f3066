"""Training one task in a second process, while this one trains the others.

On a small graph, steps are too short for torch's threads to gain much. A process has its own random
numbers, so its model is the one that this process would have trained.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread

from gnn.evaluation.reports import Report
from gnn.graph import Graph
from gnn.learning.device_choice import device_name
from gnn.options import TrainOptions
from gnn.support.records import Record
from gnn.support.threads import THREADS, openmp_limited_to
from gnn.task import create_task, train

# On a larger graph the other tasks miss their threads, and two peaks of memory would add up.
_MOST_EVENTS = 1_000_000
_LENT_THREADS = THREADS // 2

type Trained = tuple[Record, Report]


class Background:
    """A task that is being trained on half of the threads."""

    def __init__(self, answer: Future[Trained | None], sharing: ExitStack) -> None:
        self._answer, self._sharing = answer, sharing

    def result(self) -> Trained | None:
        """Wait for it. After a failure return None: training here then says what is wrong."""
        self._sharing.close()
        return self._answer.result()


def pays(options: TrainOptions, graph: Graph) -> bool:
    events = len(graph.events)
    is_small = events <= _MOST_EVENTS
    return is_small and _LENT_THREADS > 0 and device_name(options.device, events) == "cpu"


@contextmanager
def training(name: str, options: TrainOptions, graph: Graph) -> Iterator[Background]:
    """The process ends with the block, or with this process."""
    job = pickle.dumps((name, options, graph))
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )

    def ask() -> Trained | None:
        assert process.stdin and process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            process.stdin.write(job)
            process.stdin.flush()
            trained: Trained = pickle.load(process.stdout)
            return trained
        return None

    with ThreadPoolExecutor(1) as pool, ExitStack() as sharing:
        answer = pool.submit(ask)
        try:
            sharing.enter_context(openmp_limited_to(THREADS - _LENT_THREADS))
            yield Background(answer, sharing)
        finally:
            process.kill()
            with suppress(BrokenPipeError), process:  # which closes its pipes
                answer.exception()


def _work() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # LightGBM prints its warnings
    gc.set_threshold(100_000)  # imports make many objects, and no garbage
    name, options, graph = pickle.load(sys.stdin.buffer)

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    Thread(target=end_with_parent, daemon=True).start()
    with openmp_limited_to(max(_LENT_THREADS, 1)):
        pickle.dump(train(create_task(name, options, len(graph.events)), graph), answers)
    answers.flush()


if __name__ == "__main__":
    _work()
