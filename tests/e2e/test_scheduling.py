"""Times, dependencies, queue timeouts and pauses, none of which holds a worker."""

import json

import pytest

from harness import eventually, state_of


def noting(name):
    return ["--", "sh", "-c", 'echo "$0" >> starts', name]


def test_delayed_jobs_start_in_order_of_time_and_not_early_even_across_a_crash(single):
    far = single.submit("--delay", "1h", *noting("far"))
    jobs = [single.submit("--delay", delay, *noting(delay)) for delay in ("2s", "1s")]
    single.ctl("run", *noting("now"))
    single.crash()
    finished = single.start().json("wait", *jobs)
    assert single.starts() == ["now", "1s", "2s"] and single.state(far) == "SCHEDULED"
    assert all(job["start_time"] >= job["due_time"] > job["submit_time"] for job in finished)
    single.ctl("cancel", "--all")
    single.await_stats(scheduled_count=0)


@pytest.mark.parametrize("typed, instant", [
    ("2040-07-01T09:30", "2040-07-01T07:30:00Z"), ("2040-01-01 09:30:15", "2040-01-01T08:30:15Z"),
    ("2040-01-01", "2039-12-31T23:00:00Z"), ("2040-07-01T09:30:00.5-04:00", "2040-07-01T13:30:00.500Z")])
