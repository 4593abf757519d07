"""UpdatePool, statistics, and how both meet the config file."""

import json

import pytest

from harness import children_of, eventually


def sizes(daemon):
    stats = daemon.stats()
    return stats["core_size"], stats["max_size"]


def test_resizing_under_load_changes_how_many_run_and_the_watch_shows_it(single):
    watch = single.spawn("--json", "stats", "--watch", "--interval", "20ms")

    def await_snapshot(**expected):
        assert any(expected.items() <= json.loads(line)["pools"][0].items() for line in watch.stdout)

    for number in range(8):
        single.submit_blocked(gate="first" if number < 4 else "second")
    await_snapshot(active_count=1, queue_size=7)
    assert single.ctl("resize", "--size", 4).out == "default: core 1 -> 4, max 1 -> 4\n"
    await_snapshot(active_count=4, queue_size=4)
    eventually(lambda: len(single.starts()) == 4)

    single.ctl("resize", "--size", 2)
    assert single.states() == ["RUNNING"] * 4 + ["QUEUED"] * 4  # None is interrupted.
    single.open_gate("first")
    await_snapshot(pool_size=2, active_count=2, queue_size=2, completed_count="4")
    single.open_gate("second")
    single.ctl("shutdown")
    assert json.loads(watch.stdout.readlines()[-1])["pools"][0]["outcomes"]["succeeded"] == "8"
    assert watch.wait() == 0


def test_the_watch_prints_a_row_for_each_snapshot(single):
    single.occupy()
    watch = single.spawn("stats", "--watch", "--interval", "10ms")
    header, *rows = (watch.stdout.readline().decode().split() for _ in range(3))
    assert [row[header.index("ACTIVE")] for row in rows] == ["1", "1"]


def test_core_and_max_change_together_or_not_at_all(running):
    for core, most in [(10, 10), (9, 9), (40, 60)]:
        running.ctl("resize", "--core", core, "--max", most)
        assert sizes(running) == (core, most)
    done = running.ctl("resize", "--core", 5, "--max", 2, "--queue", 7, status=64)
    assert done.err == "poolctl: core_size (5) must not exceed max_size (2)\n"
    assert sizes(running) == (40, 60) and running.stats()["queue_capacity"] == 100_000


@pytest.mark.parametrize("arguments, message", [
    (["--size", 0], "max_size must be at least 1"),
    (["--size", -1], "--size: '-1' is not a whole number of 0 or more"),
    (["--size", 5000], "the limit is 4096"),
    (["--size", 10**12], "out of range"),
    (["--queue", "lots"], "'lots' is not a number of jobs"),
    (["--rejection", "drop"], "abort, caller-runs, discard, discard-oldest"),
    (["--keep-alive", "soon"], "--keep-alive: 'soon' is not a duration"),
    (["--pool", "defualt", "--size", 3], "there is no pool 'defualt'; the nearest is 'default'"),
    ([], "say what to change"),
])
def test_an_impossible_resize_gets_one_message_and_changes_nothing(single, arguments, message):
    before = single.stats()
    done = single.ctl("resize", *arguments, status=64)
    assert message in done.err and done.err.count("\n") == 1
    assert single.stats() == before


def test_shrinking_the_queue_drops_nothing_and_admits_nothing_until_it_is_below(single):
    single.occupy()
    single.ctl("batch", "--detach", "--", "true", input="x\n" * 90)
    for _ in range(11):
        single.submit_blocked(gate="later")
    single.ctl("resize", "--queue", 10)
    single.open_gate()
    single.await_stats(queue_size=10)
    single.ctl("submit", "--", "true", status=75)
    single.open_gate("later")
    single.ctl("wait", "--all")
    assert len(single.states()) == 102


def test_a_long_job_outlasts_the_workers_that_retire_around_it(daemon):
    daemon.start({"core_size": 0, "max_size": 8, "keep_alive": "100ms", "growth": "eager"})
    long_job = daemon.occupy(gate="long")
    for _ in range(7):
        daemon.occupy()
    daemon.open_gate()
    daemon.ctl("resize", "--max", 2)
    daemon.await_stats(pool_size=1, largest_pool_size=8)
    [launcher] = children_of(daemon.process.pid)
    eventually(lambda: len(children_of(launcher)) == 1, "the retired workers' shims to go")
    daemon.open_gate("long")
    daemon.ctl("wait", long_job)


def test_a_resize_survives_a_crash_and_a_reload_until_it_is_reset(single):
    single.ctl("resize", "--size", 3, "--queue", "unbounded", "--keep-alive", "1.5s")
    single.crash()
    single.start().reload()
    stats = single.stats()
    assert (stats["max_size"], stats["queue_capacity"], stats["keep_alive"]) == (3, -1, "1.500s")
    assert stats["overridden"] == ["core_size", "max_size", "queue_capacity", "keep_alive"]
    single.ctl("resize", "--reset")
    assert sizes(single) == (1, 1) and single.stats()["overridden"] == []


def test_editing_a_key_in_the_file_ends_its_override_and_core_and_max_are_one_key(single):
    single.ctl("resize", "--core", 3, "--max", 9, "--queue", 5)
    single.configure("pools.default = {core_size = 2}")
    single.reload()
    assert sizes(single) == (2, 2) and single.stats()["overridden"] == ["queue_capacity"]
    single.stop()
    assert sizes(single.start({"core_size": 1})) == (1, 1)  # Editing it back revives nothing.


@pytest.mark.sqlite
def test_a_bad_file_at_a_reload_changes_nothing(single):
    single.configure("pools.default = {core_size = 3, max_size = 2}")
    single.reload()
    assert sizes(single) == (1, 1) and "poold.toml:1: pools.default: core_size (3)" in single.log()


def test_the_jobs_of_a_pool_that_left_the_file_wait_for_its_return(daemon):
    with_pool = "pools.extra = {core_size = 1}"
    daemon.start(config=with_pool).occupy("--pool", "extra")
    kept = daemon.submit("--pool", "extra", "--", "true")
    daemon.configure("")
    daemon.reload()
    daemon.ctl("submit", "--pool", "extra", "--", "true", status=64)
    daemon.open_gate()
    daemon.ctl("shutdown", "--wait")
    assert daemon.start().stats("extra")["unconfigured"] and daemon.state(kept) == "QUEUED"
    daemon.configure(with_pool)
    daemon.reload()
    daemon.ctl("wait", kept)


def test_statistics_count_outcomes_and_times(single):
    single.ctl("run", "--", "sleep", "0.05")
    single.ctl("run", "--", "false", status=1)
    stats = single.stats()
    assert (stats["outcomes"]["succeeded"], stats["outcomes"]["failed"]) == ("1", "1")
    assert (stats["task_count"], stats["completed_count"]) == ("2", "2")
    assert float(stats["run_time"]["p99"].rstrip("s")) >= 0.05


@pytest.mark.sqlite
def test_resize_says_when_it_will_not_change_how_many_jobs_run(single):
    assert "only when the queue is full, at 100000 jobs" in single.ctl("resize", "--max", 4).err
    assert single.ctl("resize", "--size", 2).err == single.ctl("resize", "--max", 3, "--growth",
                                                               "eager").err == ""
    for _ in range(4):
        single.submit_blocked()
    assert "3 go on until the queue is empty" in single.ctl("resize", "--core", 1).err
    assert single.ctl("resize", "--size", 1).err == ""
