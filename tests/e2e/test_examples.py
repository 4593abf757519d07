"""The examples do what they say, and so does an install."""

import gzip
import json
import shutil
import subprocess

import pytest

from harness import BIN, ROOT, eventually
from remote import certify, listen, token


@pytest.fixture
def handlers(daemon):
    copy = shutil.copytree(ROOT / "examples/handlers", daemon.home / "handlers")
    shutil.copy(BIN / "sort_lines", copy)
    return daemon.start(args=["--config", copy / "poold.toml"])


def test_the_python_handler(handlers):
    assert "UnicodeDecodeError" in handlers.call(b"\xff", handler="top-words", status=1).err
    text = "Über den über DEN über alles"
    assert json.loads(handlers.call(text, handler="top-words").out) == {"über": 3, "den": 2, "alles": 1}


def test_the_shell_handler(handlers):
    data = bytes(range(256)) * 4000
    assert "not in gzip format" in handlers.call("plain", handler="gunzip", status=1).err
    assert handlers.call(gzip.compress(data), handler="gunzip").stdout == data


def test_the_cpp_handler(handlers):
    lines = [f"{number}\n" for number in range(50_000)]
    for text in (lines, lines[:3], []):
        assert handlers.call("".join(text), handler="sort-lines").out == "".join(sorted(text))


def test_the_embedding_server_and_its_client(daemon):
    daemon.start(program=BIN / "factor_server",
                 config="handlers.factor = {core_size = 1, queue_capacity = 1}")
    assert daemon.call("91", handler="factor").out == "7 13"
    assert "expected a number above 1" in daemon.call("x", handler="factor", status=1).err
    assert "timed-out" in daemon.call(str(2**64 - 59), "--timeout", "100ms", handler="factor", status=1).err
    # The pool is too small for these, so the client has to back off.
    factors = subprocess.check_output([BIN / "factor_client", *(str(2**n) for n in range(1, 41))],
                                      env=daemon.env)
    assert factors.decode().splitlines() == [" ".join("2" * n) for n in range(1, 41)]
    assert int(daemon.stats("factor")["rejected_count"]) > 0


@pytest.fixture
def python(daemon, generated):
    """Starts a Python example as a remote client."""
    def start(script, *args):
        env = {"PYTHONPATH": str(generated.directory), "POOLD_SERVER": daemon.address,
               "POOLD_CA": str(authority), "POOLD_TOKEN": token(daemon, "py", "run")}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        daemon.clients.append(subprocess.Popen(
            ["/usr/bin/python3", "-B", ROOT / "examples/python" / script, *args], env=env, **pipes))
        return daemon.clients[-1]
    authority = certify(daemon, "127.0.0.1")
    listen(daemon, daemon.puppet_config(queue_capacity=0))
    return start


def test_the_python_client_that_submits(python):
    client = python("submit.py", "sh", "-c", "echo out; echo err >&2; exit 3")
    assert client.communicate() == (b"out\n", b"err\njob 1: JOB_STATE_FAILED\n") and client.returncode == 1


def test_the_python_client_that_backs_off(daemon, python):
    daemon.detach("block")
    eventually(daemon.starts)
    client = python("back_off.py", "puppet")
    client.stdin.write(b"bytes 2000000")
    client.stdin.close()
    assert b"saturated" in client.stderr.readline()
    daemon.open_gate()
    assert client.stdout.read() == bytes(2_000_000) and client.wait() == 0


def test_the_python_client_that_streams(python):
    lines = b"".join(b"say %d\n" % number for number in range(1, 1201))
    results, errors = python("stream.py", "puppet").communicate(lines + b"error no")
    assert sorted(results.splitlines()) == sorted(b"%d %d" % (n, n) for n in range(1, 1201))
    assert errors == b"line 1201: no\n"


@pytest.mark.installs
def test_an_install_runs_jobs_and_a_project_outside_can_embed_it(daemon, tmp_path):
    prefix, example = tmp_path / "prefix", shutil.copytree(ROOT / "examples/server", tmp_path / "example")
    for step in (["--install", BIN.parent, "--prefix", prefix],
                 ["-S", example, "-B", example / "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"],
                 ["--build", example / "build"]):
        subprocess.run(["cmake", *step], check=True)
    unit = prefix / "lib/systemd/system/poold.service"
    assert f"ExecStart={prefix}/bin/poold --system" in unit.read_text()
    for program in (prefix / "bin/poold", example / "build/factor_server"):
        daemon.start(program=program)
        assert subprocess.check_output([prefix / "bin/poolctl", "run", "echo", "hi"],
                                       env=daemon.env) == b"hi\n"
        daemon.stop()
    daemon.start(program=example / "build/factor_server")
    assert subprocess.check_output([example / "build/factor_client", "91"], env=daemon.env) == b"7 13\n"


@pytest.mark.parametrize("words, offered", [
    ("poolctl shut", "shutdown shutdown-now"), ("poolctl token re", "revoke"), ("poolctl run --mem",
                                                                                "--memory")])
def test_bash_completes_subcommands_and_options(daemon, words, offered):
    script = f"""source {ROOT}/deploy/completions/poolctl.bash
                 COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                 _poolctl poolctl "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], env=daemon.env, text=True).strip() == offered
