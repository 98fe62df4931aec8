"""The hardware that training runs on, and this process's place among several."""

import ctypes
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from senmon.engines.engine import default_threads
from senmon.errors import MissingExtraError

if TYPE_CHECKING:
    from accelerate import Accelerator

_ALLOCATOR = {-1: 1 << 30, -3: 1 << 25}  # for mallopt: M_TRIM_THRESHOLD, and M_MMAP_THRESHOLD at its highest


def is_first() -> bool:
    """Whether this process is the one that writes. Launchers number them in the environment."""
    return os.environ.get("RANK", "0") == "0"


def wait_for_all() -> None:
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        accelerator().wait_for_everyone()


def check_extra() -> None:
    """It imports nothing, so it can come before any other work."""
    if not all(map(find_spec, ("torch", "transformers", "accelerate"))):
        raise MissingExtraError("Training", "train")


def accelerator() -> "Accelerator":
    """A GPU if there is one, and bfloat16 only where there are instructions for it: emulated, it is far slower."""
    check_extra()
    import torch
    from accelerate import Accelerator, DistributedDataParallelKwargs

    has_gpu, features = torch.cuda.is_available(), torch.cpu.get_capabilities()
    is_native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if has_gpu
        else features.get("avx512_bf16") or features.get("amx_bf16")
    )
    if not has_gpu:
        _keep_memory_level()
        neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        if neighbours > 1 or "OMP_NUM_THREADS" not in os.environ:  # launchers set it to 1
            torch.set_num_threads(max(default_threads() // neighbours, 1))
    return Accelerator(
        cpu=not has_gpu,
        mixed_precision=os.environ.get("ACCELERATE_MIXED_PRECISION") or ("bf16" if is_native else "no"),
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
    )


def _keep_memory_level() -> None:
    # Each batch has other shapes, and oneDNN would keep a kernel for the last 1,024: gigabytes, and no faster.
    for cache in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":
        os.environ.setdefault(cache, "64")
    # glibc hands large blocks back to the system at once, and each step would then fault its pages in again.
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            for setting, value in _ALLOCATOR.items():
                ctypes.CDLL(None).mallopt(setting, value)
