"""Cost and accuracy of the conductivity study, at its 32,000 sensors and at ten times as many.

    python benchmarks/reduction.py [--in-process] [--no-reducer]

Time and memory are Calibrum's own, without the solver's. `--in-process` replaces the scikit-fem
program with the reference's solver, which is quicker and leaves out the reading of files.
"""

import argparse
import resource
import shutil
import tempfile
import time
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import calibrum

EXAMPLE = Path(__file__).parents[1] / "examples" / "conductivity"
reference = calibrum.import_file(EXAMPLE / "reference.py")
TRUTH = [0.6, 1.9, 1.1, 2.8, 0.4, 0.8, 1.4, 0.7, 3.5]


def measure(sensors, options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(EXAMPLE, name, dirs_exist_ok=True))
        measured = reference.solve(TRUTH, sensors)
        measured += 0.01 * np.random.default_rng(1).standard_normal(len(measured))
        np.savetxt(folder / "sensors.txt", measured.round(4), "%.4f", header="u", comments="")
        solver = folder / "solver.py"
        solver.write_text(solver.read_text().replace("(200, 160)", str(sensors)))
        tables = tomllib.loads((folder / "study.toml").read_text())
        model, table = tables["model"], tables["observations"]["u"]
        model |= {"files": [solver], "templates": {"input.txt": folder / "input.tpl"}}
        table["file"] = folder / "sensors.txt"
        if options.in_process:
            tables["model"] = lambda **k: {"u": reference.solve(list(k.values()), sensors)}
        if options.no_reducer:
            del table["reducer"]
        start = time.process_time()
        result = calibrum.Study(**tables).run(folder / "out", progress=False, report=False)
        seconds, summary = time.process_time() - start, result.summary()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    found, exact = summary["posterior"], reference.posterior(measured.round(4), sensors)
    shift = max(abs(found[n]["mean"] - exact[n]["mean"]) / exact[n]["sd"] for n in exact)
    width = max(abs(found[n]["sd"] / exact[n]["sd"] - 1) for n in exact)
    return (
        f"| {len(measured):,} | {summary['runs']['total']} | {summary['verdict']} | {shift:.3f} sd "
        f"| {width:.1%} | {seconds:.1f} s | {megabytes:,.0f} MB |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--in-process", action="store_true")
    parser.add_argument("--no-reducer", action="store_true")
    print("| Sensors | Runs | Verdict | Worst mean | Worst sd | CPU | Peak memory |")
    for grid in (200, 160), (640, 500):
        with ProcessPoolExecutor(1) as fresh:
            print(fresh.submit(measure, grid, parser.parse_args()).result(), flush=True)
