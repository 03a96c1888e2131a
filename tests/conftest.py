import gc
import multiprocessing

import pytest

from tests.stage import WINDOWS, Stage, coordinate


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all the modules and test parameters


@pytest.fixture
def stage(tmp_path):
    stage = Stage(tmp_path)
    yield stage
    stage.release()


@pytest.fixture(scope="session")
def uninterrupted(tmp_path_factory):
    return Stage(tmp_path_factory.mktemp("uninterrupted")).evaluate()


@pytest.fixture
def start(stage):
    """Starts the stage's run in another process, with its imports done already if it can."""
    context, started = multiprocessing.get_context("spawn" if WINDOWS else "forkserver"), []
    if not WINDOWS:
        context.set_forkserver_preload(["nestfold.api.evaluation", "pytest"])

    def start(die_at=None, **options):
        started.append(context.Process(target=coordinate, args=(stage, options, die_at)))
        started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.join()
