"""Clients that ride through a restart, and stores that are found damaged."""

import os
import shutil
import signal
import subprocess

import pytest

from harness import PATIENCE, ROOT, eventually, poold
from postgres import query


@pytest.fixture(params=["stop", "crash"])
def restart(request, single):
    """Restarts `single` while its one worker is blocked, which loses that job."""
    single.configure('stop_timeout = 0\npools.default = {core_size = 1, queue_capacity = 5}')
    single.reload()
    single.occupy()

    def go():
        getattr(single, request.param)()
        single.open_gate()
        single.start()
    return go


def test_run_wait_and_logs_follow_a_queued_job_across_a_restart(single, restart):
    runner = single.spawn("run", "--shell", "--", "echo out; exit 3")
    single.await_stats(queue_size=1)
    single.ctl("cancel", single.submit("--", "true"))
    waiter = single.spawn("--json", "wait", 2, 3)
    follower = single.spawn("--json", "logs", "-f", "--tail", 5, 2)
    for client in (waiter, follower):
        client.stdout.readline()  # It has reached the daemon.
    restart()
    assert (runner.stdout.read(), runner.wait()) == (b"out\n", 3)
    assert waiter.wait() == 1 and b"exit status 3" in waiter.stderr.read()
    assert follower.stdout.read().count(b"b3V0Cg==") == 1 and follower.wait() == 0


def test_a_batch_runs_each_line_once_and_in_order_across_a_restart(single, restart):
    batch = single.spawn("batch", "--keep-order", "--shell", "--", "echo {} | tee -a ran")
    lines = b"".join(b"%d\n" % number for number in range(100))
    batch.stdin.write(lines[:100])
    batch.stdin.flush()
    eventually(lambda: single.stats()["waiting_count"] > 0)
    restart()
    assert batch.communicate(lines[100:]) == (lines, b"") and batch.returncode == 0
    assert (single.work / "ran").read_bytes() == lines


def test_run_is_still_attached_after_a_restart(single, restart):
    runner = single.spawn("run", "--shell", "--", "echo started; sleep 600")
    single.await_stats(queue_size=1)
    restart()
    assert runner.stdout.readline() == b"started\n"
    runner.terminate()
    single.await_state(2, "CANCELLED")


def test_reading_a_large_output_goes_on_without_a_gap_or_a_repeat(running):
    running.ctl("wait", running.submit("--", "seq", 5_000_000))
    reader = running.spawn("logs", 1)
    start = reader.stdout.read(1000)
    running.crash()
    running.start()
    assert start + reader.stdout.read() == subprocess.check_output(["seq", "5000000"])


def test_a_client_whose_daemon_stays_away_says_what_it_has_and_what_is_left(daemon):
    daemon.start({"core_size": 2})
    batch = daemon.spawn("--patience", "100ms", "batch", "-k", "-j", 2, "--commands", "-")
    batch.stdin.write(b"sleep 600\necho two\nsleep 600\n")
    batch.stdin.close()
    daemon.await_stats(task_count="3", active_count=2)
    daemon.crash()
    assert batch.wait() == 69 and batch.stdout.read() == b"two\n"
    assert b"unfinished jobs: 1" in batch.stderr.read()


@pytest.mark.sqlite
def test_a_client_does_not_take_another_stores_job_for_its_own(running):
    runner = running.spawn("run", "--shell", "--", "echo mine; sleep 600")
    assert runner.stdout.readline() == b"mine\n"
    runner.send_signal(signal.SIGSTOP)
    running.crash()
    running.start(args=["--state-dir", "other"]).ctl("run", "--", "echo", "someone else's output")
    runner.send_signal(signal.SIGCONT)
    assert (runner.wait(), runner.stdout.read()) == (69, b"") and b"another store" in runner.stderr.read()


def test_a_job_begun_while_the_socket_is_missing_never_runs_without_its_directory(daemon):
    os.mkfifo(daemon.work / "input")
    client = daemon.spawn("--server", f"unix:{daemon.socket}", "run", "--stdin", "input", "--", "pwd")
    assert client.wait(PATIENCE) == 69  # Without going on to wait for its input.


def test_wait_hears_of_every_job_from_a_daemon_that_exits_after_the_last(single):
    single.occupy()
    single.ctl("batch", "--detach", "--", "true", input="x\n" * 300)
    waiter = single.spawn("--json", "--patience", 0, "wait", "--all")
    single.ctl("cancel", 301)
    waiter.stdout.readline()
    single.ctl("shutdown")
    single.open_gate()
    assert len(waiter.stdout.readlines()) == 300 and waiter.wait() == 1


@pytest.mark.sqlite
def test_a_torn_log_loses_only_what_was_being_written(single):
    single.occupy()
    single.submit("--", "true")
    single.crash()
    log = single.state_dir / "poold.db-wal"
    log.write_bytes(log.read_bytes() + log.read_bytes()[32:3000])
    single.start().ctl("wait", 2)


