import os
import time

import joblib
import numpy as np
import pytest
from sklearn.tree import ExtraTreeRegressor

from skboot import bootstrap_validate

distributed = pytest.importorskip("distributed")


@pytest.fixture
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "threads_per_worker": 1,
        "silence_logs": 60,
    }
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_same_numbers_and_outlives_a_worker(client, regression, tmp_path):
    sent, stopped, home = tmp_path / "sent", tmp_path / "stopped", os.getpid()

    class Watched(np.ndarray):
        def __reduce_ex__(self, protocol):
            with sent.open("a") as log:
                log.write("x")
            return np.asarray, (np.asarray(self),)

    class Mortal(ExtraTreeRegressor):
        def fit(self, X, y):
            time.sleep(0.01)
            if os.getpid() != home:
                with (tmp_path / "fits").open("a") as log:
                    log.write("x")
                if (tmp_path / "fits").stat().st_size > 20 and not stopped.exists():
                    stopped.touch()
                    os._exit(1)
            return super().fit(X, y)

    X, y = regression
    expected = bootstrap_validate(ExtraTreeRegressor(), X, y, random_state=0)
    with joblib.parallel_config(backend="dask"):
        assert (
            bootstrap_validate(ExtraTreeRegressor(), X.view(Watched), y, n_jobs=-1, random_state=0)
            == expected
        )
        assert 1 <= len(sent.read_text()) <= 4
        assert bootstrap_validate(Mortal(), X, y, n_jobs=-1, random_state=0) == expected
    assert stopped.exists()
