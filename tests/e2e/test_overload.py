"""Admission order, the rejection policies, and waiting for room."""

import json

import grpc
import pytest

from harness import eventually

TINY = {"core_size": 1, "queue_capacity": 1}


@pytest.mark.parametrize("target", ["restarted", "fresh"])
@pytest.mark.sqlite
def test_eight_jobs_fill_the_pool_in_javas_order_and_the_queued_ones_drain(new_daemon, target):
    daemon = new_daemon().start({"core_size": 2, "max_size": 4, "queue_capacity": 3})
    for number in range(1, 8):
        assert daemon.submit_blocked("--key", f"k{number}", name=number) == number
    rejected = daemon.ctl("submit", "--", *daemon.blocked(8), status=75)
    assert rejected.out == "" and "queue_capacity is 3" in rejected.err
    eventually(lambda: len(daemon.starts()) == 4)
    assert daemon.states() == ["RUNNING"] * 2 + ["QUEUED"] * 3 + ["RUNNING"] * 2
    daemon.await_stats(pool_size=4, active_count=4, queue_size=3, rejected_count="1")

    drained = daemon.ctl("shutdown-now").out
    assert [json.loads(line)["command"]["argv"][3] for line in drained.splitlines()] == ["3", "4", "5"]
    assert daemon.exit_status() == 0

    daemon.open_gate()
    (daemon if target == "restarted" else new_daemon()).start().ctl("batch", "--jobs", "-", input=drained)
    assert sorted(daemon.starts()[4:]) == ["3", "4", "5"]
    if target == "restarted":
        assert daemon.states() == (
            ["CANCELLED"] * 2 + ["DRAINED"] * 3 + ["CANCELLED"] * 2 + ["SUCCEEDED"] * 3)


@pytest.mark.sqlite
def test_a_burst_on_idle_workers_is_admitted_in_the_same_order(daemon):
    daemon.start({"core_size": 2, "max_size": 4, "queue_capacity": 3, "prestart": True})
    done = daemon.ctl("batch", "--detach", "--no-wait-for-room", "--", *daemon.blocked("{}"),
                      input="\n".join("12345678"), status=75)
    assert done.out.split() == list("1234567") and "line 8" in done.err
    eventually(lambda: sorted(daemon.starts()) == list("1267"))


def test_a_full_queue_in_bytes_names_that_limit(daemon):
    daemon.start({"core_size": 1, "queue_bytes": "10KiB"}).occupy()
    daemon.submit("--stdin", "-", "--", "cat", input="x" * 6000)
    done = daemon.ctl("submit", "--stdin", "-", "--", "cat", input="x" * 6000, status=75)
    assert "queue_bytes is 10240" in done.err


def test_identical_environments_count_once_against_the_queues_bytes(single):
    single.occupy()
    single.ctl("batch", "--detach", "--", "true", input="x\n" * 100, env={"BIG": "x" * 50_000})
    assert 50_000 < int(single.stats()["queued_bytes"]) < 100_000


def test_direct_hand_off_accepts_each_job_after_the_last_has_ended(daemon, connect):
    client = connect(daemon.start({"core_size": 1, "queue_capacity": 0}))
    for _ in range(100):
        assert client.run(client.spec("true")).exit_code == 0
    daemon.occupy()
    daemon.ctl("submit", "--", "true", status=75)


def test_discard_acknowledges_the_new_job_and_never_runs_it(daemon):
    daemon.start({**TINY, "rejection": "discard"}).occupy()
    daemon.submit_blocked(name="queued")
    assert daemon.submit("--key", "k", "--", *daemon.blocked("discarded"), status=75) == 3
    assert "discarded" in daemon.ctl("run", "--", "true", status=75).err
    daemon.open_gate()
    daemon.ctl("wait", 1, 2)
    assert daemon.starts() == ["job", "queued"] and daemon.states()[2:] == ["DISCARDED"] * 2
    assert daemon.submit("--key", "k", "--", "true") == 5  # It gave its key up.


def test_discard_oldest_evicts_the_longest_waiting_and_wakes_its_waiter(daemon):
    daemon.start({**TINY, "queue_capacity": 2, "rejection": "discard-oldest"}).occupy()
    oldest = daemon.submit_blocked("--priority", 9, name="oldest")
    daemon.submit_blocked(name="second")
    waiter = daemon.spawn("wait", oldest)
    daemon.submit_blocked(name="newest")
    assert waiter.wait() == 1 and b"job 2 discarded" in waiter.stderr.read()
    daemon.open_gate()
    daemon.ctl("wait", 3, 4)
    assert daemon.starts() == ["job", "second", "newest"]


