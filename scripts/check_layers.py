"""Checks that each folder of include/cleat includes only from itself and the layers before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "device",
    "runtime",
    "core",
    "codegen",
    "kernels",
    "graph",
    "array",
    "algorithm",
    "gemm",
    "tensor",
    "numpy",
    "tile",
    "nn",
    "linalg",
    "sparse",
    "fft",
    "mpi",
]

# Each of these costs every user's build a second or more, or brings macros that break their code.
HEAVY_HEADERS = {"regex", "iostream", "random", "windows.h"}

INCLUDE = re.compile(r'#\s*include\s*([<"])([^>"]+)[>"]')
RAW_STRING = re.compile(r'R"(\w*)\(.*?\)\1"', re.DOTALL)
LONGEST_STRING = 16000  # MSVC refuses longer literals.


def problems_in(header: Path, root: Path) -> Iterator[str]:
    parts = header.relative_to(root).parts
    if len(parts) > 1 and parts[0] not in LAYERS:
        yield "its folder is not one of the layers"
        return
    text = header.read_text(encoding="utf-8")
    if any(len(literal.group().encode()) > LONGEST_STRING for literal in RAW_STRING.finditer(text)):
        yield f"a string literal is longer than {LONGEST_STRING} bytes"

    if len(parts) > 1:
        allowed = LAYERS[: LAYERS.index(parts[0]) + 1]
    elif header.name == "cleat.hpp":
        allowed = LAYERS[: LAYERS.index("tile")]
    else:
        allowed = [*LAYERS, "cleat.hpp"]

    for line in RAW_STRING.sub("", text).splitlines():
        match = INCLUDE.match(line)
        if not match:
            continue
        name = match.group(2)
        if name in HEAVY_HEADERS:
            yield f"includes the heavy header <{name}>"
        elif name.startswith("cleat/") or match.group(1) == '"':
            target = (root.parent if name.startswith("cleat/") else header.parent) / name
            if target.resolve().relative_to(root).parts[0] not in allowed:
                yield f"includes {name}, from a later layer"


def main() -> int:
    root = Path(__file__).resolve().parent.parent / "include" / "cleat"
    headers = sorted(root.rglob("*.hpp"))
    problems = [f"{header}: {problem}" for header in headers for problem in problems_in(header, root)]
    print(*problems, f"{len(headers)} headers, {len(problems)} problems", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
