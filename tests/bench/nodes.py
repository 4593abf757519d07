"""Times one, two and three daemons on one PostgreSQL server, beside a plain queue in that server.

Usage: nodes.py BIN_DIRECTORY
"""

import contextlib
import functools
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from postgres import PROGRAMS, Postgres, query
from rounds import call, free_port, interleave, report, serving

ROUNDS = 5
SLEEPERS_PER_NODE = 8

PLAIN_SCHEMA = """
    SET client_min_messages = warning;
    DROP TABLE IF EXISTS queue;
    CREATE TABLE queue (id bigserial PRIMARY KEY, payload bytea NOT NULL, result bytea);
    CREATE INDEX waiting ON queue (id) WHERE result IS NULL"""
# Two transactions a job: one to accept it, and one that both takes it and stores its result.
PLAIN_JOB = """
    INSERT INTO queue (payload) VALUES (repeat('x', 100)::bytea);
    UPDATE queue SET result = payload WHERE id =
      (SELECT id FROM queue WHERE result IS NULL ORDER BY id FOR UPDATE SKIP LOCKED LIMIT 1);"""


def processor_seconds(server: Postgres) -> float:
    """Of the server's processes, with those that have ended."""
    pid = server.process.pid
    ticks = 0
    for process in (pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
        with contextlib.suppress(FileNotFoundError):
            fields = Path(f"/proc/{process}/stat").read_text().rsplit(")")[1].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


class Cluster:
    """Its daemons have their defaults, and its clients use the first."""

    def __init__(self, binaries: Path, server: Postgres, count: int, stack: contextlib.ExitStack) -> None:
        self.binaries, self.server, self.count = binaries, server, count
        self.url = server.new_database()
        homes = [server.home / f"{count}-{number}" for number in range(count)]
        addresses = []
        for home in homes:
            home.mkdir()
            port = free_port()
            (home / "poold.toml").write_text(f"""store = "{self.url}"
                state_dir = "state"
                listen = ["unix:sock", "127.0.0.1:{port}"]
                pools.default.core_size = {SLEEPERS_PER_NODE}
                handlers.once.command = ["{binaries}/echo_handler"]""")
            addresses.append(
                stack.enter_context(serving(port, binaries / "poold", "--config", home / "poold.toml")))
        self.address = addresses[0]
        self.poolctl: list[str | Path] = [binaries / "poolctl", "--server", f"unix:{homes[0]}/sock"]
        self.token = call(*self.poolctl, "token", "create", "bench", "--role", "call").strip()
        self.costs: list[tuple[float, float]] = []

    def sleeps(self) -> float:
        jobs = 50 * SLEEPERS_PER_NODE * self.count
        start = time.perf_counter()
        call(*self.poolctl, "batch", "--", "sleep", stdin="0.05\n" * jobs)
        return jobs / (time.perf_counter() - start)

    def echoes(self, handler: str, jobs: int) -> float:
        def progress() -> tuple[float, int]:
            commits = int(query(self.url, "SELECT max(version) FROM poold.journal"))
            return processor_seconds(self.server), commits
        os.environ["POOLD_TOKEN"] = self.token
        before = progress()
        rate = float(call(self.binaries / "load", "stream", self.address, str(jobs), "100", "10000", handler))
        after = progress()
        self.costs.append(((after[0] - before[0]) / jobs, jobs / (after[1] - before[1])))
        return rate


def plain_queue(server: Postgres, clients: int) -> Callable[[], float]:
    url = server.new_database()
    script = server.home / "job.sql"
    script.write_text(PLAIN_JOB)

    def measure() -> float:
        query(url, PLAIN_SCHEMA)
        each = 4800 // clients
        printed = call(PROGRAMS / "pgbench", "--no-vacuum", "--protocol=prepared", f"--client={clients}",
                       "--jobs=2", f"--transactions={each}", f"--file={script}", url)
        # A client finds nothing to take if the others hold every row that it can see.
        done = int(query(url, "SELECT count(*) FROM queue WHERE result = payload"))
        return float(re.findall(r"tps = ([\d.]+)", printed)[0]) * done / (each * clients)
    return measure


def compare_echoes(server: Postgres, clusters: list[Cluster], handler: str, workers: int) -> None:
    contenders: dict[str, Callable[[], float]] = {}
    for cluster in clusters:
        call(*cluster.poolctl, "resize", "--pool", handler, "--size", str(workers))
        cluster.costs.clear()
        jobs = 30_000 if handler == "echo" else 600 * workers
        contenders[f"poold {cluster.count}"] = functools.partial(cluster.echoes, handler, jobs)
        contenders[f"plain {cluster.count}"] = plain_queue(server, workers * cluster.count)
    rates = interleave(ROUNDS, contenders)
    print(f"\n| `{handler}`, nodes of {workers} workers | poold | Plain queue | Ratio | Server's us a job "
          "| Jobs a commit |")
    print("|---|---|---|---|---|---|")
    for cluster in clusters:
        ours, plain = (statistics.median(rates[f"{name} {cluster.count}"]) for name in ("poold", "plain"))
        seconds, per_commit = (statistics.median(each) for each in zip(*cluster.costs))
        print(f"| {cluster.count} | {ours:,.0f} | {plain:,.0f} | {ours / plain:.2f} | {seconds * 1e6:.0f} "
              f"| {per_commit:.1f} |", flush=True)


def main(binaries: Path) -> None:
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(contextlib.closing(Postgres("max_connections=200", parent="/var/tmp")))
        clusters = [Cluster(binaries, server, count, stack) for count in (1, 2, 3)]
        report(ROUNDS, "Jobs that sleep 50 ms", {f"poold {each.count}": each.sleeps for each in clusters},
               "poold 1")
        for handler, workers in (("echo", 2), ("echo", 8), ("echo", 32), ("once", 2), ("once", 8)):
            compare_echoes(server, clusters, handler, workers)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
