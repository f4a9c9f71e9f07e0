import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import pycleat as xp

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture
def launches():
    """Gives the kernels that have been launched since it was last called."""
    last = xp.default_device().stats()["launches"]

    def since():
        nonlocal last
        before, last = last, xp.default_device().stats()["launches"]
        return last - before

    return since


@pytest.fixture
def host():
    return np.random.default_rng(1).uniform(-2, 2, (5, 7)).astype(np.float32)
