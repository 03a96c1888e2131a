"""What runs in a worker process. It loads the job, then answers each task with one message.

Where it can fork safely, it fits nothing itself and passes tasks to a fork. A death then costs
only another fork, which is as fresh as the worker and needs no imports.
"""

import multiprocessing
import os
import signal
import traceback
from contextlib import suppress
from typing import Any

import cloudpickle

from nestfold.execution.base import POLL_SECONDS, Lost
from nestfold.execution.child_process import ChildProcess, DiedError
from nestfold.execution.shared_job import receive_job
from nestfold.execution.task import Workload, run_task
from nestfold.own_process import can_fork, claim


def serve(connection: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    claim()
    with suppress(EOFError, OSError):  # the parent is gone
        connection.send("started")
        try:
            job = receive_job(connection)
        except Exception as error:
            connection.send_bytes(_report(error))
            return
        connection.send("ready")
        if can_fork():
            _pass_tasks_to_forks(connection, job)
        else:
            _run_tasks(connection, job)


def _run_tasks(connection: Any, job: Workload) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a fork inherits a handler
    with suppress(EOFError, OSError):
        while True:
            task = connection.recv_bytes()
            try:
                reply = cloudpickle.dumps(run_task(cloudpickle.loads(task), job))
            except Exception as error:
                reply = _report(error)
            with suppress(OSError):  # nobody may be reading
                print(end="", flush=True)  # what a fit printed, since this process ends by a signal
            connection.send_bytes(reply)


def _report(error: Exception) -> Any:
    if isinstance(error, MemoryError):  # it counts as a death, and a fresh process may do better
        os._exit(1)
    return cloudpickle.dumps((error, traceback.format_exc()))


def _pass_tasks_to_forks(connection: Any, job: Workload) -> None:
    signal.signal(signal.SIGTERM, _exit_with_fork)
    fork = None
    while True:
        task, reply = connection.recv_bytes(), None
        fork = fork or ChildProcess(multiprocessing.get_context("fork"), _run_tasks, job)
        fork.send(task)
        try:
            while reply is None:
                reply = fork.receive(POLL_SECONDS)
        except DiedError:
            fork.end()
            fork, reply = None, cloudpickle.dumps(Lost())
        connection.send_bytes(reply)


def _exit_with_fork(*_: Any) -> None:
    """The fork would end anyway, but in a container nothing else may reap it."""
    for fork in multiprocessing.active_children():
        fork.kill()
        fork.join()
    os._exit(1)
