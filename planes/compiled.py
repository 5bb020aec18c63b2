"""Compiling the inner loops with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled[Loop: Callable[..., Any]](**options: Any) -> Callable[[Loop], Loop]:
    """Numba's `njit`, releasing the GIL. The machine code is kept on disk if any cache folder can be written."""

    def compile_loop(loop: Loop) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(loop)
        except RuntimeError:  # a read-only install and home folder: each run then compiles afresh
            return njit(nogil=True, **options)(loop)

    return compile_loop
