"""Solve -(kappa u')' = 10 on (0, 1), with u = 0 at both ends.

    python3 diffusion.py kappa.txt

The input has the conductivity of each of n equal cells, one to a line. The outputs are u.csv, with
u at the n + 1 cell faces, and outflow.txt, with the flow out through x = 0.
"""

import sys
from itertools import accumulate

SOURCE = 10.0


def solve(kappa):
    """u at the faces and the outflow. The flux is SOURCE * (x - divide), so u is one integral."""
    cells = [((index + 0.5) / len(kappa), 1 / value) for index, value in enumerate(kappa)]
    divide = sum(x * resistance for x, resistance in cells) / sum(r for _, r in cells)
    rises = (SOURCE * (divide - x) * resistance / len(cells) for x, resistance in cells)
    return list(accumulate(rises, initial=0.0)), SOURCE * divide


def main(input_file):
    # pathlib would double the start-up time.
    with open(input_file) as lines:  # noqa: PTH123
        kappa = [float(word) for word in lines.read().split()]
    u, outflow = solve(kappa)
    with open("u.csv", "w") as output:  # noqa: PTH123
        output.write("x,u\n")
        output.writelines(f"{face / len(kappa)},{value}\n" for face, value in enumerate(u))
    with open("outflow.txt", "w") as output:  # noqa: PTH123
        print(outflow, file=output)


if __name__ == "__main__":
    main(sys.argv[1])
