"""What the benchmarks of the daemon share."""

import contextlib
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

Rates = dict[str, list[float]]


def call(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def serving(port: int, *command: str | Path) -> Iterator[str]:
    """Runs a server, and gives its address once it listens."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert server.poll() is None, f"{command[0]} did not start"
                time.sleep(0.01)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


def interleave(rounds: int, contenders: Mapping[str, Callable[[], float]]) -> Rates:
    results = [[measure() for measure in contenders.values()] for _ in range(rounds)]
    return {name: list(rates) for name, rates in zip(contenders, zip(*results))}


def print_table(title: str, rates: Rates, ratio: str, of: Callable[[float], float]) -> None:
    print(f"\n| {title} | A second | Range | {ratio} |\n|---|---|---|---|")
    for name, each in rates.items():
        median = statistics.median(each)
        print(f"| {name} | {median:,.0f} | {min(each):,.0f}-{max(each):,.0f} | {of(median):.2f} |",
              flush=True)


def report(rounds: int, title: str, contenders: Mapping[str, Callable[[], float]], against: str) -> None:
    rates = interleave(rounds, contenders)
    base = statistics.median(rates[against])
    print_table(title, rates, f"Times {against}", lambda rate: rate / base)
