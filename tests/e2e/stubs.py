"""A Python client's modules, generated from the .proto files."""

import importlib
import shutil
import subprocess
import sys
import types
from pathlib import Path

PROTOS = Path(__file__).resolve().parents[2] / "proto"
MODULES = {
    "job": "poold.v1.job_pb2", "error": "poold.v1.error_pb2", "pool": "poold.v1.pool_pb2",
    "jobs": "poold.v1.job_service_pb2", "jobs_rpc": "poold.v1.job_service_pb2_grpc",
    "admin": "poold.v1.admin_service_pb2", "admin_rpc": "poold.v1.admin_service_pb2_grpc",
    "health": "grpc.health.v1.health_pb2", "health_rpc": "grpc.health.v1.health_pb2_grpc",
    "reflection": "grpc.reflection.v1alpha.reflection_pb2",
    "reflection_rpc": "grpc.reflection.v1alpha.reflection_pb2_grpc",
    "status": "google.rpc.status_pb2", "details": "google.rpc.error_details_pb2"}


def generate(directory: Path) -> types.SimpleNamespace:
    subprocess.run(
        ["protoc", f"-I{PROTOS}", f"--python_out={directory}", f"--grpc_out={directory}",
         f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}", *PROTOS.rglob("*.proto")],
        check=True)
    sys.path.insert(0, str(directory))
    for package in ("google", "grpc"):  # Both are installed as well.
        module = importlib.import_module(package)
        module.__path__ = [*module.__path__, str(directory / package)]
    return types.SimpleNamespace(
        directory=directory, **{name: importlib.import_module(module) for name, module in MODULES.items()})
