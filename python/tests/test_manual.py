import re
from pathlib import Path

import pytest


def test_the_samples_of_the_manual_run():
    names = {}
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    for sample in re.findall(r"^```python\n(.*?)^```$", page, re.DOTALL | re.MULTILINE):
        exec(sample, names)
    assert float(names["loss"]) < 0.01
    assert float(names["x"][-1]) == pytest.approx(999500)