@pytest.mark.parametrize("offset", [0, 3 * 4096])
@pytest.mark.sqlite
def test_a_damaged_store_is_refused_untouched(running, offset):
    running.ctl("run", "--", "true")
    running.stop()
    database = running.state_dir / "poold.db"
    damaged = bytearray(database.read_bytes())
    damaged[offset:offset + 200] = b"\xAA" * 200
    database.write_bytes(damaged)
    error = poold(running, status=1)
    assert str(database) in error and "damaged" in error and database.read_bytes() == damaged


@pytest.mark.sqlite
def test_a_large_store_is_not_read_whole_but_its_queue_is_checked(running):
    running.submit("--delay", "1h", "--", "true")
    running.stop()
    queue, = running.sql("SELECT rootpage FROM sqlite_schema WHERE name = 'unfinished'")
    pages = 300_000  # Nearly all of which are holes, and would fail a check of the whole.
    with open(running.state_dir / "poold.db", "r+b") as database:
        database.truncate(pages * 4096)
        os.pwrite(database.fileno(), pages.to_bytes(4, "big"), 28)
        assert running.start().states() == ["SCHEDULED"]
        running.stop()
        os.pwrite(database.fileno(), b"\x01\x00", (int(queue) - 1) * 4096 + 1)  # Its first free block.
    assert "it is damaged" in poold(running, status=1)


@pytest.mark.sqlite
def test_a_store_of_format_1_opens_whole(daemon):
    shutil.copytree(ROOT / "tests/fixtures/store-1", daemon.state_dir)
    daemon.start().ctl("wait", 6, 7)
    assert daemon.states() == [
        "SUCCEEDED", "FAILED", "CANCELLED", "DRAINED", "LOST", "SUCCEEDED", "SUCCEEDED"]
    assert daemon.ctl("logs", 1).stdout == b"".join(b"%d\n" % number for number in range(1, 8001))
    assert (daemon.ctl("logs", 2).err, daemon.job(2)["exit_code"]) == ("small\n", 3)
    assert [daemon.ctl("logs", job).stdout for job in (6, 7)] == [b"input", b"\xff\n"]
    assert daemon.json("drained")[0]["command"]["argv"] == ["echo", "drained"]
    assert daemon.stats()["overridden"] == ["core_size", "max_size"]
    assert "belongs to job 2" in daemon.ctl("submit", "--key", "two", "--", "true", status=64).err
    assert daemon.submit("--", "true") == 8


@pytest.mark.sqlite
@pytest.mark.parametrize("format", [2, 3])
def test_a_store_of_a_later_format_opens_whole(daemon, format):
    shutil.copytree(ROOT / f"tests/fixtures/store-{format}", daemon.state_dir)
    assert daemon.start().states() == [
        "SUCCEEDED", "SUCCEEDED", "FAILED", "FAILED", "SCHEDULED", "SCHEDULED", "QUEUED", "SCHEDULED"]
    assert daemon.ctl("logs", 1).stdout == b"".join(b"%d\n" % number for number in range(1, 8001))
    assert daemon.ctl("logs", 2).out == "payload"
    assert [daemon.ctl("logs", "--attempt", attempt, 3).out for attempt in (1, 2)] == ["1\n", "2\n"]
    assert [job["id"] for job in daemon.json("list", "--label", "team=a")] == ["4", "3"]
    assert "belongs to job 2" in daemon.ctl("submit", "--key", "two", "--", "true", status=64).err
    assert [job["id"] for job in daemon.json("list", "--pool", "echo")] == ["2"]
    assert "reporter" in daemon.ctl("token", "list").out and daemon.stats()["paused"]
    daemon.ctl("resume")
    daemon.ctl("wait", 7, 8)
    assert daemon.ctl("logs", 7).out == "input"
    daemon.ctl("cancel", 5)
    daemon.ctl("wait", 6, status=1)
    assert daemon.ctl("retry", "--state", "failed").out == "9\n"


@pytest.mark.postgres
def test_a_shared_store_of_format_1_opens_whole(daemon):
    query(daemon.store, (ROOT / "tests/fixtures/shared-store-1.sql").read_text())
    assert daemon.start().states() == ["SUCCEEDED", "FAILED", "QUEUED"]
    assert [daemon.ctl("logs", "--attempt", attempt, 2).out for attempt in (1, 2)] == ["1\n", "2\n"]
    assert daemon.ctl("logs", 1).stdout == bytes(33_000)
    assert [job["id"] for job in daemon.json("list", "--pool", "default", "--label", "team=a")] == ["2"]
    assert "reporter" in daemon.ctl("token", "list").out and daemon.stats()["paused"]
    daemon.ctl("resume")
    assert daemon.ctl("logs", "-f", 3).out == "input" and daemon.submit("--", "true") == 4
