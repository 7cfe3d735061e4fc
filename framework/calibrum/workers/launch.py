"""The environment and the launcher with which a solver starts."""

import os
import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from calibrum.models.model import Model

THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

# What a launcher tells its ranks about their job. A solver that inherits it tries to join that
# job, and aborts. Everything else, such as OMPI_MCA_btl or I_MPI_FABRICS, is the user's.
_JOB_VARIABLES = re.compile(
    r"""PMI_.*|PMIX_(?!MCA_|INSTALL_PREFIX).*|HYDI_.*|MPI_LOCAL(NRANKS|RANKID)|MPIR_CVAR_CH3_INTERFACE_HOSTNAME
    |OMPI_(COMM_WORLD_.*|UNIVERSE_SIZE|APP_CTX_NUM_PROCS|NUM_APP_CTX|FIRST_RANKS|ARGV|COMMAND
          |FILE_LOCATION|WORLD_.*)
    |OMPI_MCA_(ess.*|pmix|initial_wdir|shmem_RUNTIME_QUERY_hint|mpi_oversubscribe|num_procs|cpu_type
          |orte_(app_num|bound_at_launch|ess_.*|hnp_uri|jobfam_session_dir|launch|local_daemon_uri
                |num_nodes|precondition_transports|tmpdir_base|top_session_dir|node_regex
                |parent_uri|externally_bound))
    |PRTE_LAUNCHED|PRTE_MCA_(ess.*|prte_hnp_uri)|I_MPI_(INFO_.*|PIN_INFO|HYDRA_UUID)
    |SLURM_(PMIX?_.*|PMI2_.*|CPU_BIND.*|STEP_.*|STEPID|PROCID|LOCALID|GTIDS|SRUN_COMM_.*)""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"\{\{? *(ranks|threads|hosts|nodes) *\}\}?")
_LAUNCHERS = ("mpiexec", "mpirun", "srun")


def thread_count(model: Model) -> int:
    """The threads that each process of a run will use."""
    inherited = os.environ.get("OMP_NUM_THREADS", "")
    return model.threads or (int(inherited) if inherited.isdecimal() else 1) or 1


def solver_environment(model: Model) -> dict[str, str]:
    """This process's environment, less its place in an MPI job, with the model's thread count."""
    env = {name: value for name, value in os.environ.items() if not _JOB_VARIABLES.fullmatch(name)}
    counts = dict.fromkeys(THREAD_COUNTS, str(thread_count(model)))
    # Every Open MPI launcher would bind its ranks to the same first cores.
    unbound = ["OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"]
    return dict.fromkeys(unbound, "none") | (env | counts if model.threads else counts | env)


def is_launcher(program: str) -> bool:
    return Path(program).name.startswith(_LAUNCHERS)


def launcher_command(model: Model, hosts: Sequence[str] = ()) -> list[str]:
    """What precedes a parallel command. `hosts` has one name per rank, or none for this host."""
    if model.ranks == 1 and not model.launcher:
        return []
    given = model.launcher or [_default_launcher()]
    words = shlex.split(given) if isinstance(given, str) else given
    counts = Counter(hosts or ["localhost"] * model.ranks)
    facts = {
        "ranks": str(model.ranks),
        "threads": str(thread_count(model)),
        "hosts": ",".join(f"{host}:{count}" for host, count in counts.items()),
        "nodes": ",".join(counts),
    }
    if not any(_PLACEHOLDER.search(word) or word in ("-n", "-np") for word in words):
        words = [*words, "-n", "{ranks}"]
        if Path(words[0]).name == "srun":
            # Under MPI the campaign's own ranks hold the slots, asleep, and must share them.
            placed = ["--distribution=arbitrary", f"--nodelist={','.join(hosts)}"]
            shared = ["--overlap", "--cpu-bind=none", *placed]
            words += shared if hosts else ["--exact", "--cpus-per-task={threads}"]
        elif hosts:
            words += ["-host", "{hosts}"]
    return [_PLACEHOLDER.sub(lambda match: facts[match[1]], word) for word in words]


def _default_launcher() -> str:
    beside_python = shutil.which("mpiexec", path=Path(sys.executable).parent)
    return shutil.which("mpiexec") or beside_python or "mpiexec"
