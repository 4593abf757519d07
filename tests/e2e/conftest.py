import contextlib
import importlib
import shutil
import subprocess
import sys
import tempfile
import types

import pytest

from harness import ROOT, Daemon


@pytest.fixture
def new_daemon():
    """Makes daemons that have not started. Their homes are short, to fit a socket's path."""
    with contextlib.ExitStack() as cleanup:
        def make():
            made = Daemon(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="poold-")))
            cleanup.callback(made.close)
            return made
        yield make


@pytest.fixture
def daemon(new_daemon):
    """A daemon for the test to start."""
    return new_daemon()


@pytest.fixture
def running(daemon):
    """A daemon with the default configuration."""
    return daemon.start()


@pytest.fixture
def single(daemon):
    """A daemon with one worker."""
    return daemon.start({"core_size": 1})


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """The modules of a Python client, generated from the .proto files."""
    out = tmp_path_factory.mktemp("generated")
    protos = ROOT / "proto"
    subprocess.run(
        ["protoc", f"-I{protos}", f"--python_out={out}", f"--grpc_out={out}",
         f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}",
         *protos.rglob("*.proto")], check=True)
    sys.path.insert(0, str(out))
    for package in ("google", "grpc"):  # Both are installed as well.
        module = importlib.import_module(package)
        module.__path__ = [*module.__path__, str(out / package)]
    modules = {
        "job": "poold.v1.job_pb2", "error": "poold.v1.error_pb2", "pool": "poold.v1.pool_pb2",
        "jobs": "poold.v1.job_service_pb2", "jobs_rpc": "poold.v1.job_service_pb2_grpc",
        "admin": "poold.v1.admin_service_pb2", "admin_rpc": "poold.v1.admin_service_pb2_grpc",
        "health": "grpc.health.v1.health_pb2", "health_rpc": "grpc.health.v1.health_pb2_grpc",
        "reflection": "grpc.reflection.v1alpha.reflection_pb2",
        "status": "google.rpc.status_pb2", "details": "google.rpc.error_details_pb2"}
    return types.SimpleNamespace(
        directory=out, **{name: importlib.import_module(module) for name, module in modules.items()})


@pytest.fixture
def connect(generated):
    """Connects the generated client to a daemon."""
    from python_client import PythonClient
    with contextlib.ExitStack() as cleanup:
        yield lambda *where: cleanup.enter_context(PythonClient(generated, *where))
