"""Searches that release 0.1 began go on under the same command line."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evots.gp.serial.evolution import Evolution
from tests.commands import succeeds

FIXTURES = Path(__file__).parent / "fixtures"
SEARCH = ["--method", "serial", "--set", "population_size=6", "--set", "generations=2"]


def write_log(path):
    """A recording with a rare class, and with people whom 0.1 did not take as groups."""
    rows = np.arange(1440)
    labels = np.where(rows % 360 < 30, "fault", "ok")
    x, who = rows**2 % 10007 - 5000, np.array(["Ann", "Bo", "Cy", "Di"])[rows // 360]
    pd.DataFrame({"x": x, "who": who, "label": labels}).to_csv(path, index=False)
    return ["fit", path, "--window", 10, "--label", "label", *SEARCH]


def test_both_checkpoints_of_a_fit_go_on(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(Evolution, "step", lambda *_: pytest.fail("both searches were finished"))
    out = succeeds(*write_log(tmp_path / "log.csv"), "--checkpoint", tmp_path / "search.json")
    assert "evots 0.1 made" in out and "not weighed equally" in out


def test_a_device_gets_no_checkpoint_beside_it(tmp_path):
    (device := tmp_path / "null").symlink_to("/dev/null")
    assert "weighed equally, since" in succeeds(
        *write_log(tmp_path / "l.csv"), "--checkpoint", device
    )
    assert {path.name for path in tmp_path.iterdir()} == {"null", "l.csv"}
