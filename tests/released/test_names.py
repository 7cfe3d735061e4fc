"""Every public name, plugin and option of 0.1.0 still exists."""

import importlib
import tomllib
from pathlib import Path

import pytest

import calibrum

NAMES = tomllib.loads((Path(__file__).parent / "v0_1/names.toml").read_text())


@pytest.mark.parametrize("name", NAMES["modules"])
def test_a_module_keeps_its_public_names(name):
    module = importlib.import_module(name)
    exported = {one for one in getattr(module, "__all__", dir(module)) if hasattr(module, one)}
    assert set(NAMES["modules"][name]) <= exported


@pytest.mark.parametrize("role", NAMES["plugins"])
def test_plugins_keep_their_names_and_options(role):
    registry = calibrum.Registry()
    for name, options in NAMES["plugins"][role].items():
        fields = registry.find(role, name).model_fields
        assert set(options) <= {field.alias or key for key, field in fields.items()}, name
