"""The devices that the learners are compared with the CPU on: a CUDA GPU, and a stand-in for one.

The stand-in computes on the CPU, but its tensors say that they are on the device "meta". So they
take the code and the chunks of a GPU, and fail as a GPU's would if they meet a tensor of the CPU or
are read as an array. It cannot show whether CUDA's own kernels work.
"""

from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
CPU, META = torch.device("cpu"), torch.device("meta")
_COPYING = (aten.copy_.default,)
_INDEXING = (aten.index.Tensor, aten.index_put_.default, aten._index_put_impl_.default)


class OnDevice(torch.Tensor):
    """A tensor of the stand-in."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        with torch.inference_mode(False):
            self = cls._make_wrapper_subclass(
                cls, held.shape, dtype=held.dtype, device=META, **layout
            )
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise AssertionError("this tensor has outlived `using`")

    def tolist(self):
        return self.held.tolist()

    def numpy(self, *, force=False):
        assert force, "an array was made of a tensor on the device"
        return self.held.numpy(force=True)

    def __repr__(self):
        return f"OnDevice({self.held})"


class _Operators(TorchDispatchMode):
    """Runs the operators that read or make tensors on "meta"."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        is_on_device = any(type(tensor) is OnDevice for tensor in given)
        if is_on_device and function not in _COPYING:
            together = [args[0], *args[2:3]] if function in _INDEXING else given
            strays = [tensor for tensor in together if type(tensor) is not OnDevice and tensor.ndim]
            assert not strays, f"{function} got tensors on two devices"
        if kwargs.get("device"):
            is_on_device, kwargs["device"] = kwargs["device"] == META, CPU
        args, kwargs = tree_map_only(OnDevice, lambda tensor: tensor.held, (args, kwargs))
        result = function(*args, **kwargs)
        same = {id(getattr(tensor, "held", tensor)): tensor for tensor in given}

        def wrap(made):
            return same[id(made)] if id(made) in same else OnDevice(made)

        return tree_map_only(torch.Tensor, wrap, result) if is_on_device else result


class _Literals(TorchFunctionMode):
    """Makes tensors of lists and arrays on the CPU, as torch drops their values on "meta"."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, first = kwargs or {}, args[0] if args else None
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == META:
            return function(*args, **kwargs | {"device": None}).to(META)
        if function is torch.Tensor.new_tensor and type(first) is OnDevice:
            return first.held.new_tensor(*args[1:], **kwargs).to(META)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            parts = args[1] if isinstance(args[1], tuple) else (args[1],)
            index = (
                torch.tensor(p, dtype=None if len(p) else torch.long)
                if isinstance(p, list | tuple | np.ndarray)
                else p
                for p in parts
            )
            args = (first, tuple(index), *args[2:]) if type(first) is OnDevice else args
        return function(*args, **kwargs)


every_gpu = pytest.mark.parametrize(
    "gpu",
    [
        "stand-in",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
        ),
    ],
)


@contextmanager
def using(gpu):
    """Gives the device that `every_gpu` names."""
    if gpu == "cuda":
        yield torch.device("cuda", 0)
    else:
        with _Operators(), _Literals(), patch("torch.autocast", lambda *_, **__: nullcontext()):
            yield META
