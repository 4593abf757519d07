"""The daemon's flags, files and socket."""

import socket
import sqlite3

import pytest

from harness import poold


def test_its_files_and_socket_are_its_owners_alone(running):
    running.ctl("run", "--", "seq", 100000)
    files = [running.state_dir, *running.state_dir.rglob("*")]
    assert len(files) > 5 and [file for file in files if file.stat().st_mode & 0o077] == []


@pytest.mark.sqlite
def test_it_follows_the_xdg_variables_and_is_found_without_the_runtime_one(daemon):
    state = {"XDG_STATE_HOME": str(daemon.home / "state")}
    daemon.start(env={**state, "XDG_RUNTIME_DIR": str(daemon.home / "run")})
    assert (daemon.home / "run/poold/poold.sock").is_socket()
    assert (daemon.home / "state/poold/poold.db").is_file()
    daemon.ctl("run", "--", "true", env=state)


def test_poolctl_never_falls_back_from_a_personal_daemon_that_is_down(running):
    running.stop()
    assert str(running.socket) in running.ctl("stats", status=69).err


@pytest.mark.sqlite
def test_flags_override_the_file_and_odd_paths_work(daemon):
    odd = "a b%20?#.sock"
    daemon.start(config='listen = ["unix:ignored.sock"]\nstate_dir = "ignored"',
                 args=["--state-dir", "kept", "--listen", f"unix:{odd}", "--listen", "unix:two"])
    daemon.ctl("stats", "--server", f"unix:../{odd}")
    daemon.ctl("stats", env={"POOLD_SERVER": f"unix://{daemon.home}/two"})
    assert (daemon.home / "kept/poold.db").exists() and not list(daemon.home.rglob("ignored*"))


@pytest.mark.parametrize("check", [[], ["--check-config"]])
@pytest.mark.sqlite
def test_a_broken_config_gets_one_message_and_status_78_and_creates_nothing(daemon, check):
    daemon.configure("[pools.default]\ncore_sise = 2\n")
    assert poold(daemon, *check, status=78) == (
        f"poold: {daemon.config}:2: pools.default.core_sise: unknown key; "
        "the nearest valid one is 'core_size'\n")
    assert not daemon.state_dir.exists()


def test_a_missing_config_a_bad_address_and_an_unknown_flag_are_refused(daemon):
    assert "cannot open missing.toml" in poold(daemon, "--config", "missing.toml", status=78)
    assert "unix:PATH" in poold(daemon, "--listen", "7411", status=78)
    assert "the limit is 107" in poold(daemon, "--listen", "unix:/" + "x" * 107, status=78)
    assert "--help" in poold(daemon, "--frobnicate", status=64)


def test_it_starts_over_what_a_crash_left_and_a_second_daemon_is_refused(running):
    running.crash()
    assert running.socket.is_socket()
    running.start()
    for arguments in (["--listen", "unix:other.sock"], ["--state-dir", "other"]):
        assert "another poold is already using" in poold(running, *arguments, status=1)
    running.ctl("run", "--", "true")


def test_it_takes_no_path_that_is_someone_elses(daemon):
    (daemon.home / "notes").write_text("precious")
    assert "is not a socket" in poold(daemon, "--listen", "unix:notes", status=1)
    assert (daemon.home / "notes").read_text() == "precious"
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(daemon.home / "taken"))
        other.listen()
        assert "another program is listening" in poold(daemon, "--listen", "unix:taken", status=1)


@pytest.mark.sqlite
def test_a_newer_store_is_refused_untouched(running):
    running.stop()
    database = running.state_dir / "poold.db"
    connection = sqlite3.connect(database)
    connection.execute("PRAGMA user_version = 999")
    connection.close()
    before = database.read_bytes()
    assert "use a newer poold" in poold(running, status=1) and database.read_bytes() == before
