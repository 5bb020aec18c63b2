"""What the project's networks share for training. Importing this needs the `train` extra."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 where the hardware has it; emulated, it would be slower than float32."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def learning_rates(steps: int) -> Iterator[float]:
    """Shares of the peak rate: a short warm-up, a plateau, and a straight fall to nothing."""
    for step in range(steps):
        yield min((step + 1) / min(100, 0.1 * steps + 1), 1, (steps - step) / (0.6 * steps))


def export(network: nn.Module, shape: tuple[int, ...]) -> bytes:
    """An ONNX graph for inputs of `shape`, holding the parameters under their own names as float16."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(), (torch.zeros(shape),), input_names=["input"], optimize=False, verbose=False
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype("f2"), f"half/{name}"))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with the paths of whoever trained it
    return bytes(model.SerializeToString())


def parameters_of(graph: bytes) -> dict[str, torch.Tensor]:
    """The parameters that `export` stored."""
    return {
        tensor.name.removeprefix("half/"): torch.from_numpy(numpy_helper.to_array(tensor).astype(np.float32))
        for tensor in onnx.load_from_string(graph).graph.initializer
        if tensor.name.startswith("half/")
    }
