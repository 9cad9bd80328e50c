"""Tests marked `large` run only when asked for, with `pytest -m large`."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "large: needs many GB or minutes; run with -m large")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if "large" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("large")])
        items[:] = [item for item in items if not item.get_closest_marker("large")]
