"""The one thread that scores and commits. Requests that wait meanwhile share a transaction."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread

from neo4j.exceptions import DriverError, Neo4jError
from pydantic_core import to_json

from cypher.client import describe
from cypher.dataset import Arrival, Dataset
from cypher.errors import GraphwardenError
from gnn.live import Update
from graphwarden.database import Database
from graphwarden.service.arrivals import ChangedDatasetError, adapted, earlier_digests
from graphwarden.service.outcomes import answers_to, dated, dry_run, predictions
from graphwarden.service.repeats import Ends, Repeats, misused_key
from graphwarden.service.snapshots import Snapshot, Snapshots
from loader.stream import Stream

log = logging.getLogger("graphwarden")

MOST_EVENTS = 10_000  # in a request, and about in a transaction
PATIENCE_SECONDS = 60  # for the database to answer
_POLL_SECONDS, _LONGEST_PAUSE_SECONDS, _ATTACHED_SECONDS = 1.0, 10, 300
_LAST_READ_SECONDS = 3
_REFRESH_AT = 0.5  # of the room
_FAILURES = (DriverError, Neo4jError, GraphwardenError, OSError)


@dataclass(frozen=True)
class Job:
    arrivals: list[Arrival]
    dataset: Dataset  # as it was when they were read
    is_list: bool
    key: str | None
    digest: str
    reply: Callable[[int, bytes], None]  # a status and a JSON body
    is_dry_run: bool

    def has_digest(self, digest: str) -> bool:
        return digest == self.digest or digest in earlier_digests(self.arrivals)


class Engine:
    """Events are scored before they are committed, so a failed commit spoils the state in memory.

    So does a dataset that was replaced or restored. The service is then unavailable until it has
    read the graph again. A dataset that has only grown is read again in the background.
    """

    def __init__(self, database: Database, name: str) -> None:
        self.database, self._name = database, name
        self._snapshots = Snapshots(database, name)
        self._stream = Stream(database.client, name)
        self.reads = 0
        self._take(self._snapshots.read(self._stream.import_id))
        self._state, self._is_stale, self._is_spoilt = self.snapshot.state, False, False
        self.outage: str | None = None
        self.has_refused_events = False  # since the last attempt to reconnect
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._reading: tuple[Future[Snapshot], int] | None = None  # and the arrivals that it sees
        self._read_failure, self._active_at = "", time.monotonic()
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    def trouble(self) -> str | None:
        """Say why the service is not healthy. One failed read may just have met a writer."""
        if self.outage:
            return self.outage
        if time.monotonic() > self._active_at + PATIENCE_SECONDS:
            return "The database does not answer."
        return self._read_failure if self._failed_reads > 1 else None

    def submit(self, job: Job) -> None:
        self._jobs.put(job)

    def stop(self) -> None:
        self._jobs.put(None)
        self._thread.join()
        if self._reading:  # the driver must not be closed under a read that is about to end
            wait([self._reading[0]], timeout=_LAST_READ_SECONDS)

    def _work(self) -> None:
        next_poll, stopping = 0.0, False
        while not stopping:
            self._active_at = time.monotonic()
            jobs: list[Job] = []
            with suppress(Empty):
                size, job = 0, self._jobs.get(timeout=_POLL_SECONDS / 4)
                while job:
                    jobs.append(job)
                    if (size := size + len(job.arrivals)) >= MOST_EVENTS:
                        break
                    job = self._jobs.get_nowait()
                stopping = job is None
            try:
                if jobs and not self.outage:
                    self._serve(jobs)
                if time.monotonic() > next_poll:
                    next_poll = time.monotonic() + _POLL_SECONDS
                    self._poll()
                if self._reading and self._reading[0].done():
                    self._swap()
            except Exception as error:
                self._fail(error)
            for job in jobs:  # those that were not answered
                job.reply(503, to_json({"detail": self.outage or "Send the request again."}))

    def _fail(self, error: Exception) -> None:
        if not self.outage:
            _warn("Unavailable: %s", error)
        self.outage = f"Cannot use the database: {describe(error)} Send the request again."

    def _serve(self, jobs: list[Job]) -> None:
        """Answer the jobs, and empty the list."""
        size = sum(len(job.arrivals) for job in jobs)
        while self.snapshot.live.growing.fill(size) > 1:  # the fresh snapshot must come first
            self._start_reading()
            self._swap(required=True)
        jobs[:] = filter(None, map(self._for_present_dataset, jobs))
        self._answer_dry_runs(jobs)
        known = self._stream.receipts(job.key for job in jobs if job.key)
        seen: dict[str, Ends] = {}
        jobs[:] = [job for job in jobs if job.key in known or self._has_sound_keys(job, seen)]
        fresh: dict[str | int, Job] = {}
        for number, job in enumerate(jobs):
            if job.key not in known:
                fresh.setdefault(job.key or number, job)
        answers = dict(zip(fresh, self._commit(list(fresh.values())), strict=True))
        for number, job in enumerate(jobs):
            if job.key and job.key in known:
                digest, answer = known[job.key]["digest"], known[job.key]["answer"].encode()
            else:
                digest, answer = fresh[job.key or number].digest, answers[job.key or number]
            if job.has_digest(digest):
                job.reply(200, answer)
            else:
                job.reply(409, to_json({"detail": "This Idempotency-Key came with another body."}))
        jobs.clear()

    def _answer_dry_runs(self, jobs: list[Job]) -> None:
        """Take them off the list. They wait for this thread, as they read what it changes."""
        for job in (job for job in jobs if job.is_dry_run):
            job.reply(200, dry_run(self.snapshot.live, job.arrivals, job.is_list))
        jobs[:] = [job for job in jobs if not job.is_dry_run]

    def _has_sound_keys(self, job: Job, seen: dict[str, Ends]) -> bool:
        live, keys = self.snapshot.live, self.snapshot.keys
        arrivals = live.kinds.with_entity_ids(job.arrivals)
        if key := misused_key(self._stream.client, live.dataset, keys, arrivals, seen):
            detail = f"The event {key!r} has other ends. To correct them, load it from a file."
            job.reply(409, to_json({"detail": detail}))
        return key is None

    def _for_present_dataset(self, job: Job) -> Job | None:
        """A fresh snapshot may have come while the request was received, or waited."""
        present = self.snapshot.live.dataset
        if job.dataset is present:
            return job
        try:
            arrivals = adapted(job.arrivals, job.dataset, present)
        except ChangedDatasetError as error:
            job.reply(503, to_json({"detail": f"{error} Send the request again."}))
            return None
        return replace(job, arrivals=arrivals, dataset=present)

    def _commit(self, jobs: list[Job]) -> list[bytes]:
        if not jobs:
            return []
        live, self._is_spoilt = self.snapshot.live, True
        arrivals = live.kinds.with_entity_ids([arrival for job in jobs for arrival in job.arrivals])
        repeats = Repeats(self._stream.client, live.dataset, self.snapshot.keys, arrivals)
        live.add_late_threats(repeats.new_threats())
        changes, is_repeat = repeats.updates(live.growing.latest), set(repeats.places)
        new = [dated(live.dataset, a) for place, a in enumerate(arrivals) if place not in is_repeat]
        update = live.add(new) if new else Update.of_nothing()
        self.snapshot.keys.add(live.dataset, new)
        records = iter(answers_to(live, arrivals, update, repeats))
        answers = [
            to_json([next(records) for _ in job.arrivals] if job.is_list else next(records))
            for job in jobs
        ]
        receipts = [
            (j.key, j.digest, a.decode()) for j, a in zip(jobs, answers, strict=True) if j.key
        ]
        revision = self._stream.commit(
            live.dataset,
            self._state.first_import,
            new,
            predictions(live.dataset, update),
            receipts,
            changes,
        )
        self._is_spoilt = False
        self._is_stale |= bool(changes) or revision != self._state.revision + 1
        self._state = self._state._replace(revision=revision, served=self._stream.rows)
        return answers

    def _poll(self) -> None:
        if self.outage:
            self._reconnect()
        state = self._snapshots.state(self._stream.import_id)
        if self.outage and (self._is_spoilt or state != self._state):
            self._recover()
        elif not state.continues(self._state):
            raise ChangedDatasetError(self._name)
        elif state != self._state:
            self._state, self._is_stale = state, True
        if self.outage:
            log.info("Available again.")
        self.outage = None
        live, now = self.snapshot.live, time.monotonic()
        # An attached graph can change without a sign, as when a property is set.
        is_old = live.dataset.attached and now > self._read_at + _ATTACHED_SECONDS
        if (
            self._is_stale or is_old or live.growing.fill() > _REFRESH_AT
        ) and now > self._read_after:
            self._start_reading()

    def _reconnect(self) -> None:
        """After `db stop`, the embedded server stays stopped until an event needs it."""
        server = self.database.embedded
        is_needed, self.has_refused_events = self.has_refused_events, False
        if server and not server.is_running():
            if not (is_needed or server.has_crashed()):
                raise GraphwardenError("The embedded Neo4j is stopped. The next event starts it.")
            server.start()
        self.database.reconnect()
        self._stream.client = self.database.client
        # What was read or missed meanwhile may be from another store.
        self._reading, self._is_stale = None, True

    def _recover(self) -> None:
        self._reading = None
        self._stream = Stream(self.database.client, self._name)
        self._take(self._snapshots.read(self._stream.import_id))
        self._state, self._is_stale, self._is_spoilt = self.snapshot.state, False, False

    def _take(self, snapshot: Snapshot) -> None:
        self.snapshot, self.reads = snapshot, self.reads + 1
        self._read_at, self._failed_reads, self._read_after = time.monotonic(), 0, 0.0

    def _start_reading(self) -> None:
        if self._reading is None:
            stream, self._is_stale = self._stream, False
            future = _in_background(partial(self._snapshots.read, stream.import_id, stream.rows))
            self._reading = future, len(self.snapshot.live.growing.arrivals)

    def _swap(self, *, required: bool = False) -> None:
        """Take the new snapshot, after showing it the events that came while it was read."""
        assert self._reading
        (future, seen), self._reading = self._reading, None
        try:
            fresh, live = future.result(), self.snapshot.live
            backlog = adapted(live.growing.arrivals[seen:], live.dataset, fresh.live.dataset)
            fresh.keys.add(fresh.live.dataset, backlog)
            for start in range(0, len(backlog), MOST_EVENTS):
                fresh.live.replay(backlog[start : start + MOST_EVENTS])
        except Exception as error:
            self._read_later(error)
            if required:
                raise
        else:
            self._take(fresh)

    def _read_later(self, error: Exception) -> None:
        if not self._failed_reads:
            _warn("Still serving the earlier graph and models. %s", error)
        self._read_failure = f"The graph and models are out of date: {describe(error)}"
        self._failed_reads += 1
        pause = min(2 ** (self._failed_reads - 1), _LONGEST_PAUSE_SECONDS)
        self._is_stale, self._read_after = True, time.monotonic() + pause


def _warn(message: str, error: Exception) -> None:
    """Only an error that we did not foresee needs its traceback."""
    log.warning(message, describe(error), exc_info=None if isinstance(error, _FAILURES) else error)


def _in_background(read: Callable[[], Snapshot]) -> Future[Snapshot]:
    """Unlike a pool's worker, a daemon thread that hangs holds up no later read, and no exit."""
    future: Future[Snapshot] = Future()

    def run() -> None:
        try:
            future.set_result(read())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
