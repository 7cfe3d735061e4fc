"""Head around a well that pumps a confined aquifer (Theis, 1935).

    python3 theis.py input.txt

The input has `name = value` lines. The output, heads.csv, has the time in minutes and the change
of head in metres at each distance.
"""

import math
import sys

EULER = 0.5772156649015329
MINUTES_PER_DAY = 1440


def well_function(u):
    """The exponential integral E1(u): a power series for small u, else a continued fraction."""
    if u < 2:
        total, term = -EULER - math.log(u), -1.0
        for k in range(1, 25):
            term *= -u / k
            total += term / k
        return total
    tail = 0.0
    for k in range(50, 0, -1):
        tail = k / (1 + k / (u + tail))
    return math.exp(-u) / (u + tail)


def head_change(aquifer, distance, days):
    """-Q W(u) / (4 pi T), where u = r^2 Ss / (4 K t) and T = K b."""
    u = distance**2 * aquifer["specific_storage"] / (4 * aquifer["conductivity"] * days)
    transmissivity = aquifer["conductivity"] * aquifer["thickness"]
    return -aquifer["rate"] * well_function(u) / (4 * math.pi * transmissivity)


def main(input_file):
    # pathlib would double the start-up time.
    with open(input_file) as lines:  # noqa: PTH123
        pairs = [line.partition("#")[0].split("=") for line in lines]
    settings = {pair[0].strip(): pair[1] for pair in pairs if len(pair) == 2}
    distances = [float(word) for word in settings.pop("distances").split()]
    aquifer = {name: float(value) for name, value in settings.items()}
    first, last, steps = aquifer["first_time"], aquifer["last_time"], int(aquifer["steps"])
    with open("heads.csv", "w") as output:  # noqa: PTH123
        print("time", *(f"h{distance:g}" for distance in distances), sep=",", file=output)
        for step in range(steps + 1):
            minutes = first * (last / first) ** (step / steps)
            heads = [head_change(aquifer, r, minutes / MINUTES_PER_DAY) for r in distances]
            print(minutes, *heads, sep=",", file=output)


if __name__ == "__main__":
    main(sys.argv[1])
