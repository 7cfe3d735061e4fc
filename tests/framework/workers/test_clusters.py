"""A real Slurm, and two hosts.

Each lives in namespaces of its own, from which it can neither see nor change this machine's
processes, network, host name, mounts or control groups.
"""

import contextlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from bench import ANSWER, MPICH, answers, wait_until
from calibrum.campaign.status import read_status

SLURM_CONF = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=a NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 CPUs=4 RealMemory=1000
NodeName=b NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 CPUs=2 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


UNSHARE = [
    "unshare",
    "--pid",
    "--kill-child",
    "--mount-proc",
    "--net",
    "--uts",
    "--ipc",
    "--cgroup",
]
# With 127.0.0.1 alone, the resolver takes the host for one without IPv4.
LOOPBACK = "ip link set lo up; ip addr add 127.0.0.2/8 dev lo"
# The shell is the namespace's first process: it reaps orphans, and all end when its input does.
PRIVATE = f"""
for place in /sys/fs/cgroup /run /dev/shm; do mount -t tmpfs none $place; done
hostname localhost; {LOOPBACK}
eval "$1" > /dev/null
echo ready; read end
"""


@contextlib.contextmanager
def private_machine(set_up):
    """What to put before a command, for it to run on a new machine that a script has set up."""
    if not shutil.which("ip") or subprocess.run([*UNSHARE, "true"], check=False).returncode:
        pytest.skip("needs iproute2, and the right to make namespaces")
    command = [*UNSHARE, "sh", "-ec", PRIVATE, "sh", set_up]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as holder:
        assert holder.stdout.readline() == "ready\n"
        (first,) = psutil.Process(holder.pid).children()
        yield ["nsenter", "--all", f"--target={first.pid}"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not all(map(shutil.which, ["slurmctld", "slurmd", "sbatch"])):
        pytest.skip("needs Slurm")
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # Version 2 asks for systemd.
    conf = f"SLURM_CONF={folder}/slurm.conf"
    daemons = f"""cd {folder}; export {conf}; slurmctld -D 2> controller.log &
        for node in a b; do slurmd -D -N $node 2> $node.log & done"""
    with private_machine(daemons) as enter:
        ask = [*enter, "env", conf, "sinfo", "-Nho", "%t"]
        wait_until(lambda: subprocess.run(ask, capture_output=True).stdout == b"idle\nidle\n")
        yield enter, conf


@pytest.fixture
def slurm(cluster, bench):
    """What to put before a command, for it to see a two-node cluster."""
    enter, conf = cluster
    return [*enter, "env", f"--chdir={bench.folder}", conf]


@pytest.mark.needs("slurm")
def test_the_documented_batch_script_requeues_itself_and_resumes(bench, slurm):
    page = (Path(__file__).parents[3] / "docs/clusters.md").read_text()
    script = re.search(r"```bash\n(#!/bin/bash.*?)```", page, re.DOTALL)[1]
    bench.write("job.sh", script.replace("11:55:00", "$((12 + 500 * ${SLURM_RESTART_COUNT:-0}))"))
    bench.solver(
        f'[ "$SLURM_RESTART_COUNT" -o $(wc -l < "$home/calls") -le 3 ] || sleep 500; {ANSWER}'
    )
    bench.write_study()
    job = bench.execute(*slurm, "sbatch", "--parsable", "--ntasks=2", "job.sh").stdout.strip()

    def state():
        return bench.execute(*slurm, "scontrol", "show", "job", job).stdout

    wait_until(lambda: re.search(r"(?s)PENDING.*Restarts=1", state()))
    # Slurm holds a requeued job for two minutes, and refuses it in the second that it ended.
    bench.execute(*slurm, "scontrol", "update", f"JobId={job}", "StartTime=now+2")
    wait_until(lambda: "JobState=COMPLETED" in state())
    summary = json.loads((bench.out / "summary.json").read_text())
    assert (summary["verdict"], summary["runs"]["total"]) == ("exact", 8)
    assert read_status(bench.out)["call"]["number"] == 2


@pytest.mark.needs("slurm")
def test_srun_starts_the_campaign_and_puts_each_rank_of_a_solver_in_its_slot(bench, slurm):
    bench.write_parallel_solver()
    command = [sys.executable, "solver.py"]
    bench.write_study(runs=2, command=command, files=[], ranks=3, launcher="srun --mpi=pmi2")
    bench.finish(launcher=[*slurm, "salloc", "-n", 6, "srun", "--mpi=pmi2"])
    records = list(bench.recorded().values())
    assert answers(records) == pytest.approx([3 * record.values["x"] for record in records])
    assert sorted((r.folder / "solver.log").read_text()[-6:] for r in records) == [
        "a a a\n",
        "b b a\n",
    ]


@pytest.mark.needs("slurm")
def test_one_job_per_run_and_a_cancelled_job_is_repeated(bench, slurm):
    cancel = 'mkdir "$home/once" && scancel $SLURM_JOB_ID && sleep 500'
    bench.solver(f"{cancel}\necho $SLURM_JOB_ID $SLURM_CPUS_PER_TASK > out.txt")
    bench.write_study(runs=3, threads=2, extra='[campaign]\nexecutor = "slurm"')
    assert bench.finish(launcher=slurm)["runs"]["failed"] == 0
    jobs, threads = zip(*answers(bench.recorded().values()), strict=True)
    assert (len(set(jobs)), set(threads), bench.calls) == (3, {2}, 4)
    assert not (bench.out / "executor").exists()


@pytest.mark.needs("slurm")
def test_a_stop_cancels_the_jobs_and_a_refusal_is_passed_on(bench, slurm):
    bench.solver("sleep 500")
    bench.write_study(extra='[campaign]\nexecutor = { kind = "slurm", workers = 1 }')
    process = bench.start(launcher=slurm)
    wait_until(lambda: bench.calls)
    psutil.Process(process.pid).children()[0].terminate()
    wait_until(lambda: not bench.execute(*slurm, "squeue", "-h").stdout)
    process.wait(60)
    bench.write_study(extra='[campaign]\nexecutor = { kind = "slurm", partition = "mian" }')
    assert "invalid partition" in bench.start(launcher=slurm).communicate(timeout=120)[1]


@pytest.mark.needs("namespaces")
def test_parallel_runs_are_placed_across_two_hosts(bench, monkeypatch):
    names = ["198.51.100.1", "198.51.100.2"]
    wiring = f"""
        ip netns add {names[0]}; ip netns add {names[1]}
        ip -n {names[0]} link add wire type veth peer wire netns {names[1]}
        for host in {" ".join(names)}; do
            ip netns exec $host sh -ec "{LOOPBACK}; ip addr add $host/30 dev wire"
            ip -n $host link set wire up
        done"""
    remote_shell = bench.write(
        "rsh",
        "#!/bin/sh\nhost=$1; shift\n"
        'exec ip netns exec $host unshare --uts sh -c "hostname $host; $*"',
    )
    monkeypatch.setenv("HYDRA_LAUNCHER", "rsh")
    monkeypatch.setenv("HYDRA_LAUNCHER_EXEC", str(remote_shell))
    monkeypatch.setenv("UCX_TLS", "self,tcp")
    for name in ("HYDRA_IFACE", "FI_TCP_IFACE", "UCX_NET_DEVICES"):
        monkeypatch.setenv(name, "wire")
    bench.write_parallel_solver()
    bench.write_study(runs=2, command=[sys.executable, "solver.py"], files=[], ranks=2)
    with private_machine(wiring) as enter:
        hosts = f"{names[0]}:1,{names[1]}:3"
        bench.finish(launcher=[*enter, remote_shell, names[0], *MPICH, 4, "-host", hosts])
    records = list(bench.recorded().values())
    assert answers(records) == [2 * record.values["x"] for record in records]
    placed = sorted(sorted((r.folder / "solver.log").read_text().split()) for r in records)
    assert placed == [names, [names[1]] * 2]
