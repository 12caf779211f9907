"""The weights in a torch checkpoint, read without running anything that the file names."""

import io
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from broker.errors import ModelError
from broker.inference.network import Tensors

# How a file from before torch 1.6 begins. Fink's deployed checkpoints are such files.
_OLD_FORMAT = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)


def read_state_dict(path: Path) -> Tensors:
    try:
        with path.open("rb") as file:
            if file.read(len(_OLD_FORMAT)) == _OLD_FORMAT:
                return _read_old_format(io.BytesIO(file.read()))
        state = torch.load(path, map_location="cpu", weights_only=True)
        return {name: tensor.detach().float().numpy() for name, tensor in state.items()}
    except (pickle.UnpicklingError, AttributeError) as error:
        raise ModelError(
            f"{path} is not a plain set of weights. A pickled object, such as a SWAG model, "
            "could run code and is never loaded."
        ) from error
    except (OSError, EOFError, RuntimeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged: {error}") from error


def _read_old_format(file: io.BytesIO) -> Tensors:
    """Four pickles, then each storage's length and floats. torch has no safe reader for it."""
    _version, _system, views, keys = (_ViewsOnly(file).load() for _ in range(4))
    storages = {key: file.read(4 * int.from_bytes(file.read(8), "little")) for key in keys}
    return {
        # NumPy refuses a view that reaches outside its buffer.
        name: np.ndarray(shape, "<f4", storages[key], 4 * start, [4 * each for each in strides])
        for name, (key, start, shape, strides) in views.items()
    }


class _ViewsOnly(pickle.Unpickler):
    """Knows three names, and for a tensor gives only where its floats lie."""

    def find_class(self, module: str, name: str) -> Any:
        known = {
            "collections.OrderedDict": OrderedDict,
            "torch.FloatStorage": None,
            "torch._utils._rebuild_tensor_v2": lambda *view: view[:4],
        }
        if f"{module}.{name}" not in known:
            raise pickle.UnpicklingError(f"{module}.{name} is not allowed")
        return known[f"{module}.{name}"]

    def persistent_load(self, storage: Any) -> Any:
        return storage[2]
