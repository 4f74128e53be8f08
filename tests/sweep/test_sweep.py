import csv

import bottlenecks
import numpy as np
import pytest
from helpers import ROOT, accel_command
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from accel.sweep import Point, pareto_front, sweep, write_csv


@pytest.fixture
def words():
    """New each time, so that no earlier run has left its measurements in the cache."""
    return np.random.default_rng().integers(0, 2**32, 64, np.uint32)


def test_the_command_gives_a_table_a_file_and_a_plot(tmp_path, words):
    np.save(tmp_path / "x.npy", words)
    grid = ["--set", "pace=1..2", "--memory", "ideal,latency=50", "-d", "icarus"]
    command = ["sweep", f"{ROOT}/tests/bottlenecks.py:slow_datapath", "x.npy", *grid]
    ran = accel_command(*command, "--csv", "a b.csv", "--plot", "front.png", cwd=tmp_path)
    assert ran.returncode == 0 and "latency=50" in ran.stdout, ran.stderr
    with (tmp_path / "a b.csv").open() as file:
        rows = {(row["pace"], row["memory"]): row for row in csv.DictReader(file)}
    cycles = {key: int(row["cycles"]) for key, row in rows.items()}
    assert cycles["1", "latency=50"] == pytest.approx(cycles["1", "ideal"] + 100, abs=3)
    assert cycles["2", "ideal"] > cycles["1", "ideal"] + 20
    assert [row["pareto"] for row in rows.values()] == ["True", "True", "False", "False"]
    assert len(Image.open(tmp_path / "front.png").getcolors(2**16)) > 10
    assert "4 of 4 measurements are from an earlier" in accel_command(*command, cwd=tmp_path).stderr


def test_an_interrupted_sweep_resumes(words):
    options = {"constants": {"pace": [1, 2]}, "memories": ["ideal", "ddr"], "device": "icarus"}

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(bottlenecks.slow_datapath, [words], advance=interrupt, **options)
    seen = []
    points = sweep(bottlenecks.slow_datapath, [words], advance=lambda *n: seen.append(n), **options)
    assert seen == [(2, 4), (3, 4), (4, 4)] and all(each.cycles for each in points)


def test_one_failure_loses_no_other_point(words):
    good, bad = sweep(
        "pocl.canny.u8",
        [words.view(np.uint8).reshape(4, 64), 40, 90],
        constants={"max_width": [64, 8], "lanes": [2], "bus_width": [32]},
        device="icarus",
    )
    assert good.cycles and "needs width <= max_width" in bad.error


def test_a_bad_grid_is_refused_before_any_work():
    with pytest.raises(ValueError, match="'bus_width' is 48, but must be one of"):
        sweep("pocl.countred", constants={"bus_width": [32, 48]})
    assert "must rise" in accel_command("sweep", "pocl.countred", "--set", "a=1..99999999").stderr


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=12))
def test_the_front_is_what_nothing_beats(pairs):
    points = [Point({}, "ideal", cycles=time, luts=cost) for cost, time in pairs]
    unbeaten = [
        a for a in pairs if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in pairs)
    ]
    assert [(each.luts, each.cycles) for each in pareto_front(points)] == sorted(unbeaten)


def test_an_error_text_is_no_formula(tmp_path):
    write_csv([Point({"shift": -1}, "ideal", error="=1+1")], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "-1,ideal,False,'=1+1"
