"""Parameter values and outputs as bytes: a line of JSON for the layout, then float64 numbers."""

import json
import math
import struct
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from calibrum.arrays import Outputs, Series, Values
from calibrum.errors import RunFailed

_FLOAT = np.dtype("<f8")


@lru_cache(256)
def _line(layout: tuple[Any, ...]) -> bytes:
    return json.dumps(layout, separators=(",", ":")).encode() + b"\n"


_layout = lru_cache(256)(json.loads)


@lru_cache(256)
def _scalars(names: tuple[str, ...]) -> tuple[bytes, struct.Struct]:
    return _line(tuple((name, (), None) for name in names)), struct.Struct(f"<{len(names)}d")


def pack_values(values: Values, ordered: bool = False) -> bytes:
    """A run's key: equal exactly when the names, shapes and bits of the values are."""
    names = tuple(values if ordered else sorted(values))
    numbers = [values[name] for name in names]
    if all(isinstance(number, float) for number in numbers):
        line, form = _scalars(names)
        return line + form.pack(*numbers)
    return pack_outputs({name: Series(values[name]) for name in names})


def unpack_values(packed: bytes) -> dict[str, Any]:
    """Floats, and arrays for vector parameters."""
    line, _, numbers = packed.partition(b"\n")
    layout = _layout(line)
    if not any(shape for _, shape, _ in layout):
        floats = struct.unpack(f"<{len(layout)}d", numbers)
        return {entry[0]: number for entry, number in zip(layout, floats, strict=True)}
    return {
        name: series.values if series.values.ndim else float(series.values)
        for name, series in unpack_outputs(packed).items()
    }


def pack_outputs(outputs: Outputs) -> bytes:
    layout, parts = [], []
    for name, series in outputs.items():
        along = series.along
        layout.append((name, series.values.shape, None if along is None else along.shape))
        parts.append(series.values.astype(_FLOAT, copy=False).tobytes())
        if along is not None:
            parts.append(along.astype(_FLOAT, copy=False).tobytes())
    return b"".join([_line(tuple(layout)), *parts])


def unpack_outputs(packed: bytes) -> Outputs:
    start = packed.index(b"\n") + 1
    numbers = np.frombuffer(packed, _FLOAT, offset=start).copy()
    outputs, position = {}, 0
    for name, *shapes in _layout(packed[: start - 1]):
        arrays = []
        for shape in shapes:
            if shape is not None:
                end = position + math.prod(shape)
                arrays.append(numbers[position:end].reshape(shape))
                position = end
        outputs[name] = Series(*arrays)
    return outputs


def as_outputs(returned: Any) -> Outputs:
    """What a model returned, as series of real numbers, or `RunFailed`."""
    if not isinstance(returned, Mapping) or not returned:
        raise RunFailed(f"the model returned {returned!r:.60}; expected {{output name: array}}")
    return {str(name): _as_series(name, output) for name, output in returned.items()}


def _as_series(name: str, output: Any) -> Series:
    if not isinstance(output, Series):
        try:
            array = np.asanyarray(output)
            if array.dtype.kind not in "fiub":
                raise ValueError(f"found {output!r:.60}")
        except ValueError as error:
            raise RunFailed(f"output '{name}' is no array of real numbers: {error}") from None
        masked = type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray)
        output = Series(np.ma.filled(array.astype(float), np.nan) if masked else array)
    if not output.values.size:
        raise RunFailed(f"output '{name}' is empty")
    if output.along is not None and output.along.shape[:1] != output.values.shape[-1:]:
        raise RunFailed(
            f"output '{name}' has shape {output.values.shape}, but its coordinates have shape "
            f"{output.along.shape}; they must label its last axis"
        )
    return output


def require_finite(outputs: Outputs) -> Outputs:
    for name, series in outputs.items():
        for array in (series.values, series.along):
            if array is None:
                continue
            if not (np.isfinite(array).all() if array.ndim else math.isfinite(array)):
                count = np.count_nonzero(~np.isfinite(array))
                raise RunFailed(f"output '{name}' is not finite ({count} of {array.size} values)")
    return outputs
