"""CPU time per run of PEST's files, against pyemu: python benchmarks/pest_files.py"""

import tempfile
import time
from pathlib import Path

import numpy as np
from pyemu import pst_utils

from calibrum import create
from calibrum_adapters.protocols.pest_templates import PestTemplate


def best(call):
    """The least CPU time of three calls, and what they return."""
    times = []
    for _ in range(3):
        start = time.process_time()
        found = call()
        times.append(time.process_time() - start)
    return min(times), found


def lines(cells):
    return [" ".join(cells[start : start + 10]) for start in range(0, len(cells), 10)]


def reading(folder, values):
    ins, out = folder / "a.ins", folder / "a.out"
    names = [f"o{number}" for number in range(len(values))]
    ins.write_text("\nl1 ".join(["pif @", *lines([f"!{name}!" for name in names])]) + "\n")
    out.write_text("\n".join(lines([f"{value:14.6e}" for value in values])) + "\n")
    reader = create("reader", "pest", file=out.name, instructions=ins)
    ours, series = best(lambda: reader.read(folder))
    # A parsed file serves once only, so each call gets its own, made off the clock.
    parsed = [pst_utils.InstructionFile(str(ins)) for _ in range(3)]
    theirs, table = best(lambda: parsed.pop().read_output_file(str(out)))
    assert np.array_equal(series.values, table.obsval[names])
    return ours, theirs


def filling(folder, values):
    tpl, written = folder / "a.tpl", folder / "a.in"
    given = {f"p{number}": value for number, value in enumerate(values.tolist())}
    tpl.write_text("\n".join(["ptf ~", *lines([f"~{name:13}~" for name in given])]) + "\n")
    template = PestTemplate(tpl)
    ours, _ = best(lambda: written.write_text(template.render(given)))
    assert np.allclose(np.loadtxt(written).ravel(), values, rtol=1e-8, atol=0)
    theirs, _ = best(lambda: pst_utils.write_to_template(given, str(tpl), str(written)))
    return ours, theirs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for work, sizes in {reading: (100, 10_000, 100_000), filling: (10, 1000, 10_000)}.items():
            for size in sizes:
                ours, theirs = work(Path(folder), np.random.default_rng(0).normal(size=size))
                print(
                    f"{work.__name__} {size:7,}: {1e3 * ours:8.2f} ms, "
                    f"pyemu {1e3 * theirs:8.2f} ms, {theirs / ours:.1f}x"
                )
