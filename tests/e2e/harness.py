"""Starts the real binaries, each daemon in a home of its own."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from postgres import query

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("POOLD_BIN", ROOT / "build" / "bin")).resolve()
SANITIZED = b"__asan_init" in (BIN / "poold-launcher").read_bytes()
PATIENCE = int(os.environ.get("POOLD_PATIENCE", 60))  # Seconds. Less makes a failing test end sooner.
GRPCURL = shutil.which("grpcurl", path=f"{ROOT}/build/tools/bin:{os.environ['PATH']}")
PUPPET = ["/usr/bin/python3", "-IS", str(Path(__file__).with_name("puppet.py"))]


def unless_sanitized(reason):
    """Marks a test that only the ordinary build can run."""
    return pytest.mark.skipif(SANITIZED, reason=reason)


def eventually(condition, what="the condition"):
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.005)
    return result


def state_and_parent_of(pid):
    """A process that has gone is given as a zombie with no parent."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rsplit(b")", 1)[1].split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return "Z", None
    return state.decode(), int(parent)


def is_alive(pid):
    return state_and_parent_of(pid)[0] not in "ZX"


def children_of(pid):
    everyone = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [each for each in everyone if state_and_parent_of(each)[1] == pid]


def descendants_of(pid):
    return [each for child in children_of(pid) for each in (child, *descendants_of(child))]


def state_of(job):
    return job["state"].removeprefix("JOB_STATE_")


def addresses_of(*daemons):
    return ",".join(f"unix:{daemon.socket}" for daemon in daemons)


