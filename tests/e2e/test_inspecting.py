"""wait, show, list, logs and cancel, keys, and poolctl's own errors."""

import pytest

from harness import eventually


def test_wait_exits_0_only_if_every_job_succeeded(running):
    good, bad = running.submit("--", "true"), running.submit("--", "false")
    running.ctl("wait", good)
    assert "job 2 failed: exit status 1" in running.ctl("wait", good, bad, status=1).err
    running.ctl("wait", "--all", status=1)
    running.ctl("wait", "--state", "succeeded")


def test_list_goes_newest_first_through_pages_and_filters(daemon):
    daemon.start(config="pools.default.core_size = 1\npools.other = {}").occupy()
    daemon.ctl("batch", "--detach", "--", "true", input="x\n" * 2100)
    daemon.ctl("run", "--pool", "other", "--", "false", status=1)

    def ids(*arguments):
        return [int(job["id"]) for job in daemon.json("list", *arguments)]

    assert ids("--all") == list(range(2102, 0, -1))
    assert ids("--limit", 2) == [2102, 2101] and len(ids()) == 50
    assert ids("--state", "RUNNING,failed") == [2102, 1]
    assert ids("--pool", "other") == [2102] and ids("--pool", "other", "--state", "queued") == []
    assert "--all" in daemon.ctl("list").err


def test_tables_escape_what_users_wrote(running):
    running.ctl("run", "--key", "\x1b[2J", "--", "true", "\x1b[31m\n\u202e")
    for output in (running.ctl("list").out, running.ctl("show", 1).out):
        assert r"\x1b[31m\n" in output and "\x1b" not in output and "\u202e" not in output


def test_the_environment_and_stdin_are_shown_only_on_request(running):
    running.ctl("run", "--env", "TOKEN=hunter2", "--stdin", "-", "--", "true", input="hunter3")
    for arguments in (["show", 1], ["--json", "show", 1], ["list", "--json"]):
        assert "hunter" not in running.ctl(*arguments).out
    assert running.job(1)["spec"]["command"]["stdin"] == "" and "hunter" not in running.log()
    assert "TOKEN=hunter2" in running.ctl("show", "--env", 1).out


@pytest.mark.parametrize("lines, expected", [(0, ""), (2, "299999\n300000\n")])
def test_tail_gives_the_last_lines(running, lines, expected):
    running.ctl("run", "--", "seq", 300000)
    assert running.ctl("logs", "--tail", lines, 1).out == expected
    assert running.ctl("logs", "--tail", 299999, 1).out.startswith("2\n3\n")


def test_logs_follows_a_job_from_the_queue_to_its_end(single):
    single.occupy()
    job = single.submit("--shell", "--", "echo one; until [ -e later ]; do sleep .02; done; echo two")
    follower = single.spawn("logs", "-f", job)
    assert single.ctl("logs", job).out == ""
    single.open_gate()
    assert follower.stdout.readline() == b"one\n" and single.ctl("logs", job).out == "one\n"
    single.open_gate("later")
    assert follower.stdout.read() == b"two\n" and follower.wait() == 0


def test_cancel_by_filter_starts_nothing_on_the_way(single):
    single.occupy()
    for _ in range(5):
        single.submit_blocked()
    single.ctl("cancel", "--all")
    eventually(lambda: single.states() == ["CANCELLED"] * 6)
    assert single.starts() == ["job"]


def test_cancel_with_a_wrong_id_cancels_none_and_a_finished_job_stays_as_it_is(single):
    job = single.occupy()
    single.ctl("cancel", job, 99, status=66)
    single.open_gate()
    single.ctl("wait", job)
    assert "already ended" in single.ctl("cancel", job).err and single.state(job) == "SUCCEEDED"


def test_a_key_makes_one_job_even_when_full_or_restarted_and_is_for_that_job_only(daemon):
    daemon.start({"core_size": 1, "queue_capacity": 0})
    job = daemon.occupy("--key", "k")
    assert daemon.submit_blocked("--key", "k") == job
    daemon.crash()
    assert daemon.start().submit_blocked("--key", "k") == job
    for change in (["--", "true"], ["--env", "A=1", "--", *daemon.blocked()]):
        assert "belongs to job 1" in daemon.ctl("submit", "--key", "k", *change, status=64).err


@pytest.mark.parametrize("arguments, status, message", [
    (["show", 7], 66, "there is no job 7"),
    (["logs", 7], 66, "there is no job 7"),
    (["wait", 2**64 - 1], 66, "there is no job"),
    (["show", "seven"], 64, "'seven' is not a whole number"),
    (["wait"], 64, "give either job ids"),
    (["run"], 64, "a command is needed"),
    (["run", "--timout", "1s", "--", "true"], 64, "there is no option '--timout'"),
    (["run", "--timeout", "0", "--", "true"], 64, "timeout must be above zero"),
    (["run", "--stdin", "missing", "--", "true"], 64, "cannot open missing"),
    (["run", "--stdin", "/dev/zero", "--", "true"], 64, "limit of 16MiB"),
    (["run", "--env", "UNSET", "--", "true"], 64, "no variable 'UNSET'"),
    (["submit", "--pool", "nope", "--", "true"], 64, "there is no pool 'nope'"),
    (["submit", "--key", "k" * 300, "--", "true"], 64, "idempotency_key: 300, and the limit is 256"),
    (["list", "--state", "done"], 64, "'done' is not one of: queued"),
    (["list", "--pool", "nope"], 64, "there is no pool 'nope'"),
    (["sumbit"], 64, "the nearest is 'submit'"),
    ([], 64, "a subcommand is needed"),
    (["--server", "somewhere", "stats"], 64, "unix:PATH"),
])
def test_bad_input_gets_one_message_and_its_status(running, arguments, status, message):
    done = running.ctl(*arguments, status=status)
    assert message in done.err and done.err.count("\n") == 1 and done.out == ""
    assert running.states() == []


@pytest.mark.parametrize("arguments", [
    ["run", "--", "true"], ["submit", "--", "true"], ["batch", "--", "true"], ["list"], ["wait", 1],
    ["stats", "--watch"], ["shutdown", "--wait"], ["shutdown-now"]])
def test_with_no_daemon_every_command_says_so(daemon, arguments):
    done = daemon.ctl("--server", f"unix:{daemon.home}/none", *arguments, input="x\n", status=69)
    assert done.err == (
        f"poolctl: no daemon is running at unix:{daemon.home}/none; start poold, or name another\n")
