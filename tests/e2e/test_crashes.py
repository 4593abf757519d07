"""Kills the daemon at random moments while clients submit jobs that record their own starts.

POOLD_KILLS sets how often. scripts/crash-test uses it for a long run.
"""

import os
import random
import time

import pytest

from harness import descendants_of, eventually, is_alive
from load import checked_load

KILLS = int(os.environ.get("POOLD_KILLS", 20))


@pytest.mark.timeout(120 + 3 * KILLS)
def test_no_acknowledged_job_is_lost_none_starts_twice_and_no_process_survives(daemon):
    moments = random.Random(KILLS)
    with checked_load(daemon.start({"core_size": 6, "queue_capacity": 20})):
        for _ in range(KILLS):
            time.sleep(moments.uniform(0, 0.3))  # This is the experiment, and not a wait.
            processes = descendants_of(daemon.process.pid)
            daemon.crash()
            daemon.start()
            eventually(lambda: not any(map(is_alive, processes)), "the dead daemon's processes to go")
