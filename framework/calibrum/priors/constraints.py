"""Inequalities between parameters, such as `v2 > v1`, evaluated on batches of points."""

import ast
from collections.abc import Collection
from functools import cache
from itertools import pairwise
from types import CodeType

import numpy as np

from calibrum.arrays import Array, Values
from calibrum.errors import InputError, suggest

_FUNCTIONS = {"abs": np.abs, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.USub)


def names_in(constraint: str, parameters: Collection[str]) -> set[str]:
    """The parameters that a constraint uses. Any other name is an error."""
    names = {name for code in _compile(constraint) for name in code.co_names}
    if unknown := sorted(names - set(_FUNCTIONS) - set(parameters)):
        raise InputError(
            f"constraint '{constraint}': '{unknown[0]}' is not a scalar parameter; "
            f"{suggest(unknown[0], parameters)}"
        )
    return names & set(parameters)


def holds(constraint: str, values: Values) -> Array:
    """Where a constraint is true, for parameter arrays of shape (n,)."""
    scope = {"__builtins__": {}, **_FUNCTIONS, **values}
    with np.errstate(all="ignore"):
        return np.logical_and.reduce([eval(code, scope) for code in _compile(constraint)])


@cache
def _compile(constraint: str) -> list[CodeType]:
    """One comparison for each link of a chain such as `a < b < c`, which numpy cannot chain."""
    refusal = InputError(
        f"constraint '{constraint}': expected an inequality such as 'v2 > v1', made of "
        f"parameters, numbers, + - * / ** and {', '.join(_FUNCTIONS)}"
    )
    try:
        chain = ast.parse(constraint.strip(), mode="eval").body
    except SyntaxError:
        raise refusal from None
    if not isinstance(chain, ast.Compare):
        raise refusal
    sides = [chain.left, *chain.comparators]
    for node in (node for side in sides for node in ast.walk(side)):
        match node:
            case ast.Constant(value=int() | float() as number):
                node.value = float(number)
            case ast.Call(func=ast.Name(id=name), args=[_], keywords=[]) if name in _FUNCTIONS:
                pass
            case _ if not isinstance(node, (*_ARITHMETIC, ast.Name, ast.Load)):
                raise refusal
    if not all(isinstance(sign, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for sign in chain.ops):
        raise refusal
    links = [
        ast.Expression(ast.Compare(left, [sign], [right]))
        for sign, (left, right) in zip(chain.ops, pairwise(sides), strict=True)
    ]
    return [compile(ast.fix_missing_locations(link), "constraint", "eval") for link in links]
