"""The pool library in a project outside this tree, with none of the daemon's libraries to be found."""

import shutil
import subprocess

import pytest

from harness import ROOT

WITHOUT_THE_DAEMONS_LIBRARIES = [
    "-GNinja", "--no-warn-unused-cli",
    *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
      for name in ("PkgConfig", "Boost", "gRPC", "Protobuf", "spdlog", "GTest"))]

pytestmark = pytest.mark.source_only


def call(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the tree, as it is now."""
    return shutil.copytree(ROOT, tmp_path / "poold", ignore=shutil.ignore_patterns("build*", ".*"))


def example_output(tmp_path, option):
    example = shutil.copytree(ROOT / "examples/pool", tmp_path / "example")
    call("cmake", "-S", example, "-B", example / "build", *WITHOUT_THE_DAEMONS_LIBRARIES, option)
    call("cmake", "--build", example / "build")
    return call(example / "build/count_primes")


def test_find_package_gives_the_pool_after_an_install(tmp_path, source):
    call("cmake", "-S", source, "-B", source / "build", *WITHOUT_THE_DAEMONS_LIBRARIES,
         "-DPOOLD_BUILD_DAEMON=OFF")
    call("cmake", "--build", source / "build")
    call("cmake", "--install", source / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(source)
    assert example_output(tmp_path, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix") == "78498\n"


def test_fetch_content_gives_the_pool_from_a_git_url(tmp_path, source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=copy"]):
        call(*git, *step)
    assert example_output(tmp_path, f"-DPOOLD_REPOSITORY=file://{source}") == "78498\n"
