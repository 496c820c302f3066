"""Cutting a dataset into pages, so that no transaction or message grows with the graph."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from cypher.client import Client
from cypher.interruption import ending_writes_if_interrupted
from cypher.text import query

_ID_PAGE = 500_000
# The server works on one page while this process packs or unpacks the next.
_WORKERS = 3


def pages[T](items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield the results in order. `items` is read a few steps ahead, and not past a failure."""
    with ThreadPoolExecutor(_WORKERS) as pool, ending_writes_if_interrupted():
        running: deque[Future[R]] = deque()
        for item in items:
            if len(running) > _WORKERS:
                yield running.popleft().result()
            running.append(pool.submit(work, item))
        while running:
            yield running.popleft().result()


def entity_ids(client: Client, dataset: str, prefix: str = "") -> list[int]:
    """Return the internal ids of the dataset's entities, in store order."""
    ids: list[int] = []
    while True:
        (row,) = client.read(
            query("dataset/entity_ids", prefix),
            dataset=dataset,
            after=ids[-1] if ids else -1,
            size=_ID_PAGE,
        )
        ids += row["ids"]
        if len(row["ids"]) < _ID_PAGE:
            return ids
