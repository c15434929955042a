import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def golden():
    """Reference values; each entry names its source."""
    return json.loads(Path(__file__).with_name("golden.json").read_text())


@pytest.fixture
def rng():
    return np.random.default_rng(0)
