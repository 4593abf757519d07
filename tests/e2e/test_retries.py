"""More attempts at one job, and new jobs from finished ones."""

import datetime

from harness import eventually, state_of

# Fails until its attempt is the one in $0.
FLAKY = ["sh", "-c",
         'echo "out $POOLD_ATTEMPT"; echo "err $POOLD_ATTEMPT" >&2; [ "$POOLD_ATTEMPT" -ge "$0" ]']
QUICKLY = ["--retry-delay", "1ms"]


def seconds_between(start, end):
    return (datetime.datetime.fromisoformat(end) - datetime.datetime.fromisoformat(start)).total_seconds()


def test_run_shows_every_attempt_and_exits_as_the_last_did(running):
    done = running.ctl("run", "--attempts", 5, *QUICKLY, "--", *FLAKY, 3)
    assert done.out == "out 1\nout 2\nout 3\n" and "job 1, attempt 3:\nerr 3\n" in done.err
    assert running.ctl("run", "--attempts", 2, *QUICKLY, "--", *FLAKY, 3, status=1).out == "out 1\nout 2\n"


def test_each_attempts_outcome_and_output_are_kept_through_a_restart(running):
    script = """case $POOLD_ATTEMPT in 1) seq 20000; exit 7;; 2) echo slow; sleep 600;; 3) exit 1;; esac
                echo ok"""
    job = running.submit("--attempts", 4, *QUICKLY, "--timeout", "500ms", "--shell", "--", script)
    running.ctl("wait", job)
    running.crash()
    earlier = running.start().job(job)["earlier_attempts"]
    assert [(state_of(each), each.get("exit_code")) for each in earlier] == [
        ("FAILED", 7), ("TIMED_OUT", None), ("FAILED", 1)]
    outputs = [running.ctl("logs", "--attempt", number, job).out for number in (1, 2, 3, 4)]
    assert outputs[0].count("\n") == 20000 and outputs[1:] == ["slow\n", "", "ok\n"]
    assert running.ctl("logs", job).out == "ok\n" and "attempt 2  " in running.ctl("show", job).out
    assert "no attempt 5" in running.ctl("logs", "--attempt", 5, job, status=64).err
    running.ctl("remove", job)
    assert list((running.state_dir / "output").glob("*.std*")) == []


def test_the_pauses_double_with_jitter_and_hold_no_worker(single):
    jobs = [single.submit("--attempts", 9, "--retry-delay", "100s", "--", "false") for _ in range(4)]
    single.await_stats(scheduled_count=4, active_count=0)
    pauses = {seconds_between(job["earlier_attempts"][0]["finish_time"], job["due_time"])
              for job in map(single.job, jobs)}
    assert len(pauses) == 4 and all(100 <= pause <= 125 for pause in pauses)

    single.ctl("run", "--attempts", 4, "--retry-delay", "50ms", "--", "false", status=1)
    job = single.job(5)
    attempts = [*job["earlier_attempts"], job]
    for number, (one, following) in enumerate(zip(attempts, attempts[1:])):
        assert seconds_between(one["finish_time"], following["start_time"]) >= 0.05 * 2**number


def test_a_cancelled_job_is_not_retried_whatever_it_was_doing(daemon):
    daemon.start({"core_size": 3, "kill_grace": "1h"})
    waiting = daemon.submit("--attempts", 3, "--retry-delay", "1h", "--", *FLAKY, 9)
    running = daemon.occupy("--attempts", 3, *QUICKLY)
    timing_out = daemon.submit("--attempts", 3, *QUICKLY, "--timeout", "200ms", "--shell", "--",
                               "trap '' TERM; until [ -e gate ]; do sleep 0.02; done")
    eventually(lambda: daemon.job(timing_out)["stopping_as"] == "JOB_STATE_TIMED_OUT")
    daemon.await_state(waiting, "SCHEDULED")
    daemon.ctl("cancel", waiting, running, timing_out)
    daemon.open_gate()
    assert [(state_of(job), job["attempts"]) for job in daemon.json("wait", "--all", status=1)] == [
        ("CANCELLED", 1)] * 3
    assert daemon.ctl("logs", waiting).out == "out 1\n"


def test_a_lost_job_is_retried_once_its_processes_are_gone_and_no_more_often_than_allowed(single):
    script = 'flock -n lock sh -c "echo start >> starts; exec sleep 600" || touch overlapped'
    runner = single.spawn("run", "--attempts", 3, "--retry-delay", 0, "--shell", "--", "echo hi; " + script)
    for starts in (1, 2, 3):
        eventually(lambda: len(single.starts()) == starts)
        assert runner.stdout.readline() == b"hi\n"
        single.crash()
        single.start()
    assert runner.wait() == 125 and single.state(1) == "LOST" and len(single.starts()) == 3
    assert not (single.work / "overlapped").exists()


def test_a_call_is_retried_too_and_gives_only_its_last_result(daemon):
    daemon.start(config=daemon.puppet_config(idempotent=True))
    assert "failed: no" in daemon.call("error no", "--attempts", 3, *QUICKLY, status=1).err
    assert daemon.job(1)["attempts"] == 3 and daemon.ctl("logs", "--attempt", 1, 1).err == "no"


def test_retry_makes_a_like_job_without_the_old_key(running):
    script = 'cat; echo "$A"; [ -e fixed ]'
    running.ctl("run", "--key", "k", "--label", "a=b", "--env", "A=1", "--stdin", "-", "--shell", "--",
                script,
                input="in", status=1)
    (running.work / "fixed").touch()
    assert running.ctl("retry", 1).out == "2\n" and running.ctl("logs", "-f", 2).out == "in1\n"
    copy = running.job(2)
    assert (copy["retry_of"], copy["spec"]["labels"]) == ("1", {"a": "b"})
    assert copy["spec"]["idempotency_key"] != "k"
    assert "has not finished" in running.ctl("retry", running.occupy(), status=64).err


def test_retry_by_filter_passes_over_what_succeeded_or_has_been_retried(running):
    running.ctl("batch", "--label", "n=1", "--", "test", "-e", input="a\n.\nb\n", status=1)
    running.ctl("run", "--", "false", status=1)
    (running.work / "a").touch()
    assert running.ctl("retry", "--label", "n=1").out == "5\n6\n"
    running.ctl("wait", 5, 6, status=1)
    running.crash()
    assert running.start().ctl("retry", "--label", "n=1").out == "7\n"
    assert running.job(7)["retry_of"] == "6"


def test_retrying_a_failed_chain_keeps_its_order(daemon):
    daemon.start({"core_size": 2, "queue_capacity": 2})
    first = daemon.submit("--shell", "--", "[ -e fixed ] && sleep 0.1 && echo first >> starts")
    second = daemon.submit("--after", first, "--shell", "--", "echo second >> starts")
    daemon.submit("--after", second, "--shell", "--", "echo third >> starts")
    daemon.ctl("wait", "--all", status=1)
    (daemon.work / "fixed").touch()
    daemon.ctl("wait", *daemon.ctl("retry", "--all").out.split())
    assert daemon.starts() == ["first", "second", "third"]


def test_a_batch_ends_by_naming_its_failures_and_a_command_that_retries_them(running):
    errors = running.ctl("batch", "--", "test", "-e", input="a\nb\n.\n\nc\n", status=1).err.splitlines()
    assert errors[-2:] == ["poolctl: 3 of 4 jobs did not succeed: lines 1-2, 5",
                           "poolctl: to retry: poolctl retry 1-2 4"]
    assert running.ctl("retry", "1-2", 4).out == "5\n6\n7\n"
