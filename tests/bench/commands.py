"""Times `/bin/true N`, four at a time, through poold and its peers.

Usage: commands.py BIN_DIRECTORY
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rounds import call, interleave, print_table

AT_ONCE = "4"
PROGRAM = "/bin/true"
ROUNDS = 7


@dataclass
class Contender:
    name: str
    jobs: int  # Enough for a second or two.
    run: Callable[[int], object]
    check: Callable[[int], None] = lambda jobs: None  # For those whose exit status does not tell.


def run_with_lines(*command: str | Path, jobs: int) -> str:
    return call(*command, stdin="".join(f"{number}\n" for number in range(jobs)))


@contextlib.contextmanager
def poold(binaries: Path, scratch: Path) -> Iterator[Contender]:
    """With its defaults: every acceptance, start and outcome is synced to the scratch disk."""
    config = scratch / "poold.toml"
    config.write_text(f'listen = "unix:sock"\nstate_dir = "state"\npools.default.core_size = {AT_ONCE}')
    poolctl: list[str | Path] = [binaries / "poolctl", "--server", f"unix:{scratch}/sock"]
    submitted = 0

    def check(jobs: int) -> None:
        nonlocal submitted
        submitted += jobs
        outcomes = json.loads(call(*poolctl, "stats", "--json"))["pools"][0]["outcomes"]
        assert int(outcomes["succeeded"]) == submitted

    with subprocess.Popen([binaries / "poold", "--config", config], stderr=subprocess.PIPE) as daemon:
        try:
            assert daemon.stderr is not None and b"listening" in daemon.stderr.readline()
            yield Contender("poold", 5000,
                            lambda jobs: run_with_lines(*poolctl, "batch", "--", PROGRAM, jobs=jobs), check)
        finally:
            daemon.terminate()


@contextlib.contextmanager
def task_spooler(scratch: Path) -> Iterator[Contender]:
    """It takes a client process for each job, and holds fewer than 1,000 of them."""
    os.environ["TS_SOCKET"] = str(scratch / "tsp")

    def run(jobs: int) -> None:
        # With -n it stores no output, and so its jobs would hold a pipe of ours open.
        subprocess.run(f"seq {jobs} | xargs -n 1 -P 2 tsp -n {PROGRAM} && tsp -w", shell=True, check=True,
                       stdout=subprocess.DEVNULL)

    def check(jobs: int) -> None:
        rows = [row.split() for row in call("tsp", "-l").splitlines()[1:]]
        for row in rows:
            call("tsp", "-w", row[0])  # Exits as the job did.
        assert len(rows) == jobs
        call("tsp", "-C")

    subprocess.run(["tsp", "-S", AT_ONCE], check=True, stdout=subprocess.DEVNULL)
    try:
        yield Contender("task-spooler", 900, run, check)
    finally:
        call("tsp", "-K")


def jobs_a_second(contender: Contender) -> float:
    start = time.perf_counter()
    contender.run(contender.jobs)
    elapsed = time.perf_counter() - start
    contender.check(contender.jobs)
    return contender.jobs / elapsed


def main(binaries: Path) -> None:
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        contenders = [
            stack.enter_context(poold(binaries, scratch)),
            Contender("xargs", 5000,
                      lambda jobs: run_with_lines("xargs", "-P", AT_ONCE, "-n", "1", PROGRAM, jobs=jobs)),
            stack.enter_context(task_spooler(scratch)),
            Contender("GNU parallel", 900,
                      lambda jobs: run_with_lines("parallel", "-u", "-j", AT_ONCE, PROGRAM, jobs=jobs)),
            Contender("posix_spawn loop", 5000,
                      lambda jobs: call(binaries / "spawn_loop", PROGRAM, str(jobs), AT_ONCE))]
        rates = interleave(ROUNDS, {each.name: partial(jobs_a_second, each) for each in contenders})
    ours = statistics.median(rates["poold"])
    print_table("Commands", rates, "poold's ratio", lambda theirs: ours / theirs)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
