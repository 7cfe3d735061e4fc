"""Write `aquifer.disu`: rings of cells around the well, with nodes at the two piezometers."""

import textwrap
from pathlib import Path

import numpy as np

RATIO = 3 ** (1 / 6)  # six rings from 30 m to 90 m
nodes = 30 * RATIO ** np.arange(-28, 37)
edges = np.append(nodes, nodes[-1] * RATIO) / np.sqrt(RATIO)
gaps = np.diff(nodes)
# This width of a face makes the flow between two nodes exact for steady radial flow.
widths = 2 * np.pi * gaps / np.log(RATIO)

cells, lengths, faces = [], [], []
for ring in range(len(nodes)):
    others = [other for other in (ring - 1, ring + 1) if 0 <= other < len(nodes)]
    cells.append([ring + 1, *(other + 1 for other in others)])
    lengths.append([0, *(gaps[min(ring, other)] / 2 for other in others)])
    faces.append([0, *(widths[min(ring, other)] for other in others)])


def array(name, rows):
    numbers = " ".join(f"{number:.8g}" for number in np.hstack(rows))
    return f"  {name}\n    INTERNAL\n" + textwrap.fill(numbers, 100)


Path("aquifer.disu").write_text(f"""# Written by rings.py
BEGIN DIMENSIONS
  NODES {len(nodes)}
  NJA {sum(map(len, cells))}
END DIMENSIONS
BEGIN GRIDDATA
  TOP
    CONSTANT -18
  BOT
    CONSTANT -25
{array("AREA", np.pi * np.diff(edges**2))}
END GRIDDATA
BEGIN CONNECTIONDATA
{array("IAC", [len(row) for row in cells])}
{array("JA", cells)}
  IHC
    CONSTANT 1
{array("CL12", lengths)}
{array("HWVA", faces)}
END CONNECTIONDATA
""")
