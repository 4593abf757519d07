"""Resident handlers: their processes, and what each kind of failure costs."""

import os
import signal

import pytest

from harness import SANITIZED, eventually, is_alive, table


def start(daemon, **keys):
    return daemon.start(config=daemon.puppet_config(**keys))


def pids(daemon, file="pids"):
    notes = daemon.work / file
    return [int(pid) for pid in notes.read_text().split()] if notes.exists() else []


def living(daemon):
    return [pid for pid in pids(daemon) if is_alive(pid)]


@pytest.fixture(params=[False, True], ids=["once", "idempotent"])
def puppet(daemon, request):
    return start(daemon, idempotent=request.param, kill_grace="200ms")


def test_one_process_serves_many_jobs_and_bytes_come_back_as_they_went(puppet):
    for payload in (b"", b"\0\xff\r\n1 ok 1\n", os.urandom(300_000), os.urandom((16 << 20) - 4)):
        assert puppet.call(b"say " + payload).stdout == payload
    assert len(pids(puppet)) == 1
    assert puppet.call("env POOLD_HANDLER").out == "puppet"


def test_an_error_fails_its_job_and_keeps_the_process(puppet):
    assert puppet.call("error no \x1b[such thing\n", status=1).err == \
        "poolctl: job 1 failed: no \\x1b[such thing\n"
    long = puppet.detach("error " + "x" * 2_000_000)
    assert len(puppet.ctl("wait", long, status=1).err) < 1100
    assert puppet.ctl("logs", long).err == "x" * 2_000_000
    assert len(pids(puppet)) == 1 and "such thing" not in puppet.log()


@pytest.mark.parametrize("payload, cause", [
    ("exit 3", "crashed, or closed descriptor 3: it exited with status 3"),
    ("signal 11", "it was killed by SIGSEGV"),
    ("close", "crashed, or closed descriptor 3"),
    ("raw 999 ok 6\nsecret", "the wrong id: 999"),
    ("raw secret\n", "garbled"),
    ("raw " + "secret" * 20, "garbled"),
    ("raw ID ok -1\nsecret", "garbled"),
    ("raw ID ok 2\nsecret", "more than the 2 bytes that it announced"),
    ("raw ID ok 16777217\nsecret", "oversized: 16777217 bytes")])
def test_a_handler_that_breaks_costs_that_job_alone_and_the_error_says_how(puppet, payload, cause):
    done = puppet.ctl("batch", "-0k", "--handler", "puppet", input=f"say a\0{payload}\0say b", status=1)
    assert done.out == "a\0b\0" and cause in done.err and "secret" not in done.err and "(line 2)" in done.err
    assert puppet.states() == ["SUCCEEDED", "FAILED", "SUCCEEDED"]
    assert len(pids(puppet)) == 2 and living(puppet) == pids(puppet)[1:]


@pytest.mark.parametrize("payload", ["deaf", "raw ID ok 5\nhalf"])
def test_a_hang_is_timed_out_with_all_its_processes(puppet, payload):
    first = int(puppet.call("pid").out)
    assert "timed-out: it ran past its timeout" in puppet.call(payload, "--timeout", "300ms", status=1).err
    assert set(living(puppet)) <= {int(puppet.call("pid").out)} - {first}


def test_a_cancelled_call_ends_promptly_and_the_next_works(puppet):
    job = puppet.detach("block")
    puppet.await_state(job, "RUNNING")
    puppet.ctl("cancel", job)
    puppet.await_state(job, "CANCELLED")
    assert puppet.call("say next").out == "next"


def test_an_interrupted_client_cancels_its_call(puppet):
    client = puppet.spawn("call", "puppet", "--stdin", "-")
    client.stdin.write(b"block")
    client.stdin.close()
    eventually(puppet.starts)
    client.send_signal(signal.SIGINT)
    puppet.await_state(1, "CANCELLED")


def test_a_result_is_there_for_whoever_comes_back_with_the_id_even_after_a_restart(puppet):
    jobs = {size: puppet.detach(f"bytes {size}") for size in (5, 5000, 2_000_000)}
    puppet.ctl("wait", *jobs.values())
    puppet.crash()
    puppet.start()
    for size, job in jobs.items():
        assert puppet.ctl("logs", job).stdout == bytes(size)
    assert puppet.job(jobs[5])["result"] == "AAAAAAA=" and puppet.job(jobs[2_000_000])["result"] == ""


def test_following_a_call_gives_its_result(puppet):
    follower = puppet.spawn("logs", "-f", puppet.detach("block result"))
    eventually(puppet.starts)
    puppet.open_gate()
    assert follower.stdout.read() == b"result"


def test_what_it_prints_goes_to_the_log_as_text_and_to_no_caller(puppet):
    job = puppet.detach("print one\x1b[2J\ntwo\n")
    eventually(lambda: "handler 'puppet': two" in puppet.log())
    assert "handler 'puppet': one\\x1b[2J\n" in puppet.log()
    assert puppet.ctl("logs", "-f", job).stderr == b""


