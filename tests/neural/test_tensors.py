import json
import os
import random
import tracemalloc

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from senmon.engines.neural.tensors import read_tensors
from senmon.errors import ModelError

FORMATS = ["safetensors", "zip", "legacy"]


def save(folder, state, kind):
    if kind == "safetensors":
        path = folder / "model.safetensors"
        save_file({name: values.contiguous().clone() for name, values in state.items()}, path)
    else:
        path = folder / "pytorch_model.bin"
        torch.save(state, path, _use_new_zipfile_serialization=kind == "zip")
    return path


def state_dict(dtype=torch.float32):
    """As a module saves it, with tensors that share a storage as tied and transposed weights do."""
    torch.manual_seed(0)
    state = torch.nn.Linear(5, 7, dtype=dtype).state_dict()
    weight = state["weight"]
    state.update(tied=weight, transposed=weight.T, part=weight[2:5, 1::2], scalar=weight[1, 1], empty=weight[:0])
    return state


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_every_format_gives_the_values_that_pytorch_saved(tmp_path, kind, dtype):
    state = state_dict(dtype)
    save(tmp_path, state, kind)
    tensors = read_tensors(tmp_path)
    assert set(tensors) == set(state)
    for name, expected in state.items():
        np.testing.assert_array_equal(tensors[name], expected.float().numpy(), strict=True)
        assert tensors[name].flags.c_contiguous and tensors[name].flags.writeable
    assert tensors.get("absent") is None


def test_safetensors_win_over_a_pickle(tmp_path):
    save(tmp_path, {"a": torch.zeros(1)}, "zip")
    save(tmp_path, {"a": torch.ones(1)}, "safetensors")
    assert read_tensors(tmp_path)["a"] == 1


def test_shards_read_as_one_checkpoint(tmp_path):
    for number, name in enumerate("ab"):
        save_file({name: torch.full((2,), float(number))}, tmp_path / f"{name}.safetensors")
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}}))
    assert {name: values.tolist() for name, values in read_tensors(tmp_path).items()} == {"a": [0, 0], "b": [1, 1]}

    index.write_text(json.dumps({"weight_map": {"a": "../a.safetensors"}}))
    with pytest.raises(ModelError, match="same folder"):
        read_tensors(tmp_path)


@pytest.mark.parametrize("kind", FORMATS)
def test_memory_holds_one_tensor_at_a_time(tmp_path, kind):
    size = save(tmp_path, {str(number): torch.ones(250_000) for number in range(40)}, kind).stat().st_size
    tracemalloc.start()
    try:
        assert sum(values.sum() for values in read_tensors(tmp_path).values()) == 10_000_000
        assert tracemalloc.get_traced_memory()[1] < size / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_cut_short_is_refused_as_it_is_opened(tmp_path, kind):
    path = save(tmp_path, state_dict(), kind)
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ModelError, match=path.name):
            read_tensors(tmp_path)


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("kind", FORMATS)
def test_garbled_bytes_raise_nothing_but_a_model_error(tmp_path, kind):
    path = save(tmp_path, state_dict(), kind)
    whole, chance, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        garbled = bytearray(whole)
        garbled[chance.randrange(len(whole))] = chance.randrange(256)
        path.write_bytes(garbled)
        try:
            dict(read_tensors(tmp_path))
        except ModelError:
            refused += 1
    assert refused > 50


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("kind", ["zip", "legacy"])
def test_a_checkpoint_cannot_run_code(tmp_path, kind):
    save(tmp_path, {"a": Call(os.mkdir, str(tmp_path / "ran"))}, kind)
    with pytest.raises(ModelError, match="mkdir"):
        read_tensors(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("view", [(1, (4,), (1,)), (-1, (2,), (1,)), (0, (3,), (-1,)), (0, (1 << 40,), (0,))])
def test_a_tensor_cannot_reach_outside_its_data(tmp_path, view):
    rebuild, (storage, *_) = torch.ones(4).__reduce_ex__(2)
    save(tmp_path, {"a": Call(rebuild, storage, *view, False, {})}, "legacy")
    with pytest.raises(ModelError, match="outside its data"):
        read_tensors(tmp_path)


def test_weights_that_are_not_numbers_are_named(tmp_path):
    save(tmp_path, {"bias": torch.tensor([1, float("nan")])}, "safetensors")
    with pytest.raises(ModelError, match="bias holds values that are not numbers"):
        read_tensors(tmp_path)["bias"]


def test_a_clone_without_git_lfs_is_recognised(tmp_path):
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\nsize 242043056\n")
    with pytest.raises(ModelError, match="Git LFS pointer"):
        read_tensors(tmp_path)
