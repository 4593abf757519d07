"""Each way in which the daemon stops, and what the next start finds."""

import json
import os
import signal

from harness import children_of, eventually, is_alive


def test_shutdown_runs_the_queue_refuses_newcomers_and_answers_reads(daemon):
    daemon.start({"core_size": 1, "queue_capacity": 1, "rejection": "discard"}).occupy()
    queued = daemon.submit_blocked("--key", "k", name="queued")
    waiting = daemon.spawn("submit", "--wait-for-room", "--", "true")
    daemon.await_stats(waiting_count=1)
    stopper = daemon.spawn("shutdown", "--wait")
    assert waiting.wait() == 69
    assert "shutting down" in daemon.ctl("submit", "--", "true", status=69).err
    assert daemon.submit_blocked("--key", "k", name="queued") == queued
    assert daemon.stats()["run_state"] == "RUN_STATE_SHUTDOWN" and stopper.poll() is None
    daemon.open_gate()
    assert stopper.wait() == 0 and daemon.process.poll() == 0
    assert daemon.start().states() == ["SUCCEEDED"] * 2


def test_an_attached_batch_gets_all_its_output_from_a_daemon_that_is_shutting_down(single):
    single.occupy()
    batch = single.spawn("batch", "--", "head", "-c", "{}", "/dev/zero")
    batch.stdin.write(b"1000000\n" * 3)
    batch.stdin.close()
    single.await_stats(queue_size=3)
    single.ctl("shutdown")
    single.open_gate()
    assert len(batch.stdout.read()) == 3_000_000 and batch.wait() == 0


def test_shutdown_now_gives_jobs_back_whole_in_queue_order_and_again_later(single):
    single.occupy()
    data = os.urandom(6 << 20)
    single.submit("--stdin", "-", "--shell", "--", "cat > copy", input=data)
    single.submit("--priority", 1, "--env", "EMPTY=", "--timeout", "1m", "--", "touch", b"\xff")
    file = single.work / "left.jsonl"
    file.write_text("old content\n" * 1000)
    single.ctl("shutdown-now", "--output", file)
    assert file.stat().st_mode & 0o777 == 0o600
    first, second = map(json.loads, file.read_text().splitlines())
    assert first["timeout"] == "60s" and "raw_command" in first and "command" in second

    again = single.start().ctl("drained").out
    assert list(map(json.loads, again.splitlines())) == [first, second]
    single.ctl("batch", "--jobs", file)
    assert (single.work / "copy").read_bytes() == data
    assert b"\xff" in os.listdir(os.fsencode(single.work))


def test_shutdown_now_with_nowhere_to_write_changes_nothing(single):
    assert "/no/such/file" in single.ctl("shutdown-now", "--output", "/no/such/file", status=64).err
    single.ctl("run", "--", "true")


def test_a_waiter_learns_that_its_job_was_drained(single):
    single.occupy()
    client = single.spawn("run", "--", "true")
    single.await_stats(queue_size=1)
    single.ctl("shutdown-now")
    assert client.wait() == 125 and b"job 2 drained" in client.stderr.read()


def test_sigterm_lets_running_jobs_finish_and_keeps_the_queue(single):
    single.occupy()
    for name in "ab":
        single.submit_blocked(name=name)
    single.ctl("shutdown")  # The signal overrides this.
    single.process.terminate()
    single.await_stats(run_state="RUN_STATE_STOP")
    single.open_gate()
    assert single.exit_status() == 0 and single.starts() == ["job"]
    single.start().ctl("wait", "--all")
    assert single.starts() == ["job", "a", "b"]


def test_a_job_that_outlasts_the_stop_timeout_is_lost(daemon):
    daemon.start(config='stop_timeout = "100ms"').occupy()
    daemon.stop()
    assert daemon.start().states() == ["LOST"]


def test_a_second_signal_skips_the_wait(daemon):
    daemon.start(config='stop_timeout = "1h"').occupy()
    daemon.process.send_signal(signal.SIGINT)
    daemon.await_stats(run_state="RUN_STATE_STOP")
    daemon.stop()
    assert daemon.start().states() == ["LOST"]


def test_a_crash_kills_the_running_job_and_keeps_the_queue_in_order(single):
    single.submit("--shell", "--", "setsid sh -c 'echo $$ > pid; exec sleep 600' & wait")
    for name, priority in [("b", 0), ("a", 1), ("c", 0)]:
        single.submit_blocked("--priority", priority, name=name)
    strays = [int(single.await_line("pid")), *children_of(single.process.pid)]
    single.crash()
    eventually(lambda: not any(map(is_alive, strays)), "the job and the launcher to go")
    single.open_gate()
    single.start().ctl("wait", 2, 3, 4)
    assert single.state(1) == "LOST" and single.starts() == ["a", "b", "c"]
    assert single.submit("--", "true") == 5


def test_what_a_long_job_wrote_before_a_crash_is_kept(running):
    running.submit("--shell", "--", "echo so far; sleep 600")
    eventually(lambda: running.bulky_outputs() if running.store
               else any(file.stat().st_size for file in running.state_dir.glob("output/*.stdout")))
    running.crash()
    assert running.start().ctl("logs", 1).out == "so far\n"


def test_a_stalled_client_cannot_keep_the_daemon_from_exiting(running):
    running.ctl("wait", running.submit("--", "head", "-c", 60 << 20, "/dev/zero"))
    reader = running.spawn("logs", 1)
    reader.stdout.read(1)
    reader.send_signal(signal.SIGSTOP)
    running.stop()
