"""torch's own LSTM run on drawn weights: the reference for the engine and for training."""

import numpy as np
import torch
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence


def reference_probabilities(network, weights, values, offsets):
    """(curve, draw, class) in float64, given a NetworkSpec and `draw_weights`. No empty curves."""
    curves = torch.tensor(values, dtype=torch.float64).split(np.diff(offsets).tolist())
    packed = pack_sequence(list(curves), enforce_sorted=False)
    draws = []
    for index in range(len(weights["head.bias"])):
        draw = {name: torch.tensor(w[index], dtype=torch.float64) for name, w in weights.items()}
        outputs, (last, _) = _lstm(network, draw)(packed)
        if network.pooling == "mean":
            padded, lengths = pad_packed_sequence(outputs)
            pooled = padded.sum(0) / lengths[:, None]
        else:
            pooled = torch.cat(list(last[-len(network.directions) :]), dim=1)
        draws.append((pooled @ draw["head.weight"].T + draw["head.bias"]).softmax(1))
    return torch.stack(draws, dim=1).detach().numpy()


def _lstm(network, draw):
    lstm = torch.nn.LSTM(
        network.inputs, network.hidden, network.layers, bidirectional=network.bidirectional
    ).double()
    state = {}
    for layer in range(network.layers):
        for direction in network.directions:
            ours = f"lstm.{layer}.{direction}"
            theirs = f"l{layer}" + ("_reverse" if direction == "backward" else "")
            state[f"weight_ih_{theirs}"] = draw[f"{ours}.weight_ih"]
            state[f"weight_hh_{theirs}"] = draw[f"{ours}.weight_hh"]
            state[f"bias_ih_{theirs}"] = draw[f"{ours}.bias"]
            state[f"bias_hh_{theirs}"] = torch.zeros_like(draw[f"{ours}.bias"])
    lstm.load_state_dict(state)
    return lstm
