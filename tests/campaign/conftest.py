"""A study folder with a small solver, and ways to watch what it does."""

import pytest

from campaign.bench import Bench


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path)
    yield made
    made.end_processes()
