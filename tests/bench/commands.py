"""Times commands through poold and its peers: many short ones, one submission, and much output.

Usage: commands.py BIN_DIRECTORY
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rounds import call, interleave, print_table, report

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


def poolctl_for(binaries: Path, scratch: Path) -> list[str | Path]:
    return [binaries / "poolctl", "--server", f"unix:{scratch}/sock"]


@contextlib.contextmanager
def poold(binaries: Path, scratch: Path) -> Iterator[Contender]:
    """With its defaults: every acceptance, start and outcome is synced to the scratch disk."""
    config = scratch / "poold.toml"
    config.write_text(f'listen = "unix:sock"\nstate_dir = "state"\npools.default.core_size = {AT_ONCE}')
    poolctl = poolctl_for(binaries, scratch)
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


@contextlib.contextmanager
def pueue(scratch: Path) -> Iterator[Contender]:
    """It takes a client process for each job, and slows down as it keeps more of them."""
    config = scratch / "pueue.yml"
    config.write_text(f"shared: {{pueue_directory: {scratch}/pueue, runtime_directory: {scratch}}}")
    os.environ["PUEUE_CONFIG_PATH"] = str(config)

    def run(jobs: int) -> None:
        run_with_lines("xargs", "-n", "1", "pueue", "add", PROGRAM, jobs=jobs)
        while any("Done" not in each["status"] for each in tasks()):
            time.sleep(0.01)

    def tasks() -> list[dict[str, dict[str, dict[str, str]]]]:
        return list(json.loads(call("pueue", "status", "--json"))["tasks"].values())

    def check(jobs: int) -> None:
        assert [each["status"]["Done"]["result"] for each in tasks()] == ["Success"] * jobs
        call("pueue", "clean")

    with subprocess.Popen(["pueued"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
        try:
            while subprocess.run(["pueue", "parallel", AT_ONCE], capture_output=True).returncode:
                assert daemon.poll() is None
            yield Contender("pueue", 20, run, check)
        finally:
            daemon.terminate()


def submissions(poolctl: list[str | Path]) -> None:
    """Both are paused, so that only the submission is timed."""
    def rate(submit: list[str | Path], tidy: list[str | Path]) -> float:
        start = time.perf_counter()
        for _ in range(20):
            call(*submit, PROGRAM)
        elapsed = time.perf_counter() - start
        subprocess.run(tidy, check=True, capture_output=True)
        return 20 / elapsed
    call(*poolctl, "pause")
    call("pueue", "pause")
    report(ROUNDS, "Submissions, a process each", {
        "`poolctl submit`": partial(rate, [*poolctl, "submit"], [*poolctl, "cancel", "--all"]),
        "`pueue add`": partial(rate, ["pueue", "add"],
                               ["sh", "-c", "pueue remove $(pueue status | grep -oE '^ *[0-9]+')"]),
    }, "`pueue add`")
    call(*poolctl, "resume")


def output(poolctl: list[str | Path], file: Path) -> None:
    def megabytes_a_second(script: str) -> float:
        subprocess.run([*poolctl, "remove", "--all"], check=True, capture_output=True)
        file.unlink(missing_ok=True)
        os.sync()
        start = time.perf_counter()
        counts = call("sh", "-c", f"exec 2>&1; {script} | dd of=/dev/null bs=1M", file, *poolctl)
        assert "1000000000 bytes" in counts
        return 1000 / (time.perf_counter() - start)
    job = "head -c 1GB /dev/zero"
    report(ROUNDS, "Megabytes of output", {
        "`poolctl run`": partial(megabytes_a_second, f'"$@" run {job}'),
        "`cat`": partial(megabytes_a_second, f'{job} | cat > "$0"; cat "$0"'),
        "`cat`, syncing": partial(megabytes_a_second, f'{job} | cat > "$0"; sync "$0"; cat "$0"'),
    }, "`cat`")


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
        if shutil.which("pueued"):
            contenders.append(stack.enter_context(pueue(scratch)))
        rates = interleave(ROUNDS, {each.name: partial(jobs_a_second, each) for each in contenders})
        ours = statistics.median(rates["poold"])
        print_table("Commands", rates, "poold's ratio", lambda theirs: ours / theirs)
        if "pueue" in rates:
            submissions(poolctl_for(binaries, scratch))
        output(poolctl_for(binaries, scratch), scratch / "output")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
