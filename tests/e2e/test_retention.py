"""Finished jobs expire, and nothing that is still needed does."""

import queue
import subprocess

import pytest

from harness import BIN, eventually, unless_sanitized


def ids(daemon):
    return sorted(int(job["id"]) for job in daemon.json("list", "--all"))


def write_bytes(daemon, count):
    daemon.ctl("wait", daemon.submit("--", "head", "-c", count, "/dev/zero"))


def test_jobs_expire_in_the_order_in_which_they_finished_and_say_so(daemon):
    daemon.start(config="retention.jobs = 2\npools.default.core_size = 2")
    slow = daemon.occupy("--key", "slow")
    for number in range(3):
        daemon.ctl("run", "--key", f"k{number}", "--", "true")
    daemon.open_gate()
    daemon.ctl("wait", slow)
    eventually(lambda: ids(daemon) == [1, 4])
    for command in ("show", "logs", "wait", "cancel"):
        assert "job 2 has expired" in daemon.ctl(command, 2, status=66).err
    assert "there is no job 5" in daemon.ctl("show", 5, status=66).err
    assert daemon.submit("--key", "k0", "--", "true") == 5


def test_wait_goes_on_past_a_job_that_has_expired(daemon):
    daemon.start(config="retention.jobs = 0").ctl("run", "--", "true")
    eventually(lambda: ids(daemon) == [])
    waiter = daemon.spawn("--json", "wait", 1, daemon.occupy())
    assert b"job 1 has expired" in waiter.stderr.readline()
    daemon.configure("")
    daemon.reload()
    daemon.open_gate()
    assert b"JOB_STATE_SUCCEEDED" in waiter.stdout.read() and waiter.wait() == 66


def test_a_batch_goes_on_past_an_output_that_is_gone(single):
    batch = single.spawn("batch", "--", "head", "-c", "{}", "/dev/zero")
    batch.stdin.write(b"9000000\n50000\n7\n")
    batch.stdin.close()
    single.await_stats(completed_count="3")
    if single.store:
        single.sql("DELETE FROM output_pieces WHERE job = 2")
    else:
        (single.state_dir / "output/2-1.stdout").unlink()
    assert len(batch.stdout.read()) == 9_000_007 and batch.wait() == 1
    assert b"job 2: the job's output has expired" in batch.stderr.read()


def test_age_takes_a_job_with_everything_that_it_had_and_ids_go_on(daemon):
    daemon.start(config='retention.age = "200ms"')
    daemon.ctl("run", "--stdin", "-", "--shell", "--", "seq 100000; cat >&2", input="small")
    eventually(lambda: ids(daemon) == [])
    daemon.stop()
    outputs = ("earlier_outputs", "output_pieces") if daemon.store else ("inputs", "outputs")
    for table in ("jobs", "finished", "environments", *outputs):
        assert daemon.sql(f"SELECT count(*) FROM {table}") == ["0"], table
    assert daemon.bulky_outputs() == [] and daemon.start().submit("--", "true") == 2


def test_bulky_outputs_go_before_small_jobs_do(daemon):
    daemon.start(config='retention.bytes = "3MB"')
    daemon.ctl("run", "--", "echo", "small")
    for _ in range(3):
        write_bytes(daemon, 1_200_000)
    eventually(lambda: daemon.bulky_outputs() == ["3-1.stdout", "4-1.stdout"])
    assert "output has expired" in daemon.ctl("logs", 2, status=66).err
    assert ids(daemon) == [1, 2, 3, 4] and daemon.ctl("logs", 1).out == "small\n"


def test_bytes_take_whole_jobs_once_no_file_is_left(daemon):
    daemon.start(config='retention.bytes = "100kB"\npools.default.core_size = 1')
    for _ in range(6):
        write_bytes(daemon, 30_000)
    eventually(lambda: ids(daemon) == [4, 5, 6])


def test_pressure_spares_drained_and_queued_jobs(daemon):
    config = "retention = {jobs = 1, bytes = 5000}\npools.default.core_size = 1\npools.other = {}"
    daemon.start(config=config).occupy()
    for _ in range(3):
        daemon.submit("--", "true")
    drained = daemon.ctl("shutdown-now").out
    daemon.start().occupy()
    daemon.submit("--", "true")
    daemon.ctl("batch", "--pool", "other", "--", "true", input="x\n" * 600)
    eventually(lambda: daemon.states() == ["DRAINED"] * 3 + ["RUNNING", "QUEUED", "SUCCEEDED"])
    assert len(daemon.ctl("drained").out) == len(drained)


def test_pressure_still_works_after_age_has_taken_the_drained_jobs(daemon):
    by_count = "retention.jobs = 1\npools.default.core_size = 1"
    daemon.start(config=by_count).occupy()
    daemon.ctl("batch", "--detach", "--", "true", input="x\n" * 5)
    daemon.ctl("shutdown-now")
    daemon.start().ctl("batch", "--", "true", input="x\n" * 2)
    eventually(lambda: daemon.states() == ["DRAINED"] * 5 + ["SUCCEEDED"])
    daemon.configure("retention.age = 0")
    daemon.reload()
    eventually(lambda: ids(daemon) == [])
    daemon.configure(by_count)
    daemon.reload()
    daemon.ctl("batch", "--", "true", input="x\n" * 3)
    eventually(lambda: ids(daemon) == [11])