def test_discard_oldest_spares_the_queue_for_a_job_that_could_never_fit(daemon):
    daemon.start({"core_size": 1, "queue_bytes": "10KiB", "rejection": "discard-oldest"}).occupy()
    daemon.submit("--", "true")
    daemon.submit("--stdin", "-", "--", "cat", input="x" * 20_000, status=75)
    assert daemon.states() == ["RUNNING", "QUEUED", "DISCARDED"]


def test_discard_oldest_drops_nothing_from_a_queue_that_has_shrunk_in_bytes(daemon):
    daemon.start({"core_size": 1, "rejection": "discard-oldest"}).occupy()
    daemon.ctl("batch", "--detach", "--", "true", input="x\n" * 100)
    daemon.ctl("resize", "--queue-bytes", 2000)
    daemon.submit("--", "true", status=75)
    assert daemon.stats()["queue_size"] == 100


def test_a_batch_with_a_large_environment_waits_for_room_like_any_other(daemon):
    daemon.start({"core_size": 2, "queue_capacity": 10})
    daemon.ctl("batch", "--", "true", input="x\n" * 1500, env={"A": "x" * 100_000, "B": "x" * 100_000})


def test_caller_runs_holds_the_caller_until_its_job_ends_and_nobody_else(daemon, connect):
    client = connect(daemon.start({**TINY, "rejection": "caller-runs"}))
    daemon.occupy()
    daemon.submit("--", "true")
    request = client.pb.jobs.SubmitRequest(job=client.spec("true"))
    held = [client.jobs.Submit.future(request) for _ in range(50)]
    daemon.await_stats(waiting_count=50)
    assert client.admin.GetStats(client.pb.admin.GetStatsRequest()).pools[0].rejected_count == 50
    assert not any(call.done() for call in held)
    daemon.open_gate()
    assert {call.result().state for call in held} == {client.pb.job.JOB_STATE_SUCCEEDED}


def test_submissions_that_wait_for_room_get_it_in_order(daemon):
    daemon.start(TINY).occupy()
    daemon.submit_blocked(name="queued")
    waiters = []
    for name in "abc":
        waiters.append(daemon.spawn("submit", "--wait-for-room", "--", *daemon.blocked(name)))
        daemon.await_stats(waiting_count=len(waiters))
    daemon.open_gate()
    assert [int(waiter.stdout.read()) for waiter in waiters] == [3, 4, 5]
    daemon.ctl("wait", "--all")
    assert daemon.starts() == ["job", "queued", "a", "b", "c"]


def test_a_wait_for_room_that_reaches_its_deadline_leaves_nothing(daemon, connect):
    client = connect(daemon.start({**TINY, "queue_capacity": 0}))
    daemon.occupy()
    error = client.refusal(lambda: client.submit(client.spec("true"), timeout=0.3, wait_for_room=True))
    assert error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    daemon.await_stats(waiting_count=0)
    daemon.open_gate()
    daemon.ctl("wait", 1)
    assert daemon.states() == ["SUCCEEDED"]


def test_cancelling_a_queued_job_frees_its_place_at_once(daemon):
    daemon.start(TINY).occupy()
    daemon.ctl("cancel", daemon.submit("--", "true"))
    daemon.submit("--", "true")
    assert daemon.states() == ["RUNNING", "CANCELLED", "QUEUED"]


def test_higher_priorities_start_first_and_equal_ones_in_order(single):
    single.occupy()
    for name, priority in [("low", -1), ("a", 0), ("high", 5), ("b", 0)]:
        single.submit_blocked("--priority", priority, name=name)
    single.open_gate()
    single.ctl("wait", "--all")
    assert single.starts() == ["job", "high", "a", "b", "low"]


def test_pools_fill_up_independently(daemon):
    daemon.start(config="[pools.small]\nmax_size = 1\nqueue_capacity = 0\n")
    daemon.occupy("--pool", "small")
    assert "pool 'small'" in daemon.ctl("submit", "--pool", "small", "--", "true", status=75).err
    daemon.ctl("run", "--", "true")
