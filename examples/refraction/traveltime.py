"""First arrivals from a surface shot over flat layers.

    python3 traveltime.py layers.txt

Each input line holds the depth of a layer's top (m) and its velocity (m/s). The output,
arrivals.csv, has the offset (m) and the time (s) at each receiver.
"""

import sys
from math import sqrt

OFFSETS = range(250, 12001, 250)


def first_arrivals(tops, velocities):
    """The earliest of the direct wave and the head waves, at each offset."""
    waves = []
    for layer, velocity in enumerate(velocities):
        above = [(tops[i + 1] - tops[i], velocities[i]) for i in range(layer)]
        # Only a layer that is faster than all those above it carries a head wave.
        if all(slower < velocity for _, slower in above):
            delay = sum(2 * height * sqrt(slower**-2 - velocity**-2) for height, slower in above)
            waves.append((delay, velocity))
    return [min(delay + x / velocity for delay, velocity in waves) for x in OFFSETS]


def main(input_file):
    # pathlib would double the start-up time.
    with open(input_file) as lines:  # noqa: PTH123
        numbers = [float(word) for word in lines.read().split()]
    times = first_arrivals(numbers[0::2], numbers[1::2])
    with open("arrivals.csv", "w") as output:  # noqa: PTH123
        output.write("offset,time\n")
        output.writelines(f"{x},{time}\n" for x, time in zip(OFFSETS, times, strict=True))


if __name__ == "__main__":
    main(sys.argv[1])
