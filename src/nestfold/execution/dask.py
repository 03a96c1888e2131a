"""A Dask cluster. Each worker gets the data once, and only the coordinator writes results."""

import asyncio
import sys
import uuid
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
import distributed

from nestfold.errors import NestfoldError
from nestfold.execution.base import Executor, Lost, T
from nestfold.execution.dask_plugins import JobPlugin, Sweeper, work
from nestfold.execution.task import Task, Workload
from nestfold.store.task_result import TaskResult

_CONNECT_SECONDS = 4
_IN_FLIGHT = 1024
_MOST_SENDS = 3
_LOOK_SECONDS = 0.5


class DaskExecutor(Executor):
    def __init__(self, job: Workload, scheduler: Any) -> None:
        self._job, self._name = job, f"nestfold-{uuid.uuid4().hex}"
        self._sent = self._waiting = False
        self._owns_client = not isinstance(scheduler, distributed.Client)
        self._client = _connect(scheduler) if self._owns_client else scheduler
        self._check_connected()

    def run(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult | Lost]]:
        waiting = iter(tasks)
        running: dict[Future[TaskResult], T] = {}
        ended: SimpleQueue[Future[TaskResult]] = SimpleQueue()
        try:
            for _ in tasks:
                for task in islice(waiting, _IN_FLIGHT - len(running)):
                    future = self._submit(task)
                    running[future] = task
                    future.add_done_callback(ended.put)
                future = self._next_of(ended)
                yield running.pop(future), self._outcome(future)
        finally:
            for future in running:
                future.cancel()

    def _submit(self, task: Task[Any]) -> Future[TaskResult]:
        with self._connected():
            if not self._sent:
                self._send_job()
            fetching = self._fetch(cloudpickle.dumps(task))
            return asyncio.run_coroutine_threadsafe(fetching, self._client.loop.asyncio_loop)

    async def _fetch(self, pickled: bytes) -> TaskResult:
        """On the client's loop, where waiting for one result holds up no other."""
        future = self._client.submit(work, self._name, pickled, pure=False)
        try:
            result: TaskResult = await future
        finally:
            future.release()  # or the cluster would keep the result, and redo it if that is lost
        return result

    def _send_job(self) -> None:
        self._client.register_plugin(Sweeper(self._name, self._client.id), name=self._name)
        self._sent, plugin = True, JobPlugin(self._job)
        for attempt in range(1, _MOST_SENDS + 1):
            try:
                self._client.register_plugin(plugin, name=self._name)
                break
            except OSError:  # a worker died while the job was on its way
                if attempt == _MOST_SENDS:
                    raise
        if max(self._client.nthreads().values(), default=1) > 1:
            _say("Each Dask worker fits on one thread. For speed, start them with --nthreads 1.")

    def _next_of(self, ended: SimpleQueue[Future[TaskResult]]) -> Future[TaskResult]:
        while True:
            with suppress(Empty):
                return ended.get(timeout=_LOOK_SECONDS)
            with self._connected():
                was_waiting, self._waiting = self._waiting, not self._client.nthreads()
            if self._waiting and not was_waiting:
                _say(f"Waiting for a worker to join {self._client.scheduler.address}.")

    def _outcome(self, future: Future[TaskResult]) -> TaskResult | Lost:
        with self._connected(), suppress(distributed.KilledWorker, MemoryError):
            return future.result()
        # Dask gives a task up only once several workers, restarted ones too, died under it.
        return Lost(fresh=True)

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise _disconnected()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        self._check_connected()
        try:
            yield
        except (CancelledError, OSError) as error:  # the client may not know yet that it is cut off
            raise _disconnected() from error
        except ImportError as error:
            raise NestfoldError(
                f"The Dask cluster lacks a package: {error}.",
                "Start the scheduler and its workers from the same environment as this process.",
            ) from error
        except Exception:
            self._check_connected()  # Dask has many ways to say that its client is closed
            raise

    def run_alone(self, task: Task[Any]) -> TaskResult | Lost:
        return dict(self.run([task]))[task]

    def close(self) -> None:
        if self._owns_client:
            self._client.close()  # the sweeper does the rest
        elif self._sent:
            with suppress(NestfoldError), self._connected():
                self._client.unregister_scheduler_plugin(self._name)
                self._client.unregister_worker_plugin(self._name)


def _connect(scheduler: Any) -> Any:
    try:
        if isinstance(scheduler, str):  # in a thread, since a notebook's own has an event loop
            thread = ThreadPoolExecutor(1)
            knock = thread.submit(asyncio.run, _knock(scheduler))
            thread.shutdown(wait=False)  # or Ctrl-C would wait for the knock
            knock.result()
        return distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # another service's reply can raise anything
        cause = f" within {_CONNECT_SECONDS} s" if type(error) is TimeoutError else f" ({error})"
        raise NestfoldError(
            f"No Dask scheduler answered at {scheduler!r}{cause}.",
            "Check the address that `dask scheduler` printed, such as tcp://127.0.0.1:8786.",
        ) from None


async def _knock(address: str) -> None:
    """A client would wait for ever at a port that accepts the connection and then is silent."""
    options = distributed.Security().get_connection_args("client")
    async with asyncio.timeout(_CONNECT_SECONDS):
        with suppress(Exception):  # the client knows better what else is a fault
            line = await distributed.comm.connect(address, 2 * _CONNECT_SECONDS, **options)
            await line.close()


def _disconnected() -> NestfoldError:
    return NestfoldError(
        "The connection to the Dask scheduler was lost, or it cancelled the work.",
        "Start it again and repeat the call. A run directory keeps the finished work.",
    )


def _say(notice: str) -> None:
    print(notice, file=sys.stderr, flush=True)
