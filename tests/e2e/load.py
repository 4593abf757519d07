"""Clients whose jobs record their own starts, and what must hold of those whatever goes wrong."""

import collections
import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import eventually, state_of

# Some leave a process behind that only the shim can find.
JOB = ["sh", "-c", 'echo "$0" >> starts; case $0 in *7) setsid sleep 600 & sleep 0.05;; esac; echo "$0"']


def submit_one_by_one(daemon, done):
    """Resends with the same key until it hears an id. Returns the ids by name."""
    acknowledged = {}
    for name in (f"single-{number}" for number in itertools.count()):
        while name not in acknowledged:
            reply = daemon.ctl("submit", "--wait-for-room", "--key", name, "--", *JOB, name, status=None)
            assert reply.returncode in (0, 69), reply.err
            if reply.returncode == 0:
                acknowledged[name] = reply.out.strip()
        if done.is_set():
            return acknowledged


def submit_in_a_batch(daemon, prefix, done):
    """Returns the names that it sent, and those that came back as output."""
    with open(daemon.home / prefix, "w+") as output, open(daemon.home / f"{prefix}.err", "w+") as errors:
        batch = daemon.spawn("batch", "--", *JOB, stdout=output, stderr=errors)
        names = []
        while not done.wait(0.01):
            names.append(f"{prefix}-{len(names)}")
            batch.stdin.write(f"{names[-1]}\n".encode())
            batch.stdin.flush()
        batch.stdin.close()
        assert batch.wait() in (0, 1), errors.seek(0) or errors.read()[-2000:]
        output.seek(0)
        return names, output.read().split()


@contextlib.contextmanager
def checked_load(daemon):
    """Keeps three clients submitting, and checks the promises at the end."""
    done = threading.Event()
    with ThreadPoolExecutor() as clients:
        singles = clients.submit(submit_one_by_one, daemon, done)
        batches = [clients.submit(submit_in_a_batch, daemon, prefix, done) for prefix in ("a", "b")]
        try:
            eventually(lambda: {"a-0", "b-0"} <= set(daemon.starts()))
            yield
        finally:
            done.set()

    daemon.ctl("wait", "--all", status=None)
    jobs = daemon.json("list", "--all")
    by_name = {job["spec"]["command"]["argv"][-1]: job for job in jobs}
    starts = collections.Counter(daemon.starts())
    states = collections.Counter(map(state_of, jobs))
    print(f"{len(jobs)} jobs: {dict(states)}")

    assert len(by_name) == len(jobs), "a resend made a second job"
    assert set(states) <= {"SUCCEEDED", "LOST"}, [job for job in jobs if job["error"]]
    assert max(starts.values()) == 1
    succeeded = {name for name, job in by_name.items() if state_of(job) == "SUCCEEDED"}
    has_output = {name for name, job in by_name.items() if job["stdout_bytes"] != "0"}
    assert succeeded <= has_output <= set(starts)
    assert all(by_name[name]["id"] == job_id for name, job_id in singles.result().items())
    for batch in batches:
        names, printed = batch.result()
        assert set(names) <= set(by_name) and sorted(printed) == sorted(has_output.intersection(names))
