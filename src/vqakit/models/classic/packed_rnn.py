"""PyTorch's RNNs on packed questions, at twice the speed when training on a CPU.

There its own backward pass fills a tensor the size of the whole batch for every word, so the cost
grows with the square of the length. This computes the same values from the same weights.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

#: The hidden state and, for an LSTM, the cell's.
type State = tuple[Tensor, ...]


def run_packed(rnn: nn.RNNBase, packed: PackedSequence) -> tuple[PackedSequence, State]:
    """Gives the outputs, and the final states (layers x directions, B, D)."""
    if packed.data.is_cpu and torch.is_grad_enabled():
        return _run_by_steps(rnn, packed)
    outputs, final = rnn(packed)
    return outputs, final if isinstance(final, tuple) else (final,)


def _run_by_steps(rnn: nn.RNNBase, packed: PackedSequence) -> tuple[PackedSequence, State]:
    words, sizes = packed.data, packed.batch_sizes.tolist()
    finals = []
    for layer in range(rnn.num_layers):
        outputs = []
        for suffix in (f"l{layer}", f"l{layer}_reverse")[: 1 + rnn.bidirectional]:
            weights = [
                getattr(rnn, f"{name}_{suffix}")
                for name in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
            ]
            steps = functional.linear(words, *weights[:2]).split(sizes)
            output, final = _one_way(rnn, steps, weights[2:], backward="reverse" in suffix)
            outputs.append(output)
            finals.append(final)
        words = torch.cat(outputs, 1)
    states = tuple(
        torch.stack(kind)[:, packed.unsorted_indices] for kind in zip(*finals, strict=True)
    )
    return packed._replace(data=words), states


def _one_way(
    rnn: nn.RNNBase, steps: tuple[Tensor, ...], weights: list[Tensor], *, backward: bool
) -> tuple[Tensor, State]:
    """The longest questions come first, so they are the last to end, or the first to begin."""
    order = -1 if backward else 1
    state: State = (steps[0].new_zeros(0, rnn.hidden_size),) * (2 if rnn.mode == "LSTM" else 1)
    outputs: list[Tensor] = []
    ended: list[State] = []
    for step in steps[::order]:
        if (joining := len(step) - len(state[0])) > 0:
            state = tuple(functional.pad(part, (0, 0, 0, joining)) for part in state)
        elif joining < 0:
            state, done = zip(*(part.split([len(step), -joining]) for part in state), strict=True)
            ended.append(done)
        state = _cell(rnn.mode, step, functional.linear(state[0], *weights), state)
        outputs.append(state[0])
    return torch.cat(outputs[::order]), tuple(map(torch.cat, zip(state, *ended[::-1], strict=True)))


def _cell(mode: str, from_word: Tensor, from_state: Tensor, state: State) -> State:
    if mode == "LSTM":
        admit, keep, new, show = (from_word + from_state).chunk(4, 1)
        memory = keep.sigmoid() * state[1] + admit.sigmoid() * new.tanh()
        return show.sigmoid() * memory.tanh(), memory
    if mode == "GRU":
        (r_word, z_word, n_word), (r, z, n) = from_word.chunk(3, 1), from_state.chunk(3, 1)
        new = (n_word + (r_word + r).sigmoid() * n).tanh()
        return (new.lerp(state[0], (z_word + z).sigmoid()),)
    return ((from_word + from_state).tanh(),)