def test_a_process_that_dies_while_idle_costs_no_job(puppet):
    first = int(puppet.call("pid").out)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: not is_alive(first))
    assert int(puppet.call("pid").out) != first


def test_a_program_that_cannot_start_costs_no_job_and_stats_says_why(daemon):
    (daemon.work / "broken").touch()
    start(daemon)
    jobs = [daemon.detach(f"note {name}") for name in "abc"]
    problem = "puppet: its program does not start: it exited with status 1"
    eventually(lambda: problem in daemon.ctl("stats").out)
    eventually(lambda: len(pids(daemon)) >= 3 and daemon.stats("puppet")["queue_size"] == 3)
    assert daemon.states() == ["QUEUED"] * 3 and "the model is missing" in daemon.log()
    daemon.ctl("cancel", jobs.pop())
    (daemon.work / "broken").unlink()
    daemon.ctl("wait", *jobs)
    assert daemon.starts() == ["a", "b"]
    daemon.await_stats("puppet", problem="", completed_count="2")


@pytest.mark.parametrize("command, cause", [
    (["no-such-program"], "not found on the job's PATH"),
    (["sh", "-c", "echo ready; sleep 600"], "did not send 'ready' on descriptor 3 within"),
    (["sh", "-c", "echo hello >&3; sleep 600"], "it sent 'hello\\n' on descriptor 3")])
def test_each_way_of_not_starting_is_named_and_does_not_hold_up_a_shutdown(daemon, command, cause):
    start(daemon, command=command, ready_timeout="200ms", prestart=True)
    eventually(lambda: cause in daemon.stats("puppet")["problem"])
    job = daemon.detach("say kept")
    daemon.ctl("shutdown", "--wait")
    assert start(daemon).ctl("logs", "-f", job).out == "kept"


def test_the_pools_settings_govern_the_processes(daemon):
    start(daemon, core_size=2, max_size=4, prestart=True, keep_alive="100ms", growth="eager")
    eventually(lambda: len(living(daemon)) == 2)
    jobs = [daemon.detach("block") for _ in range(5)]
    eventually(lambda: len(daemon.starts()) == 4)
    daemon.open_gate()
    daemon.ctl("wait", *jobs)
    eventually(lambda: len(living(daemon)) == 2)
    assert len(pids(daemon)) == 4
    daemon.ctl("resize", "--pool", "puppet", "--size", 3)
    eventually(lambda: len(living(daemon)) == 3)
    daemon.ctl("resize", "--pool", "puppet", "--size", 1)
    eventually(lambda: len(living(daemon)) == 1)
    daemon.stop()
    assert sorted(pids(daemon, "exits")) == sorted(pids(daemon))


def test_max_jobs_replaces_the_process(daemon):
    served_by = start(daemon, max_jobs=2).ctl("batch", "-k", "--handler", "puppet",
                                              input="pid\n" * 5).out.split()
    assert [served_by.count(pid) for pid in dict.fromkeys(served_by)] == [2, 2, 1]


def test_a_reload_replaces_the_processes_between_jobs_and_only_if_they_differ(daemon):
    start(daemon, core_size=2, prestart=True)
    running = daemon.detach("block")
    eventually(lambda: daemon.starts() and len(living(daemon)) == 2)
    daemon.configure(daemon.puppet_config(core_size=2, prestart=True, timeout="1h"))
    daemon.reload()
    assert int(daemon.call("pid").out) in pids(daemon)[:2]

    daemon.configure(daemon.puppet_config(core_size=2) + "env.MODEL = 'new'")
    daemon.reload()
    eventually(lambda: len(pids(daemon)) == 3, "the idle one to be replaced")
    assert daemon.call("env MODEL").out == "new"
    daemon.open_gate()
    daemon.ctl("wait", running)
    eventually(lambda: living(daemon) == pids(daemon)[2:] and len(pids(daemon)) == 4)


@pytest.mark.parametrize("instead", ["", "pools.puppet = {}"])
def test_a_handler_that_leaves_the_file_ends_its_processes_and_keeps_its_jobs(puppet, instead):
    config = puppet.config.read_text()
    running, queued = puppet.detach("block"), puppet.detach("say kept")
    eventually(puppet.starts)
    puppet.configure(instead)
    puppet.reload()
    puppet.call("say no", status=64)
    puppet.open_gate()
    puppet.ctl("wait", running)
    eventually(lambda: living(puppet) == [] and puppet.stats("puppet")["queue_size"] == 1)
    puppet.configure(config)
    puppet.reload()
    assert puppet.ctl("logs", "-f", queued).out == "kept"


def test_after_a_crash_only_an_idempotent_call_runs_again_and_not_for_ever(puppet):
    idempotent = "true" in puppet.config.read_text()
    job = puppet.detach("block")
    for starts in range(1, 4 if idempotent else 2):
        eventually(lambda: len(puppet.starts()) == starts and puppet.state(job) == "RUNNING")
        puppet.crash()
        eventually(lambda: living(puppet) == [])
        puppet.start()
    assert puppet.state(job) == "LOST" and puppet.job(job)["attempts"] == len(puppet.starts())


