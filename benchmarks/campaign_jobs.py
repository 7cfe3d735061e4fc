"""One job, as a bare loop and as each peer does it: python campaign_jobs.py TOOL RUNS

In the current folder, each run gets a folder, a copy of `solver`, an input and a log. Two workers
share the runs. Only the standard library and the named tool are imported.
"""

import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOLVER = 'read x < in.txt\necho "$x" > out.txt\n'
WORKERS = 2
DAKOTA = """
environment tabular_data output_precision 17
method sampling sample_type random samples {runs} seed 1 output silent
variables uniform_uncertain 1 lower_bounds 0 upper_bounds 1 descriptors 'x'
interface fork analysis_drivers 'sh solver' parameters_file 'params' results_file 'out.txt'
  work_directory named 'run' directory_tag directory_save copy_files {files} file_save
  asynchronous evaluation_concurrency {workers}
responses response_functions 1 no_gradients no_hessians
"""


def solve(x, folder):
    (folder / "in.txt").write_text(f"{x!r}\n")
    with (folder / "solver.log").open("wb") as log:
        subprocess.run(["sh", "solver"], cwd=folder, stdout=log, stderr=log, check=True)
    return float((folder / "out.txt").read_text())


def bare(runs):
    def one(index):
        (folder := Path(f"run{index}")).mkdir()
        shutil.copyfile("solver", folder / "solver")
        return (x := random.random()), solve(x, folder)

    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(one, range(runs)))


def simulate(given, state, specs):
    import numpy as np

    found = np.zeros(1, specs["out"])
    found["y"] = solve(float(given["x"][0]), Path())
    return found, state


def libensemble(runs, comms="local"):
    import numpy as np
    from libensemble.alloc_funcs.give_pregenerated_work import give_pregenerated_sim_work
    from libensemble.libE import libE

    points = np.zeros(runs, [("x", float), ("sim_id", int), ("sim_started", bool)])
    points["x"], points["sim_id"] = np.random.default_rng(1).random(runs), range(runs)
    specs = {"comms": comms, "disable_log_files": True}
    specs |= {"sim_dirs_make": True, "sim_dir_copy_files": [str(Path("solver").absolute())]}
    history, _, _ = libE(
        {"sim_f": simulate, "in": ["x"], "out": [("y", float)]},
        {},
        {"sim_max": runs},
        alloc_specs={"alloc_f": give_pregenerated_sim_work},
        libE_specs=specs | ({"nworkers": WORKERS} if comms == "local" else {}),
        H0=points,
    )
    if not len(history):  # A worker rank.
        sys.exit()
    return list(zip(history["x"], history["y"], strict=True))


class Decoder:
    target_filename = "out.txt"

    def parse_sim_output(self, run_info):
        return {"y": float(Path(run_info["run_dir"], "out.txt").read_text())}


def easyvvuq(runs):
    import chaospy
    import easyvvuq as uq
    from easyvvuq import actions

    Path("in.tpl").write_text("$x\n")
    encoder = uq.encoders.MultiEncoder(
        uq.encoders.GenericEncoder("in.tpl", "$", "in.txt"),
        uq.encoders.CopyEncoder("solver", "solver"),
    )
    steps = actions.Actions(
        actions.CreateRunDirectory(str(Path.cwd()), flatten=True),
        actions.Encode(encoder),
        actions.ExecuteLocal("sh solver"),  # Version 1.3 fails if it is given a log.
        actions.Decode(Decoder()),
    )
    campaign = uq.Campaign("job", {"x": {"type": "float", "default": 0.5}}, steps)
    campaign.set_sampler(uq.sampling.RandomSampler({"x": chaospy.Uniform(0, 1)}))
    with ThreadPoolExecutor(WORKERS) as pool:
        campaign.execute(nsamples=runs, pool=pool).collate()
    table = campaign.get_collation_result()
    return list(zip(table["x"][0], table["y"][0], strict=True))


def dakota(runs, template=False):
    """Without a template, the solver must read Dakota's own parameters file."""
    Path("in.tpl").write_text("{x}\n")
    direct = '{ read count; read x name; } < params\necho "$x" > out.txt\n'
    filled = f"dprepro --output-format=%.17g params in.tpl in.txt\n{SOLVER}"
    Path("solver").write_text(filled if template else direct)
    files = "'solver'" + " 'in.tpl'" * template
    Path("job.in").write_text(DAKOTA.format(runs=runs, files=files, workers=WORKERS))
    subprocess.run(["dakota", "job.in"], stdout=subprocess.DEVNULL, check=True)
    rows = Path("dakota_tabular.dat").read_text().splitlines()[1:]
    return [tuple(map(float, row.split()[-2:])) for row in rows]


TOOLS = {
    "bare": bare,
    "libensemble": libensemble,
    "libensemble-mpi": lambda runs: libensemble(runs, "mpi"),
    "easyvvuq": easyvvuq,
    "dakota": dakota,
    "dakota-dprepro": lambda runs: dakota(runs, template=True),
}

if __name__ == "__main__":
    pairs = TOOLS[sys.argv[1]](runs := int(sys.argv[2]))
    assert len(pairs) == runs and all(abs(x - y) < 1e-9 for x, y in pairs)
