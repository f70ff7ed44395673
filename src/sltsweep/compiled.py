"""How kernels are compiled: without the GIL, and cached between runs."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

Array = NDArray[np.float64]


def _cache_folder() -> str:
    # numba notices an edit to a kernel's own file but not to the kernels that it calls, and
    # would run stale code after an upgrade. So each state of the sources has its own cache.
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in sources if b"\n@kernel" in text))
    root = numba.config.CACHE_DIR or user_cache_path("sltsweep")
    return str(Path(root, digest.hexdigest()[:16]))


_CACHE_FOLDER = _cache_folder()


@contextmanager
def _own_cache() -> Iterator[None]:
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        yield
    finally:
        numba.config.CACHE_DIR = before


def kernel(function: Callable[..., Any], *, flags: tuple[str, ...] = ("contract",)) -> Any:
    """Compile on first use. NaN and infinity keep their meaning, so that checks can see them."""
    with _own_cache():
        return numba.njit(
            function, cache=True, nogil=True, error_model="numpy", fastmath=set(flags)
        )


def kernel_with_sums(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return kernel(function, flags=("contract", "reassoc"))


def callback(function: Callable[..., Any], signature: str) -> Any:
    """Compile to a C function, which any kernel can call by address."""
    with _own_cache():
        return numba.cfunc(signature, cache=True, error_model="numpy", fastmath={"contract"})(
            function
        )
