"""A batch with a name goes on where it left off."""

import signal

import pytest

from harness import eventually

# Notes its line, waits for a gate if the line says so, and fails while a file says so.
SCRIPT = 'echo {} >> starts; [ {} != wait ] || until [ -e gate ]; do sleep 0.02; done; [ ! -e {} ] && echo {}'
BATCH = ["batch", "--name", "nightly", "-k", "--shell", "--", SCRIPT]


def interrupted(daemon, how):
    batch = daemon.spawn(*BATCH)
    batch.stdin.write(b"a\nwait\nb\n")
    batch.stdin.close()
    assert batch.stdout.readline() == b"a\n"
    eventually(lambda: daemon.starts() == ["a", "wait"] and len(daemon.states()) == 3)
    batch.send_signal(how)
    assert batch.wait() == -how


def test_only_lines_that_have_not_succeeded_run_again_wherever_they_now_stand(single):
    (single.work / "b").touch()
    assert "run this batch again" in single.ctl(*BATCH, input="a\nb\nc\nc\n", status=1).err
    (single.work / "b").unlink()
    single.crash()
    again = single.start().ctl(*BATCH, input="new\nc\nb\na\nc\nc\n", env={"SESSION": "another"})
    assert again.out.split() == ["new", "c", "b", "a", "c", "c"]
    assert single.starts() == ["a", "b", "c", "c", "new", "b", "c"]
    assert single.ctl("retry", "--label", "batch=nightly").out == ""


def test_another_name_or_another_command_is_other_work(single):
    for name, word in (("a", "x"), ("b", "x"), ("a", "y")):
        single.ctl("batch", "--name", name, "--", "echo", word, input="line")
    assert single.states() == ["SUCCEEDED"] * 3


def test_a_hang_up_leaves_its_jobs_and_the_next_run_reattaches(single):
    interrupted(single, signal.SIGHUP)
    assert single.states() == ["SUCCEEDED", "RUNNING", "QUEUED"]
    single.open_gate()
    assert single.ctl(*BATCH, input="a\nwait\nb\n").out == "a\nwait\nb\n"
    assert single.starts() == ["a", "wait", "b"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_cancels_its_jobs_and_the_next_run_submits_them_again(single, how):
    interrupted(single, how)
    eventually(lambda: single.states() == ["SUCCEEDED", "CANCELLED", "CANCELLED"])
    single.open_gate()
    assert single.ctl(*BATCH, input="a\nwait\nb\n").out == "a\nwait\nb\n"
    assert single.starts() == ["a", "wait", "wait", "b"]


def test_a_closed_pipe_cancels_its_jobs_quietly(single):
    batch = single.spawn(*BATCH)
    batch.stdout.close()
    batch.stdin.write(b"a\nwait\nb\n")
    batch.stdin.close()
    assert batch.wait() == -signal.SIGPIPE and batch.stderr.read() == b""
    eventually(lambda: single.states() == ["SUCCEEDED", "CANCELLED", "CANCELLED"])


def test_a_line_that_is_lost_in_a_crash_is_not_run_again_by_the_same_run(single):
    batch = single.spawn(*BATCH)
    batch.stdin.write(b"wait\n")
    batch.stdin.close()
    eventually(single.starts)
    single.crash()
    single.start()
    assert batch.wait() == 1 and single.starts() == ["wait"]