def test_a_time_is_the_callers_whatever_the_daemons_zone(daemon, typed, instant):
    daemon.start(env={"TZ": "JST-9"})
    job = daemon.submit("--at", typed, "--", "true", env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"})
    assert daemon.job(job)["due_time"] == instant


def test_a_time_that_is_past_is_due_at_once(running):
    running.ctl("run", "--at", "2001-01-01T00:00Z", "--", "true")


def test_a_queue_timeout_ends_a_job_that_has_not_started_and_counts_an_outage(single):
    single.ctl("run", "--queue-timeout", "10s", "--", "true")
    single.occupy()
    assert "within its queue timeout of 100ms" in single.ctl(
        "run", "--queue-timeout", "100ms", "--attempts", 3, *noting("late"), status=124).err
    overdue = single.submit("--queue-timeout", "1s", *noting("overdue"))
    kept = single.submit("--queue-timeout", "1h", *noting("kept"))
    single.crash()
    single.start(prefix=["sh", "-c", 'sleep 1; exec "$@"', "sh"]).ctl("wait", kept)
    assert single.state(overdue) == "TIMED_OUT" and single.starts() == ["job", "kept"]


def test_a_job_starts_when_all_its_dependencies_have_succeeded_and_holds_no_worker(daemon):
    daemon.start({"core_size": 2})
    done = daemon.submit("--", "true")
    slow = daemon.occupy()
    last = daemon.submit("--after", f"{done},{slow}", "--after", slow, *noting("last"))
    daemon.ctl("run", *noting("free"))
    assert daemon.job(last)["waiting_for"] == [str(slow)]
    daemon.open_gate()
    daemon.ctl("wait", last)
    assert daemon.starts() == ["job", "free", "last"]


def test_a_dependant_runs_after_the_attempt_that_succeeds(running):
    flaky = running.submit("--attempts", 2, "--retry-delay", "200ms", "--shell", "--",
                           'echo "$POOLD_ATTEMPT" >> starts; [ "$POOLD_ATTEMPT" = 2 ]')
    running.ctl("run", "--after", flaky, *noting("after"))
    assert running.starts() == ["1", "2", "after"]


def test_a_failure_cancels_a_whole_chain_and_each_says_why(single):
    single.occupy()
    chain = "".join(json.dumps({"command": {"argv": ["true"]}, "after": [id]}) + "\n"
                    for id in range(1, 5001))
    single.ctl("batch", "--detach", "--jobs", "-", input=chain)
    single.crash()
    single.start().ctl("wait", 5001, status=1)
    assert single.job(2)["error"] == "it was to run after job 1, which ended as lost"
    assert single.states() == ["LOST"] + ["CANCELLED"] * 5000
    assert "after job 7, which ended as cancelled" in single.ctl("run", "--after", 7, "--", "true",
                                                                 status=125).err
    assert "there is no job 9999" in single.ctl("submit", "--after", 9999, "--", "true", status=66).err


def test_a_dependant_remembers_a_dependency_that_has_expired(daemon):
    daemon.start(config="retention.jobs = 0\npools.default.core_size = 2")
    first, second = daemon.occupy(), daemon.submit("--delay", "1h", "--", "true")
    last = daemon.submit("--after", first, "--delay", "3s", *noting("last"))
    daemon.open_gate()
    eventually(lambda: daemon.ctl("show", first, status=None).returncode == 66)
    daemon.crash()
    daemon.start()
    eventually(lambda: daemon.starts() == ["job", "last"])
    assert daemon.state(second) == "SCHEDULED" and last == 3


def test_too_many_dependencies_or_labels_are_refused_by_name_and_the_rest_go_on(running, connect):
    client = connect(running)
    specs = [client.spec("true", after=range(100_000)),
             client.spec("true", labels={str(number): "" for number in range(100_000)}), client.spec("true")]
    verdicts = {each.index: each for response in client.stream({"jobs": specs}) for each in response.verdicts}
    assert [verdicts[index].error.metadata["limit"] for index in (0, 1)] == ["dependencies", "labels"]
    assert verdicts[2].id == 1


def test_scheduled_jobs_have_a_bound_of_their_own_and_are_never_rejected_later(daemon):
    blocker = daemon.start({"core_size": 1, "queue_capacity": 2}).occupy()
    for _ in range(2):
        daemon.submit("--", "true")
        daemon.submit("--delay", "2s", "--", "true")
    assert "2 scheduled" in daemon.ctl("submit", "--after", blocker, "--", "true", status=75).err
    daemon.await_stats(queue_size=4)
    daemon.open_gate()
    daemon.ctl("wait", "--all")


def test_the_queues_order_survives_a_crash_with_jobs_that_fell_due_in_it(daemon):
    daemon.start(config="pools = {default.core_size = 1, other = {}}").ctl("pause", "--pool", "default")
    gate = daemon.occupy("--pool", "other")
    daemon.submit("--after", gate, *noting("second"))
    daemon.submit(*noting("first"))
    daemon.open_gate()
    daemon.await_stats(queue_size=2)
    daemon.submit(*noting("third"))
    daemon.submit("--priority", 1, *noting("urgent"))
    daemon.crash()
    daemon.start().ctl("resume")
    daemon.ctl("wait", "--all")
    assert daemon.starts()[1:] == ["urgent", "first", "second", "third"]


def test_a_pause_lets_running_jobs_finish_and_lasts_through_a_restart_and_a_reset(single):
    running, queued = single.occupy(), single.submit(*noting("queued"))
    pause = single.spawn("pause", "--wait")
    single.await_stats(paused=True)
    assert pause.poll() is None
    single.open_gate()
    assert pause.stdout.read() == b"default: paused, with 0 running and 1 queued\n"
    single.ctl("resize", "--reset")
    single.crash()
    call = single.start().detach("", handler="echo")
    assert single.states() == ["SUCCEEDED", "QUEUED", "QUEUED"] and "paused" in single.ctl("stats").out
    single.ctl("resume")
    single.ctl("wait", running, queued, call)


def test_a_shutdown_runs_a_paused_queue_and_keeps_the_scheduled_jobs(single):
    single.ctl("pause")
    queued = single.submit(*noting("queued"))
    dependant = single.submit("--after", queued, *noting("dependant"))
    single.ctl("shutdown", "--wait")
    assert single.starts() == ["queued"]
    single.start().ctl("resume")
    single.ctl("wait", dependant)


def test_a_drain_moves_what_is_left_of_schedules_and_dependencies_to_another_daemon(single, new_daemon):
    done = single.submit("--", "true")
    retried = single.submit("--attempts", 3, "--retry-delay", "1h", "--", "false")
    single.await_state(retried, "SCHEDULED")
    running = single.occupy()
    first = single.submit("--", "sh", "-c", "sleep 0.1; echo first >> starts")
    single.submit("--after", f"{done},{first}", *noting("second"))
    stranded = single.submit("--after", running, *noting("stranded"))
    single.submit("--after", stranded, *noting("stranded too"))
    drain = single.ctl("shutdown-now")
    specs = [json.loads(line) for line in drain.out.splitlines()]
    assert [spec["after_lines"] for spec in specs] == [[], [], ["1"], ["0"], ["4"]]
    assert specs[1]["max_attempts"] == 2 and "not_before" in specs[1] and drain.err.endswith(": 4\n")
    assert single.start().states()[3:] == ["DRAINED"] * 4

    other = new_daemon().start()
    other.submit("--", "true")
    moved = other.ctl("batch", "--detach", "--jobs", "-", input=drain.out, status=1)
    assert moved.out == "2\n3\n4\n" and moved.err.endswith("became no job: 4-5\n")
    other.ctl("wait", 4)
    assert single.starts() == ["job", "first", "second"] and state_of(other.job(3)) == "SCHEDULED"


def test_a_job_that_is_cancelled_as_it_is_made_says_so(single):
    single.ctl("run", "--", "false", status=1)
    assert "job 2 is cancelled" in single.ctl("submit", "--after", 1, "--", "true").err
    assert "job 3 is cancelled" in single.ctl("retry", 2).err