def test_shutdown_now_gives_calls_back_whole(puppet, new_daemon):
    puppet.detach("block")
    eventually(puppet.starts)
    payload = "x" * 1_500_000
    puppet.detach("say " + payload)
    drained = puppet.ctl("shutdown-now").out
    assert living(puppet) == []
    assert start(new_daemon()).ctl("batch", "--jobs", "-", input=drained).out == payload + "\n"


def test_processes_that_ignore_end_of_file_and_sigterm_are_killed_before_the_exit(daemon):
    script = "trap '' TERM; echo ready >&3; read -r job _ <&3; echo $$ >> pids; echo $job ok 0 >&3; sleep 600"
    start(daemon, command=["sh", "-c", script], kill_grace="100ms").call("")
    daemon.stop()
    assert len(pids(daemon)) == 1 and living(daemon) == []


def test_calls_and_commands_keep_to_their_own_pools(puppet):
    assert "no handler 'pupet'; the nearest is 'puppet'" in puppet.call("", handler="pupet", status=64).err
    assert "not a handler" in puppet.call("", handler="default", status=64).err
    assert "runs no commands" in puppet.ctl("run", "--pool", "puppet", "--", "true", status=64).err
    assert "cannot set them" in puppet.ctl("batch", "--handler", "echo", "--cwd", "/", status=64).err
    spec = '{"handler": {"name": "echo"}, "pool": "default"}'
    assert "cannot choose a pool" in puppet.ctl("batch", "--jobs", "-", input=spec, status=64).err
    assert "limit of 16MiB" in puppet.call(bytes((16 << 20) + 1), status=64).err


def test_max_output_bounds_a_result(daemon):
    daemon.start(config=table("handlers.echo", {"max_output": 3}))
    assert daemon.call("abc", handler="echo").out == "abc"
    assert "oversized: 4 bytes, and the limit is 3" in daemon.call("abcd", handler="echo", status=1).err


def test_a_batch_gives_each_line_its_own_result_in_order(daemon):
    start(daemon, core_size=4, idempotent=True, queue_capacity=50)
    lines = [f"{number} {'x' * (number % 700)}" for number in range(3000)]
    done = daemon.ctl("batch", "-k", "--handler", "puppet",
                      input="".join(f"say {line}\r\n" for line in lines))
    assert done.out.splitlines() == lines


def test_a_client_that_reads_late_gets_every_result_in_bounded_memory(daemon, connect):
    client = connect(start(daemon, idempotent=True))
    calls = [{"handler": {"name": "puppet", "payload": b"bytes 1000000"}}] * 400
    responses = client.stream({"jobs": calls, "report_outcomes": True})
    daemon.await_stats("puppet", completed_count="400")
    assert daemon.memory("VmHWM") < 200 << 20 or SANITIZED
    sizes = {outcome.index: len(outcome.job.result) for each in responses for outcome in each.outcomes}
    assert sizes == dict.fromkeys(range(400), 1_000_000)


def test_payloads_appear_in_no_reply_and_results_in_no_list(running):
    running.call("secret", handler="echo")
    assert "c2VjcmV0" not in running.ctl("--json", "list").out and "secret" not in running.ctl("show", 1).out
    assert running.job(1)["spec"]["handler"] == {"name": "echo", "payload": ""}


def test_what_a_process_says_between_jobs_reaches_no_job(puppet):
    puppet.call("afterthought private")
    puppet.open_gate()
    eventually(puppet.starts)
    assert puppet.call("say next").out == "next" and len(pids(puppet)) == 2


def test_a_large_result_of_a_second_attempt_is_kept_when_its_handler_has_become_idempotent(daemon):
    job = start(daemon).detach("second 2000000", "--attempts", 2, "--retry-delay", "2s")
    eventually(lambda: daemon.job(job)["earlier_attempts"])
    daemon.configure(daemon.puppet_config(idempotent=True))
    daemon.reload()
    daemon.ctl("wait", job)
    assert daemon.ctl("logs", job).stdout == bytes(2_000_000)


def test_a_call_that_waits_for_its_process_does_not_start_after_a_pause(puppet):
    (puppet.work / "loading").touch()
    job = puppet.detach("note started")
    puppet.await_stats("puppet", active_count=1)
    puppet.ctl("pause")
    (puppet.work / "loading").unlink()
    puppet.await_stats("puppet", active_count=0)
    assert (puppet.state(job), puppet.starts()) == ("QUEUED", [])


def test_a_batch_goes_on_through_thousands_of_long_errors(daemon):
    done = start(daemon).ctl("batch", "-j", 64, "--handler", "puppet", input=f"error {'x' * 400}\n" * 3000,
                             status=1)
    assert "3000 of 3000 jobs did not succeed" in done.err
