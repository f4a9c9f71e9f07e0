"""The processes that `mpirun` has started."""

import functools
import os
from typing import Any


@functools.cache
def communicator() -> Any:
    """None if this process is alone."""
    if not any(int(os.environ.get(name) or 1) > 1 for name in ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")):
        return None
    try:
        from mpi4py import MPI
    except ImportError as error:
        raise ImportError("cleat: to train on several ranks, pip install mpi4py") from error
    return MPI.COMM_WORLD


def rank_on_node() -> int:
    return int(os.environ.get("OMPI_COMM_WORLD_LOCAL_RANK") or os.environ.get("MPI_LOCALRANKID") or communicator().rank)
