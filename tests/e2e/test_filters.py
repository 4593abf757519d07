"""Labels, and acting on jobs by filter."""


def ids(daemon, *filters):
    return [int(job["id"]) for job in daemon.json("list", *filters)]


def test_filters_combine(daemon):
    daemon.start(config="pools = {default.core_size = 1, other = {}}")
    odd = "x='); DROP TABLE jobs;--%=\x1b"
    daemon.ctl("run", "--label", "a=1", "--label", odd, "--", "true")
    daemon.ctl("run", "--label", "a=1", "--pool", "other", "--", "false", status=1)
    daemon.occupy("--label", "a=12")
    daemon.submit("--label", "a=1", "--label", "empty=", "--", "true")
    assert ids(daemon, "--label", "a=1") == [4, 2, 1]
    assert ids(daemon, "--label", odd, "--label", "a=1") == [1] and ids(daemon, "--label", "empty=") == [4]
    assert ids(daemon, "--label", "a=1", "--state", "failed,queued") == [4, 2]
    assert ids(daemon, "--label", "a=1", "--pool", "default", "--limit", 1) == [4]
    assert "\x1b" not in daemon.ctl("show", 1).out
    assert "NAME=VALUE" in daemon.ctl("list", "--label", "a", status=64).err


def test_cancel_and_remove_go_through_more_jobs_than_a_page_holds(single):
    kept = single.occupy()
    single.ctl("batch", "--detach", "--label", "n=1", "--", "true", input="x\n" * 12_000)
    single.submit("--delay", "1h", "--label", "n=1", "--", "true")
    assert single.ctl("remove", "--label", "n=1").err == "poolctl: removed 0 jobs\n"
    assert single.ctl("cancel", "--label", "n=1").err == "poolctl: cancelled 12001 jobs\n"
    assert single.ctl("remove", "--all").err == "poolctl: removed 12001 jobs\n"
    assert ids(single) == [kept]


def test_remove_takes_a_finished_job_with_its_output_and_its_key(running):
    running.ctl("run", "--key", "k", "--", "seq", 100_000)
    assert "cancel it first" in running.ctl("remove", running.occupy(), status=64).err
    running.ctl("remove", 1, 99, status=66)
    running.ctl("remove", 1)
    assert "was removed" in running.ctl("show", 1, status=66).err
    assert list((running.state_dir / "output").glob("1-*")) == []
    assert running.submit("--key", "k", "--", "true") == 3


def test_a_pools_jobs_are_found_among_many_others_until_they_are_removed(daemon):
    daemon.start(config="pools.rare = {}")
    rare = []
    for others in (1022, 0, 0, 5000, 0):  # Some are on either side of a block's end.
        daemon.ctl("batch", "--handler", "echo", input="x\n" * others)
        rare.insert(0, daemon.submit("--pool", "rare", "--", "false"))
    daemon.ctl("wait", "--pool", "rare", status=1)
    assert ids(daemon, "--pool", "rare") == ids(daemon, "--pool", "rare", "--state", "failed") == rare
    assert ids(daemon, "--pool", "echo", "--all") == sorted(set(range(1, 6028)) - set(rare), reverse=True)
    daemon.ctl("remove", "--pool", "echo")
    assert ids(daemon, "--pool", "rare") == rare
    assert daemon.sql("SELECT DISTINCT block FROM blocks ORDER BY 1") == ["0", "1", "5"]
    daemon.ctl("remove", "--all")
    assert daemon.sql("SELECT block FROM blocks") == []


def test_a_range_of_ids_goes_on_past_one_that_has_been_removed(running):
    running.ctl("batch", "--", "false", input="x\n" * 3, status=1)
    running.ctl("remove", 2)
    retried = running.ctl("retry", "1-3", status=66)
    assert retried.out.split() == ["4", "5"] and "job 2 has expired" in retried.err
    assert "there is no job 9" in running.ctl("remove", "1-9", status=66).err and len(running.states()) == 4