def test_pressure_spares_what_an_attached_client_has_yet_to_read(daemon):
    daemon.start(config='retention = {jobs = 1, bytes = "1MB"}\npools.other = {}')
    batch = daemon.spawn("batch", "--", "head", "-c", "{}", "/dev/zero")
    batch.stdin.write(b"2000000\n" * 4)
    batch.stdin.close()
    daemon.await_stats(completed_count="4")
    for _ in range(2):
        daemon.ctl("wait", daemon.submit("--pool", "other", "--", "true"))
    eventually(lambda: 5 not in ids(daemon), "retention to have passed the batch's jobs")
    assert len(batch.stdout.read()) == 8_000_000 and batch.wait() == 0
    eventually(lambda: daemon.bulky_outputs() == [] and len(ids(daemon)) == 1)


@unless_sanitized("AddressSanitizer must be the first library")
def test_a_jump_of_the_wall_clock_erases_nothing(daemon):
    daemon.start(config="retention.jobs = 2")
    for _ in range(2):
        daemon.ctl("run", "--", "true")
    daemon.stop()
    daemon.start(env={"LD_PRELOAD": str(BIN / "liblate_clock.so")})
    daemon.ctl("run", "--", "true")
    eventually(lambda: 1 not in ids(daemon), "retention to have run")
    assert ids(daemon) == [2, 3] and daemon.job(3)["submit_time"][:4] > daemon.job(2)["submit_time"][:4]
    daemon.crash()


def test_a_resend_whose_original_may_have_expired_is_not_run_again(daemon, connect):
    client = connect(daemon.start(config="retention.jobs = 0"))
    spec = client.spec("true", idempotency_key="k")
    client.run(spec)
    eventually(lambda: ids(daemon) == [])
    [response] = client.stream({"jobs": [spec], "first_sent_ago": {"seconds": 600}})
    assert response.verdicts[0].error.reason == client.pb.error.ERROR_REASON_OUTCOME_UNKNOWN
    # Job 1 is all that has expired, and this client has heard of that.
    [response] = client.stream({"jobs": [client.spec("true", idempotency_key="next")],
                                "first_sent_ago": {"seconds": 600}, "last_heard_id": 1})
    assert response.verdicts[0].id == 2


def test_a_client_that_leaves_output_unread_is_slowed(daemon, connect):
    client = connect(daemon.start(config="retention.jobs = 0"))
    options = {"report_outcomes": True, "will_read_output": True}
    bulky = {"jobs": [client.spec("head", "-c", "40000", "/dev/zero")] * 1100, **options}
    requests = queue.SimpleQueue()
    requests.put(bulky)
    responses = client.jobs.SubmitStream(client.pb.jobs.SubmitStreamRequest(**r)
                                         for r in iter(requests.get, None))
    unread = []
    while len(unread) < 1100:
        unread += [outcome.job.id for outcome in next(responses).outcomes]
    for _ in range(2):  # One read was already under way.
        requests.put({"jobs": [client.spec("true")], **options})
        daemon.ctl("run", "--", "sleep", "0.1")
    assert daemon.stats()["task_count"] == "1103"
    assert all(len(client.stdout(job)) == 40_000 for job in unread)
    requests.put(None)
    assert sum(len(response.outcomes) for response in responses) == 2


@unless_sanitized("it would take minutes")
@pytest.mark.sqlite
def test_one_old_job_stays_queued_while_many_pass_and_the_disk_stays_bounded(daemon):
    daemon.start(config="retention.jobs = 1000\npools.default.core_size = 1").occupy()
    old = daemon.submit("--", "true")
    for _ in range(34):
        daemon.ctl("batch", "--handler", "echo", input=("x" * 100 + "\n") * 30_000)
        eventually(lambda: len(daemon.json("list", "--limit", 1003)) == 1002)
    # Without retention it would have 440 MB.
    assert (daemon.state_dir / "poold.db").stat().st_size < 20 << 20 and daemon.state(old) == "QUEUED"


@unless_sanitized("it would take minutes")
@pytest.mark.sqlite
def test_two_million_jobs_leave_the_newest_million_and_other_calls_are_answered(running, tmp_path):
    (tmp_path / "lines").write_text("x\n" * 2_000_000)
    with open(tmp_path / "lines") as lines:
        batch = running.spawn("batch", "--handler", "echo", stdin=lines, stdout=subprocess.DEVNULL)
    while batch.poll() is None:
        running.ctl("stats")
    assert batch.returncode == 0
    eventually(lambda: running.ctl("show", 999_000, status=None).returncode == 66)
    assert running.state(1_001_000) == "SUCCEEDED" and running.memory() < 200 << 20
