"""Our own drawn weights on torch's fused LSTM and on ONNX Runtime, in float32."""

from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from broker.bench.results import Timing, timed
from broker.inference.network import NetworkSpec, Tensors

Array = NDArray[np.float32]
Runner = Callable[[Array], Array]
"""From (step, curve, feature) to the top layer's (step, curve, unit)."""

BATCH_SIZES = (32, 128, 512)


def time_runtime(
    name: str, network: NetworkSpec, weights: Tensors, values: Array
) -> tuple[Timing, int, Array]:
    """The best timing, its batch size and the probabilities, for (curve, step, feature) values."""
    draws = [{k: w[i] for k, w in weights.items()} for i in range(len(weights["head.bias"]))]
    runners = [RUNTIMES[name](network, draw) for draw in draws]

    def classify(batches: list[Array]) -> Array:
        logits = np.stack(
            [
                np.concatenate([_pool(network, run(batch)) for batch in batches])
                @ draw["head.weight"].T
                + draw["head.bias"]
                for run, draw in zip(runners, draws, strict=True)
            ],
            axis=1,
        )
        return torch.from_numpy(logits).softmax(2).numpy()

    timings = []
    for size in BATCH_SIZES:
        batches = [
            values[at : at + size].swapaxes(0, 1).copy() for at in range(0, len(values), size)
        ]
        classify(batches[:1])
        timings.append((timed(partial(classify, batches), len(values)), size))
    return *max(timings, key=lambda each: each[0].per_second), classify(batches)


def _pool(network: NetworkSpec, states: Array) -> Array:
    if network.pooling == "mean":
        return np.asarray(states.mean(axis=0))
    return np.hstack([states[-1, :, : network.hidden], states[0, :, network.hidden :]])


def _torch(network: NetworkSpec, draw: Tensors) -> Runner:
    lstm = torch.nn.LSTM(
        network.inputs, network.hidden, network.layers, bidirectional=network.bidirectional
    )
    state: dict[str, torch.Tensor] = {}
    for layer in range(network.layers):
        for direction, suffix in zip(network.directions, ("", "_reverse"), strict=False):
            ours = {
                part: draw[f"lstm.{layer}.{direction}.{part}"]
                for part in ("weight_ih", "weight_hh", "bias")
            }
            bias = ours.pop("bias")
            ours |= {"bias_ih": bias, "bias_hh": 0 * bias}
            state |= {f"{part}_l{layer}{suffix}": torch.tensor(w) for part, w in ours.items()}
    lstm.load_state_dict(state)
    return torch.inference_mode()(lambda values: lstm(torch.from_numpy(values))[0].numpy())


def _onnx(network: NetworkSpec, draw: Tensors) -> Runner:
    # ONNX orders the gates i, o, f, g.
    order = np.arange(4 * network.hidden).reshape(4, -1)[[0, 3, 1, 2]].ravel()
    direction = "bidirectional" if network.bidirectional else "forward"
    nodes, constants = [], {"flat": np.array([0, 0, -1])}
    for n in range(network.layers):
        w, r, bias = (
            np.stack([draw[f"lstm.{n}.{each}.{part}"][order] for each in network.directions])
            for part in ("weight_ih", "weight_hh", "bias")
        )
        given = {f"w{n}": w, f"r{n}": r, f"b{n}": np.hstack([bias, 0 * bias])}
        constants |= given
        nodes += [
            helper.make_node(
                "LSTM",
                [f"x{n}", *given],
                [f"y{n}"],
                hidden_size=network.hidden,
                direction=direction,
            ),
            helper.make_node("Transpose", [f"y{n}"], [f"t{n}"], perm=[0, 2, 1, 3]),
            helper.make_node("Reshape", [f"t{n}", "flat"], [f"x{n + 1}"]),
        ]
    first, last = (
        helper.make_tensor_value_info(f"x{n}", TensorProto.FLOAT, None) for n in (0, network.layers)
    )
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "lstm", [first], [last], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return lambda values: session.run(None, {"x0": values})[0]


RUNTIMES = {"torch": _torch, "ONNX Runtime": _onnx}
