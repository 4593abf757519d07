"""Times echo calls and rejections through poold and its peers, all over TCP on loopback.

Usage: handlers.py BIN_DIRECTORY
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
from pathlib import Path

from rounds import call, free_port, report, serving

ROUNDS = 7
STREAMED = 10_000  # The most that are unfinished.
EXAMPLES = Path(__file__).resolve().parents[2] / "examples/handlers"
Measure = Callable[[], float]


class Bench:
    def __init__(self, binaries: Path, scratch: Path, stack: contextlib.ExitStack) -> None:
        self.binaries, self.scratch, self.stack = binaries, scratch, stack
        self.poolctl: list[str | Path] = [binaries / "poolctl", "--server", f"unix:{scratch}/sock"]
        self.poold = self.start_poold()
        self.gearmand = self.start("gearmand", "--listen=127.0.0.1", "--port=PORT", "--threads=0",
                                   "--log-file=none", f"--pid-file={scratch}/gearmand.pid")
        beanstalkd = ["beanstalkd", "-l", "127.0.0.1", "-p", "PORT", "-z", "2000000"]
        self.beanstalkd = self.start(*beanstalkd)
        (scratch / "log").mkdir()
        self.syncing = self.start(*beanstalkd, "-b", str(scratch / "log"), "-f", "0")
        self.bare = self.start(str(binaries / "load"), "bare-server", "127.0.0.1:PORT", "0", "0", "64", "-")

    def start(self, *command: str) -> str:
        port = free_port()
        return self.stack.enter_context(serving(port, *(word.replace("PORT", str(port)) for word in command)))

    def start_poold(self) -> str:
        """With its defaults, apart from the handlers. Every acceptance and outcome is synced."""
        echo = json.dumps([str(self.binaries / "echo_handler")])
        python = json.dumps([sys.executable, "-Bc", "import poold_handler; poold_handler.serve(bytes)"])
        config = self.scratch / "poold.toml"
        config.write_text(f"""state_dir = "state"
            [handlers]
            cpp = {{command = {echo}, idempotent = true, prestart = true}}
            once = {{command = {echo}, prestart = true}}
            python = {{command = {python}, idempotent = true, prestart = true, work_dir = "{EXAMPLES}"}}
            full = {{command = ["sleep", "1h"], core_size = 1, queue_capacity = 0, ready_timeout = "1h"}}""")
        address = self.start(str(self.binaries / "poold"), "--config", str(config),
                             "--listen", f"unix:{self.scratch}/sock", "--listen", "127.0.0.1:PORT")
        os.environ["POOLD_TOKEN"] = call(*self.poolctl, "token", "create", "bench", "--role", "call").strip()
        call(*self.poolctl, "call", "--detach", "full")
        return address

    def load(self, *arguments: str | int) -> Measure:
        return lambda: float(call(self.binaries / "load", *map(str, arguments)))

    def at_its_best(self, kind: str, address: str, jobs: int, size: int, at_once: int) -> Measure:
        """A peer, with the number of workers that it is fastest with."""
        def trial(workers: int) -> float:
            return statistics.median(self.load(kind, address, jobs // 4, size, at_once, workers)()
                                     for _ in "123")
        return self.load(kind, address, jobs, size, at_once, max((1, 2, 4, 8, 16, 32), key=trial))

    def batch(self, jobs: int) -> float:
        lines = "".join(f"{number:x<100}\n" for number in range(jobs))
        start = time.perf_counter()
        results = call(*self.poolctl, "batch", "--handler", "echo", "--keep-order", stdin=lines)
        elapsed = time.perf_counter() - start
        assert results == lines
        return jobs / elapsed

    def admin_calls(self) -> float:
        start = time.perf_counter()
        for _ in range(50):
            call(*self.poolctl, "stats")
        return 50 / (time.perf_counter() - start)

    @contextlib.contextmanager
    def flood(self, address: str) -> Iterator[None]:
        command = [str(self.binaries / "load"), "reject", address, "10000000", "100", "64", "full"]
        with subprocess.Popen(command) as flood:
            try:
                yield
                assert flood.poll() is None
            finally:
                flood.terminate()

    def during_flood(self, address: str, measure: Measure) -> Measure:
        def measure_it() -> float:
            with self.flood(address):
                return measure()
        return measure_it


def streams(bench: Bench) -> None:
    def poold(handler: str, jobs: int, kind: str = "stream") -> Measure:
        return bench.load(kind, bench.poold, jobs, 100, STREAMED, handler)
    report(ROUNDS, "100 bytes, streamed", {
        "poold, built-in `echo`": poold("echo", 300_000),
        "The same, as futures": poold("echo", 200_000, "futures"),
        "The same, by `poolctl batch`": lambda: bench.batch(200_000),
        "poold, resident C++": poold("cpp", 150_000),
        "poold, resident Python": poold("python", 80_000),
        "poold, resident C++, not idempotent": poold("once", 8000),
        "gearmand": bench.at_its_best("gearman", bench.gearmand, 100_000, 100, STREAMED),
        "beanstalkd": bench.at_its_best("beanstalk", bench.beanstalkd, 60_000, 100, STREAMED),
        "beanstalkd, syncing": bench.at_its_best("beanstalk", bench.syncing, 4000, 100, STREAMED),
    }, "gearmand")


def payloads(bench: Bench) -> None:
    for name, size, jobs, at_once in (("10 KB", 10_000, 20_000, 1000), ("1 MB", 1_000_000, 200, 32)):
        report(ROUNDS, f"{name}, streamed", {
            "poold, built-in `echo`": bench.load("stream", bench.poold, jobs, size, at_once, "echo"),
            "poold, resident C++": bench.load("stream", bench.poold, jobs, size, at_once, "cpp"),
            "gearmand": bench.at_its_best("gearman", bench.gearmand, jobs, size, at_once),
            "beanstalkd, syncing": bench.at_its_best("beanstalk", bench.syncing, min(jobs, 3000), size,
                                                     at_once),
        }, "gearmand")


def calls(bench: Bench) -> None:
    for title, at_once, jobs in (("64 `Run` calls at once", 64, 40_000), ("One `Run` at a time", 1, 3000)):
        report(ROUNDS, title, {
            "poold, built-in `echo`": bench.load("run", bench.poold, jobs, 100, at_once, "echo"),
            "poold, resident C++": bench.load("run", bench.poold, jobs, 100, at_once, "cpp"),
            "beanstalkd, syncing": bench.at_its_best("beanstalk", bench.syncing, 3000, 100, at_once),
        }, "beanstalkd, syncing")


def rejections(bench: Bench) -> None:
    report(ROUNDS, "Rejections, 64 calls at once", {
        "poold": bench.load("reject", bench.poold, 80_000, 100, 64, "full"),
        "bare gRPC": bench.load("reject", bench.bare, 80_000, 100, 64, "full"),
    }, "bare gRPC")
    # The flood's client takes a core whichever server it calls.
    accepted = bench.load("stream", bench.poold, 80_000, 100, STREAMED, "echo")
    for title, measure in (("Streamed jobs", accepted), ("`poolctl stats`", bench.admin_calls)):
        report(ROUNDS, title, {
            "alone": measure,
            "While poold rejects a flood": bench.during_flood(bench.poold, measure),
            "While bare gRPC does": bench.during_flood(bench.bare, measure),
        }, "alone")


def main(binaries: Path, chosen: list[str]) -> None:
    for part in (streams, calls, rejections, payloads):
        if not chosen or part.__name__ in chosen:
            with contextlib.ExitStack() as stack:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
                part(Bench(binaries, scratch, stack))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
