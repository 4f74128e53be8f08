import statistics

import numpy as np
import pytest

from accel.launch import ArgumentError


@pytest.mark.parametrize("bits", [8, 32])
def test_the_commonest_value_wins_and_ties_go_to_the_first(either, rng, bits):
    for count in range(1, 9):
        inputs = rng.integers(0, 4, (count, 300), f"uint{bits}") << bits - 2
        wanted = list(map(statistics.mode, inputs.T.tolist()))
        assert either(f"pocl.vote.u{bits}")(*inputs).tolist() == wanted


def test_only_unused_inputs_may_be_none(either):
    vote = either("pocl.vote.u8")
    output, *inputs = (vote.device.buffer(np.full(9, each, np.uint8)) for each in (0, 1, 2, 2))
    vote.launch(output, 3, *inputs, *[None] * 5).wait()
    assert (output.read() == 2).all()
    with pytest.raises(ArgumentError, match=r"'input3' of .* is needed when num_inputs > 3"):
        vote.launch(output, 4, *inputs, *[None] * 5)
    with pytest.raises(TypeError, match="takes 1 to 8 arrays, but got 0"):
        vote()


def test_a_vote_fills_the_bus(small):
    event = small("pocl.vote.u8").measure(*np.zeros((8, 20_000), np.uint8)).event
    assert 20_000 / 8 / event.cycles > 0.9
