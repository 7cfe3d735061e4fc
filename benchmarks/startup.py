"""CPU time of the quick commands, against that of importing numpy: python benchmarks/startup.py"""

import resource
import statistics
import subprocess
import sys
from pathlib import Path

CALIBRUM = Path(sys.executable).with_name("calibrum")
COMMANDS = {
    "import numpy": [sys.executable, "-c", "import numpy"],
    **{
        f"calibrum {words}": [CALIBRUM, *words.split()]
        for words in ("--help", "plugins", "plugins gp", "plugins --json", "schema")
    },
}


def seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(9)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(COMMANDS, medians, strict=True):
        print(f"{name:25} {median:6.3f} s {median / medians[0]:5.1f}x")
