"""Runs five million mixed jobs through one daemon with the default retention, and checks that it stays flat.

Usage: soak.py BIN_DIRECTORY
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rounds import call, free_port, serving

ROUNDS = 50  # Of 100,000 jobs.
PUPPET = Path(__file__).resolve().parents[1] / "e2e/puppet.py"
COLUMNS = ("Memory, MB", "Descriptors", "Threads", "Disk, MB", "Call p50, ms", "Slowest call, ms")


class Soak:
    def __init__(self, binaries: Path, scratch: Path) -> None:
        self.binaries, self.scratch = binaries, scratch
        self.random = random.Random(1)

    def poolctl(self, *arguments: str, lines: list[str] | None = None, status: int = 0) -> str:
        done = subprocess.run([self.binaries / "poolctl", "--server", f"unix:{self.scratch}/sock",
                               *arguments],
                              input="\n".join(lines or []), text=True, capture_output=True)
        assert done.returncode == status, done.stderr[-2000:]
        return done.stdout

    def echoes(self) -> None:
        lines = [f"{number:x<100}" for number in range(70_000)]
        assert self.poolctl("batch", "-k", "--handler", "echo", lines=lines).split() == lines

    def calls(self) -> None:
        """One in ten gives an error, and a few crash their handler."""
        lines = [f"say {n}" if n % 10 else "error no" if n % 5000 else "exit 3" for n in range(24_000)]
        results = self.poolctl("batch", "-k", "--handler", "puppet", lines=lines, status=1).split()
        assert results == [str(n) for n in range(24_000) if n % 10]

    def commands_and_cancels(self) -> None:
        lines = ["true", "false", "seq 10000", "kill -KILL $$", "setsid sleep 600 &"] * 100
        self.poolctl("batch", "--attempts", "2", "--retry-delay", "1ms", "--commands", "-", lines=lines,
                     status=1)
        for option in ("--delay=1h", "--priority=-1"):
            self.poolctl("batch", "--detach", "--label", "doomed=1", option, "--", "sleep",
                         lines=["600"] * 2750)
        self.poolctl("cancel", "--label", "doomed=1")

    def probe(self, done: threading.Event) -> list[float]:
        """Resizes the pools, and times one call at a time from a pool of its own."""
        times = []
        while not done.wait(0.1):
            pool = self.random.choice(["default", "echo", "puppet"])
            self.poolctl("resize", "--pool", pool, "--size", str(self.random.randint(1, 4)))
            start = time.perf_counter()
            self.poolctl("call", "probe")
            times.append(1000 * (time.perf_counter() - start))
        return times

    def round(self) -> list[float]:
        done = threading.Event()
        with ThreadPoolExecutor(4) as clients:
            probe = clients.submit(self.probe, done)
            try:
                for load in [clients.submit(part)
                             for part in (self.echoes, self.calls, self.commands_and_cancels)]:
                    load.result()
            finally:
                done.set()
        for pool in ("default", "echo", "puppet"):
            self.poolctl("resize", "--pool", pool, "--size", "2")
        return [*self.resources(), statistics.median(probe.result()), max(probe.result())]

    def resources(self) -> list[float]:
        process = Path("/proc") / call("pgrep", "-xP", str(os.getpid()), "poold").strip()
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        return [int(status["VmRSS"].split()[0]) / 1000, len(os.listdir(process / "fd")),
                int(status["Threads"]),
                int(call("du", "-sk", self.scratch / "state").split()[0]) / 1000]


def main(binaries: Path) -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        config, port = Path(scratch, "poold.toml"), free_port()
        config.write_text(f"""state_dir = "state"
            listen = ["unix:sock", "127.0.0.1:{port}"]
            handlers.puppet = {{command = {json.dumps([sys.executable, str(PUPPET)])}, idempotent = true}}
            handlers.probe.command = {json.dumps([str(binaries / "echo_handler")])}""")
        soak = Soak(binaries, Path(scratch))
        with serving(port, binaries / "poold", "--config", config):
            rounds = [soak.round() for _ in range(ROUNDS)]
            pools = json.loads(soak.poolctl("stats", "--json"))["pools"]
            soak.poolctl("batch", "--detach", "--delay=1h", "--", "true", lines=["x"] * 100_000)
        start = time.perf_counter()
        with serving(port, binaries / "poold", "--config", config):
            soak.poolctl("stats")
            restart = time.perf_counter() - start

    millions = [[max(column) if name.startswith("Slowest") else statistics.median(column)
                 for name, column in zip(COLUMNS, zip(*rounds[first:first + 10]))]
                for first in range(0, ROUNDS, 10)]
    print("\n| Million | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for number, row in enumerate(millions, 1):
        print(f"| {number} | " + " | ".join(f"{value:,.0f}" for value in row) + " |")
    print({state: sum(int(pool["outcomes"][state]) for pool in pools) for state in pools[0]["outcomes"]})
    print(f"A restart with 100,000 waiting jobs and a million finished took {restart:.2f} s.")
    # Retention sets in after the first million. The slowest call is too noisy to judge by.
    for name, second, last in list(zip(COLUMNS, millions[1], millions[-1]))[:-1]:
        assert last <= 1.25 * second + 5, f"{name} has grown"


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
