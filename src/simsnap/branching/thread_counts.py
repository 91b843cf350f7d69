"""Gives workers the caller's numbers of threads, since BLAS sums in another order with others."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

# Libraries read these when they load. Ray sets the first to 1.
_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"),
)


class ThreadCounts(NamedTuple):
    variables: dict[str, str | None]
    #: Of the BLAS and OpenMP libraries that are loaded, by the names of their files.
    libraries: dict[str, int]
    #: torch has a BLAS inside it, and sets OpenMP's count to its own.
    torch: int | None

    @classmethod
    def here(cls) -> ThreadCounts:
        torch = sys.modules.get("torch")
        return cls(
            {name: os.environ.get(name) for name in _VARIABLES},
            {name: each.num_threads for name, each in _libraries(len(sys.modules)).items()},
            torch.get_num_threads() if torch else None,
        )

    def apply(self) -> None:
        for name, value in self.variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        if self.torch and (torch := sys.modules.get("torch")):
            torch.set_num_threads(self.torch)
        for name, library in _libraries(len(sys.modules)).items():
            if self.libraries.get(name, library.num_threads) != library.num_threads:
                library.set_num_threads(self.libraries[name])


@functools.lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> dict[str, Any]:
    """The search takes milliseconds, so it is repeated only after an import."""
    return {os.path.basename(lib.filepath): lib for lib in ThreadpoolController().lib_controllers}
