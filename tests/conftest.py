import gc
import os

# The data is tiny, and a second thread would only spin against the browser and its server.
# This holds for every library that is imported below, and every process that a test starts.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_WAIT_POLICY="passive")

import pytest
import torch

from core import Recommender
from tests.synthetic import tangled

QUICK = {"kpar-plus": {"steps": 25}, "kpar": {"epochs": 0.3, "serving_paths": 6}}


def pytest_collection_finish():
    """Spares each garbage collection a walk through all that is imported, which is here to stay."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def both():
    """Both KPAR models, briefly trained on the tangled data."""
    return {name: Recommender.train(tangled(), name, device="cpu", settings=QUICK[name]) for name in QUICK}


@pytest.fixture(params=list(QUICK))
def model(request, both):
    return both[request.param]


@pytest.fixture
def plus(both):
    return both["kpar-plus"]
