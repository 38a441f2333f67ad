from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from scipy.special import expit

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def binary(rng):
    X = rng.normal(size=(120, 3))
    return X, (rng.random(120) < expit(2 * X[:, 0] + X[:, 1])).astype(int)


@pytest.fixture
def regression(rng):
    X = rng.normal(size=(100, 3))
    return X, 2 * X[:, 0] + X[:, 1] + rng.normal(size=100)


@pytest.fixture
def scored(binary):
    """Labels, predicted labels and probabilities."""
    X, y = binary
    return y, (X[:, 0] > 0).astype(int), expit(2 * X[:, 0])


@pytest.fixture(scope="session")
def isl():
    folder = Path(__file__).parents[1] / "docs" / "examples" / "data"
    return lambda name: pd.read_csv(folder / f"{name}.csv")
