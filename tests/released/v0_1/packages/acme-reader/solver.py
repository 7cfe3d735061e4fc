"""A stand-in for a real solver: a water level that falls with time."""

import math
import sys

if __name__ == "__main__":
    height, rate = map(float, sys.argv[1:])
    with open("levels.log", "w") as log:
        for time in range(8):
            print(f"time={time} level={height * math.exp(-rate * time)} m", file=log)
