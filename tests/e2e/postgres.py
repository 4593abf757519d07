"""A PostgreSQL server of the tests' own, on loopback."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

# scripts/test unpacks Debian's there.
UNPACKED = Path(__file__).resolve().parents[2] / "build/unpacked"
PROGRAMS = UNPACKED / "usr/lib/postgresql/15/bin"


class Postgres:
    def __init__(self, *settings: str, parent: str | None = None) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="poold-pg-", dir=parent))
        self.settings = [f"-c{setting}" for setting in settings]
        self.names = (f"store{number}" for number in itertools.count())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        # It refuses to run as root, and another account may be unable to reach the checkout.
        for part in ("usr/lib/postgresql", "usr/share/postgresql"):
            shutil.copytree(UNPACKED / part, self.home / part,
                            ignore=shutil.ignore_patterns("bitcode", "man"))
        self.programs = self.home / PROGRAMS.relative_to(UNPACKED)
        self.user = None if os.geteuid() else "nobody"
        if self.user:
            shutil.chown(self.home, self.user)
        with self.launch("initdb", "--auth=trust", "--username=poold", "--no-sync", "--no-locale") as initdb:
            assert initdb.wait() == 0, self.log()
        self.start()

    def launch(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with open(self.home / "log", "ab") as log:
            return subprocess.Popen(
                [self.programs / program, "-D", "data", *arguments], cwd=self.home, stdout=log, stderr=log,
                user=self.user, group=self.user and "nogroup", extra_groups=[] if self.user else None)

    def log(self) -> str:
        return (self.home / "log").read_text(errors="replace")

    def start(self) -> None:
        self.process = self.launch("postgres", "-h", "127.0.0.1", "-k", "", "-p", str(self.port),
                                   *self.settings)
        while subprocess.run([PROGRAMS / "pg_isready", "-qd", self.url("postgres")]).returncode:
            assert self.process.poll() is None, self.log()
            time.sleep(0.02)

    def stop(self) -> None:
        """As in a crash: what it has not written is lost."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.home)

    def url(self, database: str) -> str:
        return f"postgresql://poold@127.0.0.1:{self.port}/{database}"

    def new_database(self) -> str:
        """Returns its URL."""
        name = next(self.names)
        query(self.url("postgres"), f"CREATE DATABASE {name} STRATEGY file_copy")
        return self.url(name)

    def drop(self, url: str) -> None:
        query(self.url("postgres"), f"DROP DATABASE {url.rsplit('/', 1)[1]} WITH (FORCE)")


def query(url: str, sql: str) -> str:
    return subprocess.run([PROGRAMS / "psql", "-XqAt", url, "-c", sql], check=True, stdout=subprocess.PIPE,
                          text=True).stdout.strip()
