"""Runs the workloads of pools/workloads.h on this pool and on its peers, in interleaved rounds.

Usage: pools.py BIN_DIRECTORY
"""

import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROUNDS = 5
NATIVE = {"poold": "poold", "Asio": "asio", "oneTBB": "tbb", "Folly": "folly", "Taskflow": "taskflow"}
# Of the collectors, this one gives the JDK's pool the most throughput.
JAVA = ["java", "-XX:+UseParallelGC", "-Xms2g", str(Path(__file__).parent / "pools" / "JdkPool.java")]


def measure(commands: dict[str, list[str]]) -> dict[str, dict[str, float]]:
    """The median of each workload on each pool."""
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(ROUNDS):
        for pool, command in commands.items():
            for line in subprocess.check_output(command, text=True).splitlines():
                workload, value = line.split("\t")
                samples[workload][pool].append(float(value))
    return {workload: {pool: statistics.median(values) for pool, values in pools.items()}
            for workload, pools in samples.items()}


def lead(workload: str, results: dict[str, float]) -> float:
    """How many times better poold is than the best of the others."""
    others = [value for pool, value in results.items() if pool != "poold"]
    is_a_delay = workload.startswith("wake-up")
    return min(others) / results["poold"] if is_a_delay else results["poold"] / max(others)


def main(binaries: Path) -> None:
    commands = {pool: [str(binaries / f"bench_{name}")] for pool, name in NATIVE.items()
                if (binaries / f"bench_{name}").exists()}
    commands |= {f"JDK {queue}": [*JAVA, queue] for queue in ("linked", "array")}
    medians = measure(commands)

    print("| Workload |", " | ".join(commands), "| Lead |\n" + "|---" * (len(commands) + 2) + "|")
    for workload, results in medians.items():
        cells = [f"{results[pool]:.3g}" if pool in results else "" for pool in commands]
        ratio = "" if workload == "idle CPU" else f"{lead(workload, results):.2f}"
        print("|", " | ".join([workload, *cells, ratio]), "|")
    leads = [lead(workload, results) for workload, results in medians.items() if "empty" in workload]
    print(f"\nGeometric mean of the leads on empty tasks: {statistics.geometric_mean(leads):.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
