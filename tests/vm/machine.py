"""A virtual machine with no network, whose disk forgets everything when it ends."""

import base64
import json
import os
import shlex
import socket
import subprocess
import time
from pathlib import Path

FILES = Path(os.environ["POOLD_MACHINE"])
CONFIG = "/etc/poold/poold.toml"
PATIENCE = 180


class Machine:
    def __init__(self, scratch):
        package = scratch / "package.tar"
        subprocess.run(["tar", "-cf", package, "--transform=s,.*,poold.deb,", "-P",
                        os.environ["POOLD_PACKAGE"]], check=True)
        ours, theirs = socket.socketpair()
        self.console = scratch / "console"
        with theirs:
            self.qemu = subprocess.Popen(
                ["qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nic", "none", "-display", "none",
                 "-snapshot", "-kernel", FILES / "vmlinuz", "-initrd", FILES / "initrd.img",
                 "-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off",
                 "-drive", f"file={FILES}/disk,format=raw,if=virtio",
                 "-drive", f"file={package},format=raw,if=virtio",
                 "-serial", f"file:{self.console}", "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
                 "-serial", "chardev:agent"], pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL)
        ours.settimeout(PATIENCE)
        self.line = ours.makefile("rwb")
        ours.close()

    def await_boot(self):
        assert self.line.readline().endswith(b"ready\n"), self.console.read_text()

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
        self.line.close()

    def attempt(self, script, user=None):
        """The status and the output of a bash script."""
        if user:
            script = f"runuser -u {user} -- env XDG_RUNTIME_DIR=/run/user/$(id -u {user}) " \
                     f"bash -ec {shlex.quote(script)}"
        self.line.write(base64.b64encode(script.encode()) + b"\n")
        self.line.flush()
        status, _, output = self.line.readline().partition(b" ")
        return int(status), base64.b64decode(output).decode(errors="replace").strip()

    def run(self, script, status=0, user=None):
        actual, output = self.attempt(script, user)
        assert actual == status, f"{output}\n{self.attempt('journalctl -n 30 --no-pager')[1]}"
        return output

    def until(self, script, user=None):
        deadline = time.monotonic() + PATIENCE
        while (result := self.attempt(script, user))[0] != 0:
            assert time.monotonic() < deadline, f"{script}: {result[1]}"

    def write(self, path, text):
        self.run(f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} > {path}")

    def install(self):
        self.run("tar -xf /dev/vdb -C /root; dpkg -i /root/poold.deb")

    def unit(self, name):
        return self.run(f"systemctl show poold --value -p {name}")

    def job(self, job_id):
        return json.loads(self.run(f"poolctl --json show {job_id}"))

    def stats(self, pool="default"):
        return json.loads(self.run(f"poolctl --json stats --pool {pool}"))["pools"][0]

    def occupy(self, options=""):
        """Returns the id of a job that is running, and ends when /tmp/gate exists."""
        self.run("rm -f /tmp/gate /tmp/started")
        job_id = self.run(f"poolctl submit {options} --shell -- "
                          "'touch /tmp/started; until [ -e /tmp/gate ]; do sleep 0.2; done'")
        self.until("[ -e /tmp/started ]")
        return job_id