def table(name, keys):
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def poold(daemon, *arguments, status):
    """Runs a daemon that is to exit by itself, and returns its stderr."""
    done = subprocess.run([BIN / "poold", *arguments], env=daemon.env, cwd=daemon.home, text=True,
                          capture_output=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done.stderr


class Daemon:
    """A personal daemon, and poolctl as its owner would run it."""

    def __init__(self, home, store=None):
        self.home = Path(home)
        self.work = self.home / "work"
        self.work.mkdir(exist_ok=True)
        self.state_dir = self.home / ".local/state/poold"
        self.socket = self.state_dir / "poold.sock"
        self.config = self.home / ".config/poold/poold.toml"
        self.env = {"HOME": str(self.home), "PATH": f"{BIN}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.process = None
        self.clients = []
        self.store = store
        self.whole_queue = bool(store)  # So that it stops as a daemon with a store to itself does.
        if store:
            self.configure("")

    # The daemon.

    def configure(self, text):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        needs_store = self.store and not text.startswith("store = ")
        self.config.write_text(f'store = "{self.store}"\n{text}' if needs_store else text)

    def start(self, pool=None, *, config=None, args=(), env=None, prefix=(), program=BIN / "poold",
              **popen):
        """`pool` is the keys of the default pool, and `config` a whole file."""
        if pool is not None:
            config = table("pools.default", pool)
        if config is not None:
            self.configure(config)
        ready_before = self.log().count("listening on")
        with open(self.home / "log", "ab") as log:
            self.process = subprocess.Popen(
                [*prefix, program, *args], env={**self.env, **(env or {})}, cwd=self.home,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, **popen)
        eventually(lambda: self.log().count("listening on") > ready_before
                   or self.process.poll() is not None, "the daemon to start")
        assert self.process.poll() is None, self.log()
        return self

    def puppet_config(self, **keys):
        """For the handler `puppet`, which does what each payload says."""
        return table("handlers.puppet", {"command": PUPPET, "work_dir": str(self.work), "core_size": 1,
                                         **keys})

    def port(self):
        """The TCP port that it listens on."""
        return int(re.findall(r"listening on .*:(\d+)", self.log())[-1])

    def log(self):
        log = self.home / "log"
        return log.read_text(errors="replace") if log.exists() else ""

    def exit_status(self):
        return self.process.wait(PATIENCE)

    def stop(self):
        self.process.terminate()
        assert self.exit_status() == 0, self.log()

    def crash(self):
        self.process.kill()
        self.exit_status()

    def reload(self):
        reloads_before = self.log().count("configuration")
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: self.log().count("configuration") > reloads_before, "the reload")

    def close(self):
        """Stops all that the test started, and checks that the daemon stops cleanly."""
        for client in self.clients:
            with client:
                client.kill()
        if self.process and self.process.poll() is None:
            try:
                self.process.send_signal(signal.SIGTERM)
                self.process.send_signal(signal.SIGINT)  # The second signal skips the wait.
                assert self.exit_status() == 0, self.log()
            finally:
                self.crash()
        assert "Sanitizer" not in self.log() and "runtime error" not in self.log(), self.log()

    def is_listening(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def memory(self, field="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(field + ":")[1].split()[0]) * 1024

    # The store.

    def sql(self, statement):
        """The first value of each row."""
        if self.store:
            return query(self.store, "SET search_path = poold; " + statement).splitlines()
        with contextlib.closing(sqlite3.connect(self.state_dir / "poold.db")) as store:
            return [str(row[0]) for row in store.execute(statement)]

    def bulky_outputs(self):
        """The streams that are kept apart from their jobs, each as ID-ATTEMPT.STREAM."""
        if self.store:
            return self.sql("""
                SELECT DISTINCT job || '-' || attempt || (ARRAY['.stdout', '.stderr'])[stream + 1]
                FROM output_pieces ORDER BY 1""")
        return sorted(file.name for file in self.state_dir.glob("output/*.std*"))

    # poolctl.

    def _command(self, args, env, options):
        if self.whole_queue and {"shutdown", "shutdown-now"} & set(args[:1]):
            args = (*args, "--whole-queue")
        command = [BIN / "poolctl", *(a if isinstance(a, bytes) else str(a) for a in args)]
        return {"args": command, "env": {**self.env, **(env or {})}, "cwd": self.work, **options}

    def ctl(self, *args, status=0, input=b"", env=None, **options):
        """Runs poolctl, and checks its exit status unless `status` is None."""
        done = subprocess.run(
            input=input.encode() if isinstance(input, str) else input, capture_output=True,
            timeout=5 * PATIENCE, **self._command(args, env, options))
        done.out = done.stdout.decode(errors="replace")
        done.err = done.stderr.decode(errors="replace")
        assert status in (None, done.returncode), f"{done.returncode}: {done.err}\n{self.log()}"
        return done

    def spawn(self, *args, env=None, **options):
        """Starts poolctl in the background."""
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        self.clients.append(subprocess.Popen(**self._command(args, env, {**pipes, **options})))
        return self.clients[-1]

    def json(self, *args, **options):
        return [json.loads(line) for line in self.ctl("--json", *args, **options).out.splitlines()]

    def submit(self, *args, **options):
        return int(self.ctl("submit", *args, **options).out)

    def call(self, payload, *args, handler="puppet", **options):
        return self.ctl("call", handler, *args, input=payload, **options)

    def detach(self, payload, *args, **options):
        return int(self.call(payload, "--detach", *args, **options).out)

    def job(self, job_id):
        return self.json("show", job_id)[0]

    def state(self, job_id):
        return state_of(self.job(job_id))

    def states(self):
        """Of every job, oldest first."""
        return [state_of(job) for job in reversed(self.json("list", "--all"))]

    def await_state(self, job_id, state):
        eventually(lambda: self.state(job_id) == state, f"job {job_id} to be {state}")

    def stats(self, pool="default"):
        return self.json("stats", "--pool", pool)[0]["pools"][0]

    def await_stats(self, pool="default", **expected):
        eventually(lambda: expected.items() <= self.stats(pool).items(), str(expected))

    # Jobs that wait to be let go.

    def blocked(self, name="job", gate="gate"):
        """A command that notes its start in `starts`, and ends when `gate` is opened."""
        script = 'echo "$0" >> starts; until [ -e "$1" ]; do sleep 0.02; done'
        return ["sh", "-c", script, str(name), gate]

    def submit_blocked(self, *options, name="job", gate="gate"):
        return self.submit(*options, "--", *self.blocked(name, gate))

    def occupy(self, *options, gate="gate"):
        """Submits a blocked job, and returns once it runs."""
        started = len(self.starts())
        job_id = self.submit_blocked(*options, gate=gate)
        eventually(lambda: len(self.starts()) > started, "the job to start")
        return job_id

    def open_gate(self, gate="gate"):
        (self.work / gate).touch()

    def starts(self):
        starts = self.work / "starts"
        return starts.read_text().split() if starts.exists() else []

    def await_line(self, name):
        """The first line of a file that a job writes."""
        file = self.work / name
        eventually(lambda: file.exists() and file.read_text().endswith("\n"), name)
        return file.read_text().splitlines()[0]
