"""The shipped 2D classifier's second network, made from SonoNet-16's weights. Needs the `train` extra."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from planes.geometry import Array
from planes.stills import second
from planes.stills.classifier import CLASSES
from planes.views import STILLS
from stic.models.container import Arrays

CREDIT = "SonoNet-16: Baumgartner et al., IEEE TMI 36(11), 2017; Apache-2.0"
_CLASSES = 14
_SHARED_CLASS = 0.3  # how far a class speaks for a view, when it was named after another


class _Pictures(CalibrationDataReader):
    def __init__(self, pictures: Iterable[Array]) -> None:
        self._inputs = ({"input": second.second_input(picture)[None]} for picture in pictures)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def _giving_logits(model: onnx.ModelProto) -> onnx.ModelProto:
    """In place: for a picture of any size, and without the closing softmax."""
    graph, floats = model.graph, onnx.TensorProto.FLOAT
    graph.node[0].input[0], logits = "input", graph.node.pop().input[0]
    del graph.input[:], graph.output[:], graph.value_info[:]
    graph.input.append(onnx.helper.make_tensor_value_info("input", floats, [1, 1, "rows", "columns"]))
    graph.output.append(onnx.helper.make_tensor_value_info(logits, floats, [1, _CLASSES]))
    return model


def second_network(sononet: Path, pictures: Iterable[Array]) -> Arrays:
    """In whole numbers, with the ranges that these pictures reach. Seven bits a weight overflow on no processor."""
    model = _giving_logits(onnx.load(sononet))
    with TemporaryDirectory() as folder:
        quantize_static(
            model,
            path := Path(folder, "second.onnx"),
            _Pictures(pictures),
            op_types_to_quantize=["Conv", "Relu", "MaxPool"],
            nodes_to_exclude=[node.name for node in model.graph.node[:2]],  # one grey channel is faster as it is
            per_channel=True,
            reduce_range=True,
            activation_type=QuantType.QUInt8,
        )
        graph = np.fromfile(path, np.uint8)
    meanings = np.zeros((_CLASSES, len(CLASSES)))
    for number, still in enumerate(STILLS):
        if still.in_sononet is not None:
            meanings[still.in_sononet, number] = _SHARED_CLASS if meanings[still.in_sononet].any() else 1
    return {second.GRAPH: graph, second.MEANINGS: meanings}
