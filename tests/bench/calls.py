"""Times every RPC and every poolctl command, on stores of three sizes.

Usage: calls.py BIN_DIRECTORY [COLUMN...]
"""

import contextlib
import functools
import os
import pty
import random
import statistics
import subprocess
import sys
import tempfile
import termios
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stocked import Route, Stocked, loaded
from stubs import generate

ROUNDS = 9
MB = 1_000_000
# What one of these does between its steps is preparation, and is not timed.
Steps = Iterator[tuple[str, Callable[[], object]]]


def echo(size: int) -> dict[str, object]:
    return {"handler": {"name": "echo", "payload": os.urandom(size)}}


def job_rpcs(route: Route) -> Steps:
    rpc, states = route.rpc, route.pb.job
    held = {"command": {"argv": ["true"]}, "pool": "held"}
    small, large, many = echo(random.randrange(200)), echo(MB), [echo(100) for _ in range(1000)]
    yield "Submit", lambda: rpc("Submit", job=small)
    yield "Run", lambda: rpc("Run", job=small)
    yield "Submit, 1 MB", lambda: rpc("Submit", job=large)
    rpc("Run", job=small)
    yield "Run, 1 MB", lambda: rpc("Run", job=large)
    yield "Run, a command", lambda: rpc("Run", job={"command": {"argv": ["true"]}})
    yield "SubmitStream, 1,000", lambda: list(rpc("SubmitStream", jobs=many, report_outcomes=True))

    done = rpc("Run", job=small).id
    wordy = rpc("Run", job={"command": {"argv": ["head", "-c", str(16 * MB), "/dev/urandom"]}}).id
    yield "GetJob", lambda: rpc("GetJob", id=done)
    yield "WaitJob", lambda: rpc("WaitJob", id=done)
    yield "ReadOutput", lambda: list(rpc("ReadOutput", id=done))
    yield "ReadOutput, 16 MB", lambda: list(rpc("ReadOutput", id=wordy))
    filters: dict[str, dict[str, object]] = {
        "": {}, ", by label": {"labels": {"kind": "done"}}, ", own": {"own": True},
        ", an unused pool": {"pool": "unused"}, ", running": {"states": [states.JOB_STATE_RUNNING]},
        ", failed": {"states": [states.JOB_STATE_FAILED]}}
    for name, fields in filters.items():
        yield f"ListJobs{name}", functools.partial(rpc, "ListJobs", page_size=50, **fields)

    one, *ids = (each.id for reply in rpc("SubmitStream", jobs=[held] * 1001) for each in reply.verdicts)
    yield "CancelJob", lambda: rpc("CancelJob", id=one)
    yield "CancelJobs, 1,000", lambda: rpc("CancelJobs", ids=ids)
    yield "DeleteJob", lambda: rpc("DeleteJob", id=one)
    yield "DeleteJobs, 1,000", lambda: rpc("DeleteJobs", ids=ids)
    rpc("DeleteJob", id=wordy)


def admin_rpcs(route: Route) -> Steps:
    rpc = route.rpc
    yield "GetStats", lambda: rpc("GetStats")
    yield "WatchStats", lambda: route.first("WatchStats")
    yield "UpdatePool", lambda: rpc("UpdatePool", pool="held", settings={"max_size": random.randint(9, 99)})
    yield "PausePool", lambda: rpc("PausePool", pool="unused")
    yield "ResumePool", lambda: rpc("ResumePool", pool="unused")
    yield "CreateToken", lambda: rpc("CreateToken", name="brief", role="ROLE_READ")
    yield "ListTokens", lambda: rpc("ListTokens")
    yield "RevokeToken", lambda: rpc("RevokeToken", name="brief")
    yield "Check", lambda: rpc("Check")
    yield "Watch", lambda: route.first("Watch")
    yield "ServerReflectionInfo", lambda: list(rpc("ServerReflectionInfo", list_services="*"))


def first_frame_of_top(route: Route) -> None:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    os.write(ours, b"q")
    subprocess.run(route.command("top"), stdin=theirs, stdout=theirs, env=route.env, check=True, timeout=60)
    assert b"default" in os.read(ours, 1 << 16)
    for end in (ours, theirs):
        os.close(end)


