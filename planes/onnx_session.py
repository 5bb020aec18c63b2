"""Running a stored network."""

import onnxruntime

from planes.geometry import Array


class Session:
    """A graph with one input and one output, on one thread: callers spread windows over cores themselves."""

    def __init__(self, graph: bytes) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self._session.get_inputs()[0].shape[1:])

    @property
    def output_shape(self) -> tuple[int, ...]:
        return tuple(self._session.get_outputs()[0].shape[1:])

    def __call__(self, sample: Array) -> Array:
        return self._session.run(None, {"input": sample[None]})[0][0]
