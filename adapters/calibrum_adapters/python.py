"""A solver that is a Python function."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

from calibrum import (
    InputError,
    Model,
    Outputs,
    RunContext,
    Series,
    StudyFunction,
    StudyPath,
    Values,
    load_function,
    load_module,
    suggest,
)
from calibrum_adapters.cases import ModelWithCases

_LENT = ("folder", "comm", "state")


@dataclass(frozen=True)
class Loaded:
    """A function, what its set-up returned, and what it borrows from a run's context."""

    function: Callable[..., Any]
    state: Any
    borrows: tuple[str, ...]


class Python(ModelWithCases):
    """Calls a function with the parameters as keyword arguments. It returns `{name: array}`.

    `calibrum.Series(values, along)` attaches coordinates to an output. A function that has an
    argument named `folder` receives a fresh folder there, and one named `comm` a communicator.
    """

    incidental: ClassVar[frozenset[str]] = ModelWithCases.incidental | {"batched"}

    function: StudyFunction
    """As "model.py:forward" or "package.module:forward"; from Python, the function itself."""
    batched: bool = Field(default=False, alias="vectorized")
    """Whether it takes arguments (n,) and returns outputs (n, ...)."""
    set_up: StudyFunction | None = Field(default=None, alias="setup")
    """A function that each worker calls once. Its result is passed as the argument `state`."""
    jacobian: StudyFunction | None = None
    """A function of the same arguments that returns `{output: {parameter: derivative}}`."""
    files: list[StudyPath] = Field(default_factory=list)
    """Data files that the function reads. Stored runs hold only while these are unchanged."""

    _loaded: Loaded | None = PrivateAttr(None)

    @property
    def vectorized(self) -> bool:
        return self.batched

    @property
    def uses_comm(self) -> bool:
        return not self.batched and "comm" in _arguments(load_function(self.function))

    @property
    def in_memory(self) -> bool:
        return callable(self.function)

    def derivatives(self) -> Model | None:
        if self.jacobian is None:
            return None
        model = self.model_copy(update={"function": self.jacobian, "jacobian": None})
        model._loaded = None
        return model

    def check(self, parameters: Mapping[str, tuple[int, ...]]) -> None:
        self._loaded = None  # The file may have changed since the last study.
        arguments = _arguments(load_function(self.function))
        names = [*parameters, *self.case_names(parameters)]
        lent = [] if self.batched else ["folder", "comm"]
        if self.set_up:
            lent.append("state")
        label = f"model.function {getattr(load_function(self.function), '__name__', '')}".strip()
        keywords = [
            n for n, a in arguments.items() if a.kind in (a.KEYWORD_ONLY, a.POSITIONAL_OR_KEYWORD)
        ]
        if arguments and not any(a.kind == a.VAR_KEYWORD for a in arguments.values()):
            for name in names:
                if name not in keywords:
                    raise InputError(f"{label} has no argument '{name}'; {suggest(name, keywords)}")
        for name in keywords:
            if arguments[name].default is inspect.Parameter.empty and name not in names + lent:
                raise InputError(
                    f"{label} needs '{name}', which is not a parameter; {suggest(name, names)}"
                )
        if "comm" in names and self.uses_comm:
            raise InputError("the name 'comm' is kept for the communicator; rename the parameter")
        if self.ranks > 1 and not self.uses_comm:
            raise InputError(f"model.ranks is {self.ranks}, but {label} has no argument 'comm'")
        if self.set_up and "state" not in keywords:
            raise InputError(f"model.setup is given, but {label} has no argument 'state'")

    def identity(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"version": self.version, "cases": self.cases or None}
        parts |= {f"file {file.name}": file for file in self.files}
        for label, given in [("function", self.function), ("setup", self.set_up)]:
            if given and not self.version:
                parts |= _code(label, given)
        return parts

    def reads_at_start(self, file: Path) -> bool:
        return isinstance(self.function, str) and self.function.startswith(f"{file}:")

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"__pydantic_private__": {"_loaded": None}}

    def setup(self) -> Loaded:
        function = load_function(self.function)
        borrows = tuple(name for name in _LENT if name in _arguments(function))
        self._loaded = Loaded(
            function, load_function(self.set_up)() if self.set_up else None, borrows
        )
        return self._loaded

    def run(self, values: Values, context: RunContext) -> Mapping[str, Any]:
        if self.batched:
            batch = self.run_batch({name: np.array([value]) for name, value in values.items()})
            return {name: Series(one.values[0], one.along) for name, one in batch.items()}
        return self.each_case(self._call, values, context)

    def _call(self, values: Values, context: RunContext) -> Any:
        loaded: Loaded = context.state
        # A function that changes a vector in place must not change the next case's.
        arguments = {n: v.copy() if isinstance(v, np.ndarray) else v for n, v in values.items()}
        for name in loaded.borrows:
            if name not in values and (name != "state" or self.set_up):
                arguments[name] = loaded.state if name == "state" else getattr(context, name)
        return _flattened(loaded.function(**arguments))

    def run_batch(self, values: Values) -> Outputs:
        loaded = self._loaded or self.setup()
        count = len(next(iter(values.values())))
        lent = {"state": loaded.state} if self.set_up else {}
        outputs = {}
        for case, fixed in (self.cases or {"": {}}).items():
            copies = {name: np.array(value) for name, value in values.items()}
            returned = _flattened(loaded.function(**copies, **fixed, **lent))
            if not isinstance(returned, Mapping) or not returned:
                raise InputError(f"the model returned {returned!r:.60}; expected {{name: array}}")
            for name, output in returned.items():
                series = output if isinstance(output, Series) else Series(output)
                if series.values.shape[:1] != (count,):
                    raise InputError(
                        f"output '{name}' has shape {series.values.shape}, but a vectorized model "
                        f"called with {count} points must return ({count}, ...)"
                    )
                outputs[f"{case}.{name}" if case else name] = series
        return outputs


def _flattened(returned: Any) -> Any:
    """Name each output of a nested dictionary `<outer>/<inner>`, as derivatives are named."""
    if not isinstance(returned, dict) or not isinstance(next(iter(returned.values()), 0), dict):
        return returned
    return {f"{y}/{x}": part for y, inner in returned.items() for x, part in inner.items()}


def _code(label: str, given: StudyFunction) -> dict[str, Any]:
    if not isinstance(given, str):
        return {label: given}
    module = load_module(given)
    name = Path(module.__file__ or "").name
    installed = (
        {} if given.rpartition(":")[0].endswith(".py") else {f"{label} code": load_function(given)}
    )
    return {label: given.rpartition(":")[2], f"file {name}": module, **installed}


def _arguments(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # Compiled functions may have no signature.
        return {}
