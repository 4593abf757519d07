"""A machine that is short of disk, descriptors or memory delays jobs, and loses none."""

import contextlib
import os
import resource
import socket
from pathlib import Path

import pytest

from harness import eventually, unless_sanitized

uses_real_memory = unless_sanitized("AddressSanitizer's own memory would be measured")


def limit_descriptors(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


@pytest.fixture
def small_disk(daemon):
    """Starts the daemon with its state on a 64 MiB file system of its own, and returns that."""
    mount = daemon.home / "disk"
    mount.mkdir()
    script = 'mount -t tmpfs -o size=64m none disk && exec "$@"'
    daemon.env["POOLD_SERVER"] = f"unix:{daemon.socket}"
    daemon.start({"core_size": 1}, args=["--state-dir", mount],
                 prefix=["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"])
    return Path(f"/proc/{daemon.process.pid}/root{mount}")


def test_a_full_disk_spends_no_queued_job_and_the_daemon_recovers_by_itself(daemon, small_disk):
    running = daemon.occupy("--key", "k")
    queued = daemon.submit("--", "echo", "ran")
    with pytest.raises(OSError, match="No space"), open(small_disk / "filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    assert "disk" in daemon.ctl("submit", "--", "true", status=75).err
    assert daemon.submit_blocked("--key", "k") == running
    daemon.open_gate()
    daemon.ctl("wait", running)
    assert daemon.state(queued) == "QUEUED"

    (small_disk / "filler").unlink()
    daemon.ctl("wait", queued)
    daemon.ctl("run", "--", "true")


def test_a_job_whose_output_cannot_be_stored_fails_and_says_why(daemon, small_disk):
    job = daemon.submit("--", "cat", "/dev/zero")
    assert "No space left" in daemon.ctl("wait", job, status=1).err
    assert len(daemon.ctl("logs", job).stdout) == int(daemon.job(job)["stdout_bytes"]) > 0


def test_four_hundred_workers_share_512_descriptors(daemon):
    daemon.start({"core_size": 400}, preexec_fn=limit_descriptors(512))
    watch = daemon.spawn("stats", "--watch")
    done = daemon.ctl("batch", "--", "head", "-c", "{}", "/dev/zero", input="40000\n0\n" * 2500)
    assert len(done.stdout) == 2500 * 40_000 and watch.poll() is None


@unless_sanitized("UBSan needs a descriptor to check a virtual call")
def test_the_listener_outlasts_a_flood_of_connections_and_so_does_a_job(daemon):
    daemon.start({"core_size": 1}, preexec_fn=limit_descriptors(64))
    job = daemon.submit("--shell", "--", "until [ -e gate ]; do sleep .02; done; seq 9000; touch done")
    daemon.await_state(job, "RUNNING")
    with contextlib.ExitStack() as flood:
        for _ in range(80):
            flood.enter_context(socket.socket(socket.AF_UNIX)).connect(str(daemon.socket))
        eventually(lambda: len(os.listdir(f"/proc/{daemon.process.pid}/fd")) == 64)
        daemon.open_gate()
        eventually((daemon.work / "done").exists)
    daemon.ctl("wait", job)
    assert daemon.ctl("logs", "--tail", 1, job).out == "9000\n"


@uses_real_memory
def test_a_hundred_thousand_jobs_queue_in_a_kilobyte_each_with_few_descriptors(daemon):
    daemon.start({"core_size": 1}, preexec_fn=limit_descriptors(1024)).occupy()
    before = daemon.memory()
    daemon.ctl("batch", "--detach", "--", "true", input="x\n" * 100_000)
    assert daemon.stats()["queue_size"] == 100_000
    assert daemon.memory() - before < 100_000 * 1024


@uses_real_memory
def test_a_job_that_writes_a_lot_to_a_stalled_reader_costs_no_memory(daemon):
    running = daemon.start({"max_output": "2GiB"})
    job = running.submit("--", "head", "-c", "500M" if daemon.store else "2G", "/dev/zero")
    running.spawn("logs", "-f", job)
    running.ctl("wait", job)
    assert running.memory("VmHWM") < 64 << 20


@uses_real_memory
def test_a_flood_of_large_inputs_is_rejected_in_bounded_memory(daemon, connect):
    client = connect(daemon.start({"core_size": 1, "queue_bytes": "32MiB"}))
    daemon.occupy()
    spec = client.spec("cat", command={"stdin": bytes(4 << 20)})
    verdicts = [v for response in client.stream(*[{"jobs": [spec]}] * 150) for v in response.verdicts]
    assert sum(verdict.id != 0 for verdict in verdicts) == 7 and len(verdicts) == 150
    assert daemon.memory("VmHWM") < 200 << 20


def test_a_limit_that_cannot_be_enforced_is_refused_and_never_ignored(daemon):
    daemon.start(config="pools.small.memory = '1GiB'")
    for options in (["--memory", "1G"], ["--cpus", "0.5"], ["--processes", 9], ["--pool", "small"]):
        assert "cannot be enforced" in daemon.ctl("run", *options, "--", "true", status=64).err
    for options in (["--memory", "1K"], ["--cpus", "nan"], ["--cpus", "1,5"], ["--processes", 0]):
        assert "must be" in daemon.ctl("run", *options, "--", "true", status=64).err
    assert daemon.states() == [] and "pool 'small' refuses every job" in daemon.log()


def test_connections_past_the_limit_are_refused_by_name_until_some_close(running):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with contextlib.ExitStack() as flood:
        for _ in range(2048):
            connection = flood.enter_context(socket.socket(socket.AF_UNIX))
            connection.connect(str(running.socket))
            assert connection.recv(1)
        refusal = running.ctl("stats", status=75).err
        assert "too many connections" in refusal and "the limit is 2048" in refusal
    eventually(lambda: running.ctl("stats", status=None).returncode == 0)


def test_streams_past_the_limit_are_refused_by_name_and_other_calls_go_on(running, connect):
    client = connect(running)
    request = client.pb.admin.WatchStatsRequest(interval={"seconds": 3600})
    streams = [client.admin.WatchStats(request) for _ in range(4096)]
    assert all(next(stream).pools for stream in streams)
    error = client.refusal(lambda: next(client.admin.WatchStats(request)))
    assert (error.info.reason, error.info.metadata["limit_value"]) == ("TOO_MANY_CALLS", "4096")
    assert running.submit("--", "true") == 1
    streams.pop().cancel()
    eventually(lambda: running.ctl("logs", 1, status=None).returncode == 0)


def test_streams_share_the_cap_on_what_waits_and_poolctl_comes_again(single, connect):
    client = connect(single)
    single.ctl("resize", "--queue", 0)
    single.occupy()
    request = {"jobs": [client.spec("true", command={"stdin": bytes(16 << 20)})], "wait_for_room": True}
    streams = [client.stream(request) for _ in range(15)]
    single.await_stats(waiting_count=15)
    [verdict] = next(client.stream(request)).verdicts
    assert verdict.error.reason == client.pb.error.ERROR_REASON_POOL_SATURATED

    (single.work / "input").write_bytes(bytes(16 << 20))
    rejected = int(single.stats()["rejected_count"])
    late = single.spawn("run", "--wait-for-room", "--stdin", "input", "--", "wc", "-c")
    eventually(lambda: int(single.stats()["rejected_count"]) > rejected)
    single.open_gate()
    assert late.stdout.read() == b"16777216\n" and all(next(stream).verdicts[0].id for stream in streams)


def test_more_handler_processes_than_the_descriptors_allow_hold_up_no_job(daemon):
    daemon.start(config=daemon.puppet_config(core_size=20, prestart=True), preexec_fn=limit_descriptors(128))
    assert daemon.ctl("batch", "--handler", "puppet", input="say x\n" * 40).out == "x\n" * 40
    assert daemon.ctl("run", "--", "echo", "too").out == "too\n"
    eventually(lambda: "limit on open files" in daemon.stats("puppet")["problem"])


def test_a_stream_may_name_an_unfinished_job_only_so_often(single, connect):
    single.occupy()
    responses = connect(single).stream({"ids": [1] * 101, "report_outcomes": True})
    verdicts = []
    while len(verdicts) < 101:
        verdicts += next(responses).verdicts
    assert [verdict.index for verdict in verdicts if verdict.HasField("error")] == [100]
    single.open_gate()
    assert sum(len(response.outcomes) for response in responses) == 100


@unless_sanitized("it measures memory")
def test_large_specs_that_a_client_leaves_unread_do_not_pile_up(running, connect):
    client = connect(running)
    job = client.run(client.spec("true", *["x" * 100_000] * 5))
    responses = client.stream({"ids": [job.id] * 2000, "report_outcomes": True})
    next(responses)
    running.ctl("run", "--", "true")
    assert sum(len(response.outcomes) for response in responses) > 1900
    assert running.memory("VmHWM") < 300 << 20
