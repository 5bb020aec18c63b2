"""Compiling the inner loops with Numba."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

NOTICE = "stic: compiling its loops for this processor, which takes some seconds, once."


class _Notice(event.Listener):
    """Says so as the first of the `slow` loops starts to compile, and so not when they come from the cache."""

    def __init__(self) -> None:
        self.slow: list[object] = []

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func in self.slow:
            self.slow.clear()
            logging.getLogger(__name__).warning(NOTICE)

    def on_end(self, ended: event.Event) -> None:
        pass


class _QuickCache(FunctionCache):
    """Numba's own first loads the whole compiler and SciPy, a tenth of `find`. Machine code needs only its runtime."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


_notice = _Notice()
event.register("numba:compile", _notice)


def compiled[Loop: Callable[..., Any]](slow: bool = False, **options: Any) -> Callable[[Loop], Loop]:
    """Numba's `njit`, releasing the GIL. The machine code is kept on disk if any cache folder can be written.

    A `slow` loop is the first of some that take long enough to compile for the user to be told.
    """
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def compile_loop(loop: Loop) -> Any:
        if slow:
            _notice.slow.append(loop)
        dispatcher = njit(**options)(loop)
        with suppress(RuntimeError):  # a read-only install and home folder: each run then compiles afresh
            dispatcher._cache = _QuickCache(loop)  # as `cache=True` sets Numba's own
        return dispatcher

    return compile_loop