def commands(route: Route) -> Steps:
    def step(words: str, arguments: object = "", stdin: bytes = b"") -> tuple[str, Callable[[], object]]:
        """What follows a comma only describes it."""
        return f"poolctl {words}", lambda: route.ctl(f"{words.split(',')[0]} {arguments}", stdin)

    lines = b"".join(b"%x\n" % random.getrandbits(random.randrange(1, 400)) for _ in range(1000))
    yield step("submit", "true")
    yield step("run", "true")
    yield step("run, 16 MB", f"head -c {16 * MB} /dev/zero")
    yield step("call", "echo", b"hello")
    yield step("call, 1 MB", "echo", os.urandom(MB))
    yield step("batch, 1,000 calls", "--handler echo", lines)
    wordy = int(route.ctl("submit seq 2000000"))
    first, *_, last = map(int, route.ctl("batch --detach --handler echo", lines).split())
    route.ctl(f"wait {wordy} {last}")
    yield step("wait", wordy)
    yield step("wait, 1,000 ids", f"{last - 999}-{last}")
    yield step("show", wordy)
    yield step("list")
    yield step("logs", first)
    yield step("logs --tail", f"10 {wordy}")
    queued = int(route.ctl("submit --pool held true"))
    yield step("cancel", queued)
    yield step("retry", first)
    yield step("remove", wordy)
    yield step("stats")
    yield "poolctl top", lambda: first_frame_of_top(route)
    yield step("resize", f"--pool unused --size {random.randint(1, 99)}")
    yield step("pause", "--pool unused")
    yield step("resume", "--pool unused")
    yield step("token create", "brief --role read")
    yield step("token list")
    yield step("token revoke", "brief")
    yield step("server add", f"it {route.options[1]}")
    yield step("server list")
    yield step("server remove", "it")


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def time_each(route: Route) -> dict[str, str]:
    times: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        for steps in (job_rpcs, admin_rpcs, commands):
            for name, action in steps(route):
                times.setdefault(name, []).append(milliseconds(action))
    medians = {name: statistics.median(each) for name, each in times.items()}
    return {name: f"{median:.1f}" if median < 10 else f"{median:,.0f}" for name, median in medians.items()}


def beside_calls(route: Route, action: Callable[[], object]) -> str:
    """Its time, and that of the slowest Run that another client makes meanwhile."""
    def probe() -> float:
        slowest = 0.0
        while not done.wait(0.005):
            slowest = max(slowest, milliseconds(lambda: prober.rpc("Run", job=echo(10))))
        return slowest
    done, prober = threading.Event(), Route(route.daemon, route.pb, route.tls)
    prober.rpc("Check")
    with ThreadPoolExecutor(1) as other:
        slowest = other.submit(probe)
        try:
            taken = milliseconds(action)
        finally:
            done.set()
    prober.close()
    return f"{taken:,.0f} ({slowest.result():,.0f})"


def time_in_bulk(route: Route) -> dict[str, str]:
    """Leaves as many jobs as it finds."""
    daemon, times = route.daemon, {}

    def time_alone(name: str, action: Callable[[], object]) -> None:
        times[name] = f"{milliseconds(action):,.0f}"

    def time_beside_calls(words: str, stdin: bytes = b"") -> None:
        times[f"poolctl {words}"] = beside_calls(route, lambda: route.ctl(words, stdin))

    route.ctl("remove --state cancelled,drained")
    for words in ("list --all --label kind=done", "list --all --json --label kind=done", "wait --pool echo",
                  "cancel --label kind=queued", "retry --label kind=queued", "remove --state cancelled"):
        time_beside_calls(words)
    time_alone("poolctl shutdown-now", lambda: route.ctl("shutdown-now --output left"))
    time_alone("poold, until it answers", lambda: daemon.start(*daemon.environment))
    time_beside_calls("drained")
    time_alone("poolctl shutdown --wait", lambda: route.ctl("shutdown --wait"))
    daemon.start(*daemon.environment)
    route.ctl("remove --state drained")
    time_beside_calls("batch --detach --jobs -", (daemon.home / "left").read_bytes())
    time_alone("poold, with its queue", lambda: daemon.start(*daemon.environment))
    return times


def print_columns(title: str, columns: dict[str, dict[str, str]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name in next(iter(columns.values()), ()):
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |", flush=True)


def main(binaries: Path, chosen: list[str]) -> None:
    each: dict[str, dict[str, str]] = {}
    in_bulk: dict[str, dict[str, str]] = {}
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        pb = generate(scratch)
        stocked = functools.cache(lambda queued: Stocked(binaries, scratch / str(queued), queued, stack))
        for name, queued in {"Empty": 0, "Empty, TLS": 0, "Full": 100_000, "Full, TLS": 100_000,
                             "Slow disk": 100_000, "Loaded": 100_000, "Tenfold": 1_000_000}.items():
            if chosen and name not in chosen:
                continue
            daemon = stocked(queued)
            daemon.start(*([f"LD_PRELOAD={binaries}/libslow_sync.so"] if name == "Slow disk" else []))
            route = Route(daemon, pb, tls=name.endswith("TLS"))
            with loaded(daemon) if name == "Loaded" else contextlib.nullcontext():
                each[name] = time_each(route)
            route.close()
            if queued and name != "Loaded":
                in_bulk[name] = time_in_bulk(route)
    print_columns("Milliseconds", each)
    print_columns("In bulk", in_bulk)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
