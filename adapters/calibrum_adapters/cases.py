"""Several experiments that share parameters: one run repeats the solver for each."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import StringConstraints

from calibrum import InputError, Model, RunContext, RunFailed, Values

CaseName = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")]


class ModelWithCases(Model):
    """A model that takes `[model.cases.<name>]` tables."""

    cases: dict[CaseName, dict[str, Any]] = {}  # noqa: RUF012
    """Fixed values for each experiment. A run repeats the solver for every case, in a sub-folder
    of that name, and names its outputs `<case>.<output>`."""

    def case_names(self, parameters: Mapping[str, Any]) -> list[str]:
        """The names that the cases set. All must set the same ones, and none a parameter."""
        names = list(dict.fromkeys(name for case in self.cases.values() for name in case))
        for name in names:
            if name in parameters:
                raise InputError(f"model.cases: '{name}' is also a parameter; rename one")
            for case, fixed in self.cases.items():
                if name not in fixed:
                    raise InputError(f"model.cases.{case} lacks '{name}', which another case sets")
        return names

    def per_case(self, names: list[str], separator: str) -> list[str]:
        """Names of outputs or files, repeated with each case's name in front."""
        return [f"{case}{separator}{name}" for case in self.cases for name in names] or names

    def each_case(
        self, step: Callable[[Values, RunContext], Any], values: Values, context: RunContext
    ) -> dict[str, Any]:
        """Take a step for each case, and gather the outputs that it returns."""
        if not self.cases:
            return step(values, context)
        outputs: dict[str, Any] = {}
        for case, fixed in self.cases.items():
            inner = replace(context, location=f"{context.location}/{case}")
            try:
                returned = step({**values, **fixed}, inner) or {}
            except RunFailed as error:
                error.args = (f"case {case}: {error}",)
                raise
            outputs |= {f"{case}.{name}": output for name, output in returned.items()}
        return outputs
