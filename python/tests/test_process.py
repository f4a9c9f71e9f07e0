"""What shows only in a whole process: threads, signals, the choice of device, and hostile input."""

import contextlib
import os
import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pycleat as xp

# It runs for minutes, unless the process ends first.
SPIN = """
import pycleat as xp
spin = xp.ElementwiseKernel("uint* x, long turns", "for (long k = 0; k < turns; ++k) x[i] = x[i] * x[i] + 1")
x = xp.zeros(1, dtype=xp.uint32)
spin(x, 1), int(x)
"""


def run(script, **variables):
    result = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | variables, capture_output=True, timeout=120
    )
    return result.stdout.decode() + result.stderr.decode()


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
@pytest.mark.parametrize("work", ["spin(x, 10**11), int(x)", "while True: spin(x, 10**9)"])
def test_another_thread_runs_during_a_wait_and_ctrl_c_ends_it(work):
    script = f"""{SPIN}
import os, signal, threading
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {work}
except KeyboardInterrupt:
    print("interrupted", flush=True)
    os._exit(0)
"""
    assert run(script) == "interrupted\n"


def test_ctx_chooses_the_device():
    name = xp.default_device().id
    assert run("import pycleat; print(pycleat.zeros(1).device.id)", CTX=name) == name + "\n"
    assert "DeviceNotFound" in run("import pycleat; pycleat.zeros(1)", CTX="no such device")


def test_threads_share_arrays_and_compiled_functions():
    x, doubled, totals = xp.arange(100), xp.compile(lambda a: a * 2), xp.zeros(4, dtype=xp.int64)

    def work(k):
        for _ in range(100):
            totals[k] += xp.sum(doubled(x))

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert np.asarray(totals).tolist() == [990000] * 4


def cycle():
    items = []
    items.append(items)
    return items


CALLABLES = [value for name, value in vars(xp).items() if callable(value) and name[0] != "_" and name != "save"]
CALLABLES += [value for value in vars(xp.nn).values() if callable(value)]
CALLABLES += [repr, int, list, np.asarray]
CALLABLES += [getattr(xp.Array, f"__{name}__") for name in ("getitem", "setitem", "ipow", "rmod", "imatmul", "lt")]
# Empty arrays reach every check, and build almost no kernel.
ARRAYS = st.builds(
    lambda shape, dtype: xp.zeros(shape, dtype=dtype),
    st.sampled_from([(0,), (0, 3), (3, 0), (0, 0), (1, 0, 3), (2**40, 0), (1,) * 15 + (0,)]),
    st.sampled_from([xp.bool, xp.int64, xp.uint8, xp.float32, xp.float16, xp.complex64]),
)
INTEGERS = st.sampled_from([0, 1, -1, 2, 3, 17, -(2**63), 2**63 - 1, 2**64, 10**400])
ODDITIES = st.sampled_from([None, ..., True, 0.5, float("nan"), 1j, "", "same", "\0", "ij,j", xp.int8, xp.complex64])
VALUES = ARRAYS | INTEGERS | ODDITIES | st.builds(cycle) | st.builds(slice, INTEGERS, INTEGERS, INTEGERS)
VALUES |= st.lists(INTEGERS | ARRAYS, max_size=3) | st.tuples(INTEGERS, INTEGERS)
KEYWORDS = st.dictionaries(st.sampled_from(["axis", "dtype", "k", "n", "strides", "axes"]), VALUES, max_size=1)


@settings(max_examples=int(os.environ.get("CLEAT_TEST_SLOW", 0)) * 50000 + 3000)
@given(st.sampled_from(CALLABLES), ARRAYS | VALUES, st.lists(VALUES, max_size=3), KEYWORDS)
def test_no_input_crashes_or_spoils_the_process(function, first, rest, keywords):
    refusals = TypeError, ValueError, IndexError, OverflowError, MemoryError, AttributeError, RecursionError, xp.Error
    with warnings.catch_warnings(), contextlib.suppress(*refusals):
        warnings.simplefilter("ignore")
        repr(function(first, *rest, **keywords))
    xp.synchronize()
    assert int(xp.asarray([1, 2])[1]) == 2
