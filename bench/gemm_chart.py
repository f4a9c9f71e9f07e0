"""Draws docs/gemm.svg from the output of the GEMM benchmark on an NVIDIA GPU. It needs matplotlib.

./run bench gemm '^gemm/f[0-9]+/' > gemm.txt
python3 bench/gemm_chart.py gemm.txt docs/gemm.svg
"""

import re
import sys
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

TYPES = {"f32": "float", "f64": "double", "f16": "half"}
LIBRARIES = {"cleat": "#1f6fb2", "cuBLAS": "#8a8a8a", "CLBlast": "#e0a030"}
SHAPES = {
    "256x256x256": "256³",
    "1024x1024x1024": "1024³",
    "4096x4096x4096": "4096³",
    "4097x4097x4097": "4097³",
    "8192x8192x8192": "8192³",
    "64x64x262144": "64×64×262144",
    "16384x64x4096": "16384×64×4096",
}


def read_speeds(report: str) -> dict[tuple[str, str], float]:
    """TFLOP/s by case and library."""
    speeds = {}
    case = ""
    for line in report.splitlines():
        if not line.startswith(" "):
            case = line
        elif found := re.match(r"\s+(\w+).* ([\d.]+) GFLOP/s", line):
            speeds[case, found[1]] = float(found[2]) / 1000
    return speeds


def draw(report: str) -> Figure:
    speeds = read_speeds(report)
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    figure.suptitle(report.splitlines()[0].removeprefix("Device: "))
    panels = figure.subplots(1, len(TYPES), sharey=True)
    for panel, (key, name) in zip(panels, TYPES.items(), strict=True):
        for slot, (library, colour) in enumerate(LIBRARIES.items()):
            places = [row + 0.27 * (slot - 1) for row in range(len(SHAPES))]
            lengths = [speeds.get((f"gemm/{key}/{shape}/NN", library), 0.0) for shape in SHAPES]
            panel.barh(places, lengths, height=0.27, color=colour, label=library)
        panel.set(title=name, xlabel="TFLOP/s")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(SHAPES)), SHAPES.values())
    panels[0].invert_yaxis()
    panels[-1].legend(frameon=False)
    return figure


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cleat"}):
        draw(Path(sys.argv[1]).read_text()).savefig(sys.argv[2], metadata={"Date": None, "Creator": None})
