"""A daemon with a given number of jobs in its store, and the two ways to reach it."""

import contextlib
import os
import subprocess
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc

from rounds import call, free_port, serving


class Stocked:
    """It has `queued` jobs in the paused pool `held`, and ten times as many that have finished. Those in
    the queue have the label kind=queued, and the newest tenth of the others kind=done."""

    def __init__(self, binaries: Path, home: Path, queued: int, stack: contextlib.ExitStack) -> None:
        self.binaries, self.home, self.queued = binaries, home, queued
        self.socket, self.port = f"unix:{home}/sock", free_port()
        self.process = stack.enter_context(contextlib.ExitStack())
        home.mkdir()
        (home / "poold.toml").write_text(f"""state_dir = "state"
            listen = ["{self.socket}", "127.0.0.1:{self.port}"]
            retention.jobs = {20 * queued + 1_000_000}
            pools.held = {{queue_capacity = "unbounded", queue_bytes = "4GiB"}}
            pools.unused = {{}}""")
        self.poold: list[str | Path] = [binaries / "poold", "--config", home / "poold.toml"]
        (home / "ca.pem").write_bytes(subprocess.run(
            [*self.poold, "--make-certificate", "127.0.0.1"], capture_output=True, check=True).stdout)
        self.start()
        (home / "token").write_text(self.poolctl("token", "create", "far", "--role", "admin"))
        self.poolctl("pause", "--pool", "held")
        if queued:
            call(*self.stream(9 * queued))
            lines = "".join(f"{os.urandom(20).hex()}\n" for _ in range(queued))
            self.poolctl("batch", "--label", "kind=done", "--handler", "echo", stdin=lines)
            self.poolctl("batch", "--label", "kind=queued", "--pool", "held", "--detach", "true", stdin=lines)

    def start(self, *environment: str) -> None:
        self.process.close()
        self.environment = environment
        self.process.enter_context(serving(self.port, "env", *environment, *self.poold))
        self.poolctl("stats")

    def poolctl(self, *arguments: str, stdin: str = "") -> str:
        return call(self.binaries / "poolctl", "--server", self.socket, *arguments, stdin=stdin)

    def stream(self, jobs: int) -> list[str | Path]:
        return [self.binaries / "load", "stream", self.socket, str(jobs), "100", "10000", "echo"]


class Route:
    """poolctl and the generated client, by the Unix socket or else by TLS with a token."""

    def __init__(self, daemon: Stocked, pb: types.SimpleNamespace, tls: bool = False) -> None:
        self.daemon, self.pb, self.tls = daemon, pb, tls
        self.options: list[str | Path] = ["--server", daemon.socket]
        own_connection = [("grpc.use_local_subchannel_pool", 1)]
        channel = grpc.insecure_channel(daemon.socket, own_connection)
        if tls:
            ca, token, address = daemon.home / "ca.pem", daemon.home / "token", f"127.0.0.1:{daemon.port}"
            self.options = ["--server", address, "--ca", ca, "--token-file", token]
            channel = grpc.secure_channel(address, grpc.composite_channel_credentials(
                grpc.ssl_channel_credentials(ca.read_bytes()),
                grpc.access_token_call_credentials(token.read_text().strip())), own_connection)
        self.services = [(pb.jobs_rpc.JobServiceStub(channel), "poold.v1.JobService"),
                         (pb.admin_rpc.AdminServiceStub(channel), "poold.v1.AdminService"),
                         (pb.health_rpc.HealthStub(channel), "grpc.health.v1.Health"),
                         (pb.reflection_rpc.ServerReflectionStub(channel),
                          "grpc.reflection.v1alpha.ServerReflection")]
        self.close = channel.close
        self.env = {"HOME": str(daemon.home), "PATH": "/usr/bin:/bin", "TERM": "xterm"}

    def command(self, words: str) -> list[str | Path]:
        is_saved = words.startswith("server")
        return [self.daemon.binaries / "poolctl", *self.options[2 if is_saved else 0:], *words.split()]

    def ctl(self, words: str, stdin: bytes = b"", status: int = 0) -> bytes:
        done = subprocess.run(self.command(words), input=stdin, capture_output=True, env=self.env,
                              cwd=self.daemon.home)
        assert done.returncode == status, f"{words}: {done.stderr[-500:]!r}"
        return done.stdout

    def rpc(self, method: str, /, **fields: object) -> Any:
        stub, service = next(each for each in self.services if hasattr(each[0], method))
        described = self.pb.job.DESCRIPTOR.pool.FindServiceByName(service).methods_by_name[method]
        request = described.input_type._concrete_class(**fields)
        send = getattr(stub, method)
        is_duplex = isinstance(send, grpc.StreamStreamMultiCallable)
        return send(iter([request]) if is_duplex else request, timeout=300)

    def first(self, method: str, /, **fields: object) -> None:
        """Of a stream that has no end."""
        replies = self.rpc(method, **fields)
        next(replies)
        replies.cancel()


@contextlib.contextmanager
def loaded(daemon: Stocked) -> Iterator[None]:
    """While another client streams jobs to it as fast as it can."""
    with subprocess.Popen(daemon.stream(100_000_000)) as load:
        try:
            yield
            assert load.poll() is None
        finally:
            load.terminate()
