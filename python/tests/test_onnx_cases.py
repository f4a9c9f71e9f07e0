"""The node cases that come with the package onnx. Without CLEAT_TEST_SLOW, every 25th runs."""

import os
import re
import warnings

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

import pycleat as xp
import pycleat.onnx

# These spell out a formula that cancels, and store the exact values, which ONNX's own evaluator does not give either.
NOT_AS_STORED = r"test_logsoftmax_small_log_probability_.*_expanded.*"
# These store the roundings of a sum in float16, which cleat takes in float32.
TWO_UNITS_OFF = r"test_attention_4d_causal_fp16.*"


def as_numpy(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def outcome(case):
    try:
        model = pycleat.onnx.load(case.model)
        for inputs, outputs in case.data_sets:
            feeds = dict(zip(model.inputs, map(as_numpy, inputs), strict=True))
            found = model.run(feeds)
            if re.fullmatch(NOT_AS_STORED, case.name):
                outputs = ReferenceEvaluator(case.model).run(None, feeds)
            for own, expected in zip(found, map(as_numpy, outputs), strict=True):
                assert (own.dtype.name, own.shape) == (expected.dtype.name, expected.shape)
                # The tolerances of onnx's own runner.
                rtol = max(case.rtol, 2**-6) if own.dtype == xp.bfloat16 else case.rtol
                rtol = 2**-9 if re.fullmatch(TWO_UNITS_OFF, case.name) else rtol
                own = np.asarray(own)
                np.testing.assert_allclose(own, expected.astype(own.dtype), rtol=rtol, atol=case.atol)
    except xp.Unsupported:
        return "refused"
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "differs" if re.fullmatch(f"{NOT_AS_STORED}|{TWO_UNITS_OFF}", case.name) else "passed"


def test_a_case_passes_or_is_refused():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = sorted(load_model_tests(kind="node"), key=lambda case: case.name)
    every = 1 if os.environ.get("CLEAT_TEST_SLOW") else 25
    outcomes = {case.name: outcome(case) for case in cases[::every]}
    assert {name: text for name, text in outcomes.items() if text not in ("passed", "differs", "refused")} == {}
    assert list(outcomes.values()).count("passed") >= (1700 if every == 1 else 60)
