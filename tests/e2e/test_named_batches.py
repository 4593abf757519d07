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
    return batch.stderr.read().decode()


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
    assert "cancelled 2 jobs, of which these had started: 2; run this" in interrupted(single, how)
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


def test_a_retry_counts_for_its_line(single):
    for name in "ab":
        (single.work / name).touch()
    single.ctl(*BATCH, input="a\nb\n", status=1)
    (single.work / "a").unlink()
    single.ctl("retry", "--label", "batch=nightly")
    assert "job 4 failed" in single.ctl("wait", "--label", "batch=nightly", status=1).err
    (single.work / "b").unlink()
    for _ in range(2):
        assert single.ctl(*BATCH, input="a\nb\n").out == "a\nb\n"
    assert single.starts() == ["a", "b", "a", "b", "b"]
    assert single.ctl("retry", "--label", "batch=nightly").out == ""
    assert single.ctl("wait", "--label", "batch=nightly").err == ""
    assert "no job matches" in single.ctl("wait", "--label", "batch=nihgtly").err


def test_it_goes_on_past_many_lines_whose_outputs_have_expired(daemon):
    daemon.start(config='retention.bytes = "3MiB"')
    batch = ["batch", "--name", "bulky", "-j", 8, "--", "sh", "-c", "head -c 40000 /dev/zero"]
    daemon.ctl(*batch, input="x\n" * 1200)
    eventually(lambda: daemon.ctl("logs", 1100, status=None).returncode == 66)
    daemon.ctl(*batch, input="x\n" * 1210, status=1)
    assert daemon.stats()["task_count"] == "1210"
