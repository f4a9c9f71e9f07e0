import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import pycleat as xp
import pycleat.onnx


def model_of(text, opset=17, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]>\n{text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
    return model


def test_shape_arithmetic_is_done_while_tracing(tmp_path, launches):
    rng = np.random.default_rng(1)
    model = model_of(
        """net (float[N, 4, 6, 6] x) => (float[N, M] y) <int64[1] rest = {-1}> {
            c = Conv <pads = [1, 1, 1, 1]> (x, w)
            shifted = Add (c, b)
            r = Relu (shifted)
            batch = Shape <end = 1> (r)
            shape = Concat <axis = 0> (batch, rest)
            y = Reshape (r, shape)
        }""",
        w=rng.normal(size=(8, 4, 3, 3)).astype(np.float32),
        b=rng.normal(size=(8, 1, 1)).astype(np.float32),
    )
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, size_threshold=100)
    onnx.load_external_data_for_model(model, str(tmp_path))
    loaded, x = pycleat.onnx.load(tmp_path / "net.onnx"), rng.normal(size=(2, 4, 6, 6)).astype(np.float32)
    expected = ReferenceEvaluator(model).run(None, {"x": x})[0]
    np.testing.assert_allclose(loaded.run({"x": x})[0], expected, atol=1e-5)
    launches()
    loaded.run({"x": x})
    assert loaded.is_compiled
    assert launches() <= 4
    for inputs, cause in (({"x": x[0]}, "has the shape"), ({"z": x}, r"inputs are \['x'\]")):
        with pytest.raises(xp.InvalidArgument, match=cause):
            loaded.run(inputs)


def test_a_shape_may_depend_on_values():
    loaded = pycleat.onnx.load(
        model_of("net (float[6] x, int64[2] shape) => (float[A, B] y) { y = Reshape (x, shape) }")
    )
    assert [loaded.run({"x": np.ones(6), "shape": shape})[0].shape for shape in ([2, 3], [6, 1])] == [(2, 3), (6, 1)]
    assert not loaded.is_compiled


def test_an_old_opset_keeps_its_meaning():
    loaded = pycleat.onnx.load(model_of("net (float[1, 2, 2] x) => (float[1, 2, 2] y) { y = Softmax (x) }", opset=11))
    np.testing.assert_allclose(loaded.run({"x": np.zeros((1, 2, 2))})[0], np.full((1, 2, 2), 0.25))


def test_all_that_is_missing_is_named_at_load():
    with pytest.raises(xp.Unsupported, match=r"missing: Det, Multinomial$"):
        pycleat.onnx.load(
            model_of("net (float[2, 2] x) => (float a, int32[2, 1] b) { a = Det (x) b = Multinomial (x) }")
        )


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n", b"\x08\x08\x3a\xff\xff"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    (tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(xp.InvalidArgument, match=r"bad\.onnx' cannot be read as ONNX"):
        pycleat.onnx.load(tmp_path / "bad.onnx")
