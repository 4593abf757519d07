"""Checks every interleaving of wake_up.pml with Spin."""

import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.source_only


@pytest.mark.parametrize("protocol", ["-DWORKER_WAKE_UPS", "-DFUTURES"])
@pytest.mark.parametrize("fault, errors", [("-DNO_FAULT", 0), ("-DFAULT", 1)])
def test_no_wake_up_is_dropped_unless_a_fault_is_planted(tmp_path, protocol, fault, errors):
    model = Path(__file__).with_name("wake_up.pml")
    report = subprocess.run(["spin", protocol, fault, "-run", "-m100000", model], cwd=tmp_path,
                            check=True, stdout=subprocess.PIPE, text=True).stdout
    assert f"errors: {errors}" in report and "too small" not in report, report
    assert ("Search not completed" in report) == bool(errors)
