"""The one way in which kernels are compiled: by Numba, cached on disk, with their types kept."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use. Division follows NumPy, so it never raises."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
