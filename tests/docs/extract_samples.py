"""Turns the C++ blocks of Markdown pages into one file of doctest cases. docs/testing.md has the conventions.

usage: extract_samples.py OUTPUT PAGE...
"""

import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

SAMPLE = re.compile(
    r"<!-- setup:(?P<setup>.*?)-->"
    r"|(?:<!-- sample: (?P<kind>\w+) -->\s*)?^ *```(?:cpp|c\+\+)\n(?P<code>.*?)^ *```$",
    re.DOTALL | re.MULTILINE,
)
INCLUDE = re.compile(r"^#include [<\"].*$", re.MULTILINE)
KERNEL_TEXT = re.compile(r'R"(\w*)\(.*?\)\1"', re.DOTALL)
MAIN = re.compile(r"^int main\(\)", re.MULTILINE)


@dataclass
class Sample:
    kind: str
    code: str
    includes: list[str]


def samples_of(page: Path) -> list[Sample]:
    text = page.read_text(encoding="utf-8")
    samples = []
    for match in SAMPLE.finditer(text):
        group = "setup" if match["code"] is None else "code"
        code = textwrap.dedent(match[group])
        kind = match["kind"] or "run"
        if kind not in ("run", "global", "compile", "skip"):
            sys.exit(f"{page}: unknown kind of sample '{kind}'")
        if kind == "skip":
            continue
        includes = INCLUDE.findall(KERNEL_TEXT.sub("", code))
        for include in includes:
            code = code.replace(include, "", 1)
        line = text.count("\n", 0, match.start(group)) + 1
        samples.append(Sample(kind, f'#line {line} "{page.as_posix()}"\n{code}\n', includes))
    return samples


def case_for(page: Path, samples: list[Sample], number: int) -> str:
    outside, inside, depth = "", "", 0
    for position, sample in enumerate(samples):
        if MAIN.search(sample.code):
            # Only the real main may end without a return statement.
            code = MAIN.sub("int sample_main()", sample.code).rstrip().removesuffix("}") + "return 0; }\n"
            outside += f"namespace program_{position} {{\n{code}}}\n"
            if sample.kind == "run":
                inside += f"CHECK(program_{position}::sample_main() == 0);\n"
        elif sample.kind == "global":
            outside += sample.code
        elif sample.kind == "compile":
            inside += f"if (false) {{\n{sample.code}}}\n"
        else:
            inside += "{\n" + sample.code
            depth += 1
    return f"""
namespace page_{number} {{
{outside}
static void run_samples(cleat::Context ctx, cleat::Queue queue) {{
{inside}{"}" * depth}
}}
TEST_CASE("the samples of {page.name} run") {{
  const test::ScopedVariable device("CLEAT_DEVICE", test::config().device.value_or("auto"));
  CHECK_NOTHROW(run_samples(test::context(), test::queue()));
  test::queue().finish();
}}
}}
"""


def main() -> None:
    output, *pages = map(Path, sys.argv[1:])
    samples = {page: found for page in pages if (found := samples_of(page))}
    includes = [f"#include <{name}>" for name in ("cleat/cleat.hpp", "cmath", "iostream", "vector")]
    includes += [include for found in samples.values() for sample in found for include in sample.includes]
    cases = [case_for(page, found, number) for number, (page, found) in enumerate(samples.items())]
    output.write_text("\n".join([*includes, '#include "support/support.hpp"', *cases]), encoding="utf-8")


if __name__ == "__main__":
    main()
