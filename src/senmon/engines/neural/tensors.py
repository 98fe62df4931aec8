"""Reading a checkpoint's weights without PyTorch.

Each format is reduced to views of byte ranges, which are checked when the file is opened and read on demand. The
safetensors library is not used, since its NumPy reader lacks bfloat16.
"""

import io
import json
import math
import pickle
import pickletools
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.layout import damaged, find_weights, shards_of

# NumPy has no bfloat16, so its bits are read as integers.
_BFLOAT16 = np.dtype("<u2")
_SAFETENSORS_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": _BFLOAT16.str, "I64": "<i8"}
_STORAGE_TYPES = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "BFloat16Storage": _BFLOAT16.str,
    "LongStorage": "<i8",
}
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_MAX_HEADER_BYTES = 8 << 20  # real headers take about 50 kB


class _Storage(NamedTuple):
    key: str
    dtype: np.dtype[Any]
    length: int  # in elements, as are a view's offset and strides

    @property
    def nbytes(self) -> int:
        return self.length * self.dtype.itemsize


class _View(NamedTuple):
    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Tensor(NamedTuple):
    path: Path
    view: _View
    read_storage: Callable[[], bytes]


def read_tensors(folder: Path) -> Mapping[str, Floats]:
    """A checkpoint's tensors by name. Each look-up reads one from disk into a new float32 array."""
    tensors: dict[str, _Tensor] = {}
    for name in shards_of(find_weights(folder)):
        path = folder / name
        with _blaming(path):
            with path.open("rb") as stream:
                head = stream.read(_MAX_HEADER_BYTES)
            if head.startswith(b"version https://git-lfs"):
                raise ValueError("it is a Git LFS pointer, not the weights")
            if path.suffix == ".safetensors":
                tensors |= _open_safetensors(path, head)
            else:
                tensors |= _open_zip(path) if head.startswith(b"PK") else _open_legacy(path, head)
    return _LazyTensors(tensors)


class _LazyTensors(Mapping[str, Floats]):
    def __init__(self, tensors: dict[str, _Tensor]) -> None:
        self._tensors = tensors

    def __getitem__(self, name: str) -> Floats:
        path, (storage, offset, shape, strides), read_storage = self._tensors[name]
        with _blaming(path):
            width = storage.dtype.itemsize
            stored = np.ndarray(shape, storage.dtype, read_storage(), offset * width, [s * width for s in strides])
            if storage.dtype == _BFLOAT16:
                bits = stored.astype(np.uint32, order="C")
                bits <<= 16
                values = bits.view(np.float32)
            else:
                values = stored.astype(np.float32, order="C")
            if np.isnan(values).any():
                raise ValueError(f"{name} holds values that are not numbers")
        return values

    def __contains__(self, name: object) -> bool:
        return name in self._tensors

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # damage can surface as nearly any exception, as pickle's documentation warns
        raise damaged(path, error) from error


def _view(storage: _Storage, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> _View:
    whole_numbers = all(type(number) is int and number >= 0 for number in (storage.length, offset, *shape, *strides))
    last = (
        offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True)) if whole_numbers else 0
    )
    if not whole_numbers or math.prod(shape) > storage.length or (last >= storage.length and 0 not in shape):
        raise ValueError("a tensor reaches outside its data")
    return _View(storage, offset, shape, strides)


def _byte_range(path: Path, start: int, storage: _Storage) -> Callable[[], bytes]:
    if start + storage.nbytes > path.stat().st_size:
        raise ValueError("it is cut short")

    def read() -> bytes:
        with path.open("rb") as stream:
            stream.seek(start)
            return stream.read(storage.nbytes)

    return read


def _open_safetensors(path: Path, head: bytes) -> dict[str, _Tensor]:
    """The layout is a header's length, the header in JSON, then the tensors in row-major order."""
    data_start = 8 + int.from_bytes(head[:8], "little")
    if data_start > len(head):
        raise ValueError("it has no safetensors header")
    header = json.loads(head[8:data_start])
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        if entry["dtype"] not in _SAFETENSORS_TYPES:
            raise ValueError(f"{name} has the type {entry['dtype']}; use a checkpoint that is not quantised")
        shape, (start, end) = tuple(map(int, entry["shape"])), entry["data_offsets"]
        storage = _Storage(name, np.dtype(_SAFETENSORS_TYPES[entry["dtype"]]), math.prod(shape))
        if start < 0 or end - start != storage.nbytes:
            raise ValueError(f"the data of {name} does not fit its shape")
        view = _view(storage, 0, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))
        tensors[name] = _Tensor(path, view, _byte_range(path, data_start + start, storage))
    return tensors


def _open_zip(path: Path) -> dict[str, _Tensor]:
    """PyTorch's format since 1.6: one pickle, and an archive member for each storage."""
    with zipfile.ZipFile(path) as archive:
        root = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{root}/data.pkl") as stream:
            views = _state_dict(io.BytesIO(stream.read(_MAX_HEADER_BYTES)))
        members = {name: archive.getinfo(f"{root}/data/{view.storage.key}") for name, view in views.items()}
    for name, member in members.items():
        if not member.file_size == views[name].storage.nbytes <= path.stat().st_size:
            raise ValueError(f"the data of {name} does not have its stated size")
    return {name: _Tensor(path, view, partial(_read_member, path, members[name])) for name, view in views.items()}


def _read_member(path: Path, member: zipfile.ZipInfo) -> bytes:
    with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
        return stream.read(member.file_size)


def _open_legacy(path: Path, head: bytes) -> dict[str, _Tensor]:
    """PyTorch's older format: five pickles, then each storage as a count of elements and their bytes."""
    stream = io.BytesIO(head)
    if not head.startswith(pickle.PROTO) or _unpickle(stream) != _LEGACY_MAGIC:
        raise ValueError("it is not a PyTorch checkpoint")
    _version, _system = _unpickle(stream), _unpickle(stream)
    views = _state_dict(stream)
    storages = {view.storage.key: view.storage for view in views.values()}
    keys, position = _unpickle(stream), stream.tell()
    readers = {}
    for key in keys:
        readers[key] = _byte_range(path, position + 8, storages[key])
        position += 8 + storages[key].nbytes
    return {name: _Tensor(path, view, readers[view.storage.key]) for name, view in views.items()}


def _state_dict(stream: io.BytesIO) -> dict[str, _View]:
    views = _unpickle(stream)
    if not isinstance(views, dict) or not all(isinstance(view, _View) for view in views.values()):
        raise ValueError("it holds something other than named tensors")
    return views


def _unpickle(stream: io.BytesIO) -> Any:
    # The unpickler allocates whatever lengths and memo slots a pickle claims, so check them against the data first.
    start = stream.tell()
    for opcode, argument, _ in pickletools.genops(stream):
        if opcode.name in {"PUT", "LONG_BINPUT", "FRAME"} and int(argument or 0) > _MAX_HEADER_BYTES:
            raise ValueError("its list of tensors is garbled")
    stream.seek(start)
    return _TensorUnpickler(stream).load()


class _TensorUnpickler(pickle.Unpickler):
    """Imports nothing that a file names, so a checkpoint cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, strides, *autograd: _view(storage, offset, shape, strides)
        if module == "torch" and name in _STORAGE_TYPES:
            return name
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which is not part of plain weights")

    def persistent_load(self, identity: Any) -> _Storage:
        _, storage_type, key, _device, length, *_ = identity
        return _Storage(key, np.dtype(_STORAGE_TYPES[storage_type]), length)
