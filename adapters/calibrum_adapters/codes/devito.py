"""Devito, in workers that stay alive: an operator is compiled once and applied many times."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from calibrum import InputError, StudyFunction
from calibrum_adapters.python import Loaded, Python


class Devito(Python):
    """Calls a function that applies Devito operators, which `setup` builds once on each worker.

    Before each run, every field of those operators gets back the values that it had after `setup`,
    so that no wave is left over from the run before.
    """

    set_up: StudyFunction = Field(alias="setup")
    """A function that returns an `Operator`, or a dictionary, list or object that holds some.
    Its result is passed to `function` as the argument `state`."""

    def setup(self) -> Loaded:
        loaded = super().setup()
        fields = {field for operator in _operators(loaded.state) for field in operator.input}
        if not fields:
            raise InputError(f"expected a Devito Operator from setup, found {loaded.state!r:.60}")
        arrays = [field.data_with_halo for field in fields if not field.is_Constant]
        # A wavefield that starts at rest is the largest array, and needs no copy.
        saved = [np.array(array) if np.any(array) else 0 for array in arrays]
        constants = {field: field.data for field in fields if field.is_Constant}

        def from_the_start(**arguments: Any) -> Any:
            for array, start in zip(arrays, saved, strict=True):
                np.asarray(array)[...] = start
            for constant, value in constants.items():
                constant.data = value
            return loaded.function(**arguments)

        self._loaded = replace(loaded, function=from_the_start)
        return self._loaded


def _operators(state: Any) -> Iterator[Any]:
    from devito import Operator

    if isinstance(state, Mapping):
        state = list(state.values())
    parts = state if isinstance(state, list | tuple) else getattr(state, "__dict__", {}).values()
    yield from (part for part in [state, *parts] if isinstance(part, Operator))
