"""Several daemons on one database, while a node, its link or the database fails."""

import contextlib
import json
import signal
import subprocess

import grpc
import pytest

from cable import Cable
from harness import SANITIZED, addresses_of, descendants_of, eventually, is_alive, state_of
from load import checked_load
from postgres import Postgres

pytestmark = pytest.mark.postgres

LEASE = f'lease = "{12 if SANITIZED else 6}s"\n'
# It ignores SIGTERM, and its second attempt says whether the first is still there.
STUBBORN = ["sh", "-c", """
    if [ "$POOLD_ATTEMPT" = 1 ]; then trap '' TERM; echo early; echo $$ > pid; exec sleep 600; fi
    if kill -0 "$(cat pid)"; then echo together; else echo alone; fi"""]


@pytest.fixture
def database():
    """A server that a test may stop."""
    with contextlib.closing(Postgres("fsync=off")) as server:
        yield server


@pytest.fixture
def cable(database):
    with contextlib.closing(Cable(database.port)) as made:
        yield made


@pytest.fixture
def three(database, cable, nodes):
    """Only the first is behind the cable."""
    store = database.new_database()
    behind_cable = store.replace(f":{database.port}/", f":{cable.port}/")
    config = LEASE + "pools.default = {core_size = 3, queue_capacity = 20}"
    started = nodes(config, config, config, stores=(behind_cable, store, store))
    yield started
    cable.mend()


def await_down(observer, name):
    eventually(lambda: f"the node {name} is down" in observer.ctl("stats").out, f"the lease of {name} to end")
    assert f"the node '{name}' is down" in observer.log()


def await_serving(node):
    eventually(lambda: node.ctl("call", "echo", status=None).returncode == 0, "the node to recover")


def await_outage(node):
    eventually(lambda: "cannot use its database" in node.stats()["problem"], "the node to miss its database")


def await_more_work(node):
    started = len(node.starts())
    eventually(lambda: len(node.starts()) > started + 50, "more jobs to start")


@contextlib.contextmanager
def frozen(node):
    node.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        node.process.send_signal(signal.SIGCONT)


@pytest.fixture(params=["killed", "frozen", "cut off"])
def first_node_away(request, three, cable):
    """Takes the first node away for longer than its lease, and brings it back."""
    a, b, _ = three

    @contextlib.contextmanager
    def away():
        with contextlib.ExitStack() as back:
            if request.param == "killed":
                processes = descendants_of(a.process.pid)
                a.crash()
                eventually(lambda: not any(map(is_alive, processes)), "the dead daemon's processes to go")
                back.callback(a.start)
            elif request.param == "frozen":
                back.enter_context(frozen(a))
            else:
                cable.cut()
                back.callback(cable.mend)
            await_down(b, "a")
            yield
        eventually(lambda: a.ctl("--server", addresses_of(a), "list", status=None).returncode == 0)
    return away


def test_the_promises_hold_under_load_while_a_node_is_away(three, first_node_away):
    a, b, c = three
    # The second node's clients begin with the first.
    b.env["POOLD_SERVER"] = addresses_of(a, b, c)
    with checked_load(b):
        await_more_work(b)
        del b.env["POOLD_SERVER"]
        with first_node_away():
            await_more_work(b)
        await_more_work(b)


def test_the_promises_hold_under_load_while_the_database_restarts(three, database):
    a, b, c = three
    a.env["POOLD_SERVER"] = addresses_of(a, b, c)
    with checked_load(a):
        for _ in range(3):
            await_more_work(a)
            database.stop()
            database.start()
        await_more_work(a)


def test_a_job_is_retried_elsewhere_only_once_its_first_attempt_has_gone(three, first_node_away):
    a, b, c = three
    for name in "bc":
        b.ctl("pause", "--node", name)
    retried = a.submit("--attempts", 2, "--retry-delay", 0, "--", *STUBBORN)
    lost = a.occupy()
    eventually(lambda: c.ctl("logs", retried).out == "early\n")
    b.ctl("resume")
    with first_node_away():
        c.ctl("wait", retried)
        before = [c.job(retried), c.job(lost)]
    await_serving(a)
    assert [a.job(retried), a.job(lost)] == before, "a late write got through"
    assert [a.ctl("logs", "--attempt", attempt, retried).out for attempt in (1, 2)] == ["early\n", "alone\n"]
    assert state_of(before[1]) == "LOST" and "lost its lease" in before[1]["error"]


def test_a_node_that_is_cut_off_in_its_turn_holds_the_others_up_only_briefly(three, cable):
    a, b, _ = three
    cable.cut(after_sending=b"a key to look for")
    client = a.spawn("submit", "--key", "a key to look for", "--", "echo", "once")
    eventually(lambda: not cable.whole.is_set())
    job = a.submit("--server", addresses_of(b), "--key", "a key to look for", "--", "echo", "once")
    assert client.wait() == 69
    cable.mend()
    await_serving(a)
    assert a.submit("--key", "a key to look for", "--", "echo", "once") == job


def test_a_commit_whose_answer_is_lost_makes_one_job_for_a_client_that_fails_over(three, cable):
    a, b, _ = three
    cable.cut(after_sending=b"only in the commit")
    assert a.submit("--server", addresses_of(a, b), "--", "echo", "only in the commit") == 1
    assert b.ctl("logs", "-f", 1).out == "only in the commit\n"
    cable.mend()
    assert len(b.states()) == 1
    await_serving(a)


def test_without_its_database_a_node_acknowledges_nothing_and_its_jobs_ride_it_out(database, nodes, connect):
    a, = nodes("", stores=[database.new_database()])
    client = connect(a)
    runner = a.spawn("run", "--shell", "--", "echo begun; until [ -e gate ]; do sleep 0.02; done; seq 99999")
    assert runner.stdout.readline() == b"begun\n"
    database.stop()
    waiter = a.spawn("wait", 1)
    with pytest.raises(grpc.RpcError) as refusal:
        client.submit(client.spec("true"))
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
    for command in (["list"], ["cancel", 1], ["resize", "--size", 9],
                    ["token", "create", "x", "--role", "run"]):
        assert "cannot use its database" in a.ctl(*command, status=69).err
    assert "cannot use its database" in a.stats()["problem"]
    health = client.health.Watch(client.pb.health.HealthCheckRequest())
    assert next(health).status == client.pb.health.HealthCheckResponse.NOT_SERVING

    a.open_gate()
    database.start()
    assert next(health).status == client.pb.health.HealthCheckResponse.SERVING
    assert (runner.stdout.read(), runner.wait()) == (subprocess.check_output(["seq", "99999"]), 0)
    assert waiter.wait() == 0
    assert a.states() == ["SUCCEEDED"] and a.stats()["overridden"] == []


def test_a_cancellation_stands_though_the_job_ends_well_while_its_node_is_cut_off(three, cable):
    a, b, _ = three
    for name in "bc":
        b.ctl("pause", "--node", name)
    job = a.submit("--shell", "--", "echo $$ > pid; until [ -e gate ]; do sleep 0.02; done")
    process = int(a.await_line("pid"))
    cable.cut()
    b.ctl("cancel", job)
    a.open_gate()
    eventually(lambda: not is_alive(process) and "cannot use its database" in a.stats()["problem"])
    cable.mend()
    b.await_state(job, "CANCELLED")


def test_a_node_that_has_missed_too_much_reads_the_queue_again(three):
    a, b, _ = three
    b.ctl("pause")
    waiters = [a.spawn("call", "echo", stdin=subprocess.DEVNULL) for _ in range(2)]
    b.await_stats("echo", queue_size=2)
    with frozen(a):
        b.ctl("cancel", 1)
        b.submit("--", "true")
        b.sql("DELETE FROM journal WHERE version < (SELECT max(version) FROM journal)")
    b.ctl("resume", "--node", "a")
    assert sorted(waiter.wait() for waiter in waiters) == [0, 1]
    a.ctl("wait", 3)


def test_a_node_whose_database_has_gone_back_in_time_exits(running):
    running.ctl("call", "echo")
    running.sql("UPDATE journal SET stamp = stamp / 2")
    assert running.exit_status() == 1 and "has lost commits" in running.log()
    assert running.start().call("again", handler="echo").out == "again"


def test_a_drain_whose_first_commit_fails_leaves_out_what_another_node_took(three, cable):
    a, b, _ = three
    b.ctl("pause")
    taken = b.submit("--", "true")
    b.submit("--delay", "1h", "--", "echo")
    cable.cut(instead_of=b"DELETE FROM last_drain")
    drain = a.spawn("shutdown-now", "--whole-queue")
    eventually(lambda: not cable.whole.is_set())
    b.ctl("resume", "--node", "b")
    b.ctl("wait", taken)
    cable.mend()
    given_back = [json.loads(line) for line in drain.stdout]
    assert [spec["command"]["argv"] for spec in given_back] == [["echo"]] and b.json("drained") == given_back


def test_a_client_that_leaves_a_cut_off_node_has_its_job_cancelled_afterwards(database, cable, nodes):
    store = database.new_database()
    a, b = nodes("", "", stores=(store.replace(f":{database.port}/", f":{cable.port}/"), store))
    a.ctl("pause", "--node", "a")
    first, second = b.submit("--delay", "1h", "--", "true"), b.occupy()
    clients = [a.spawn("run", "--after", first, "--after", second, "--", "true"),
               a.spawn("run", "--after", second, "--", "sleep", 600)]
    b.await_stats(scheduled_count=3)
    cable.unplug()
    await_outage(a)
    for client in clients:
        client.kill()
        client.wait()
    b.open_gate()
    b.ctl("wait", second)
    cable.mend()
    eventually(lambda: b.states().count("CANCELLED") == 2)
    await_serving(a)


def test_a_job_that_ends_well_during_a_long_outage_keeps_its_outcome_and_output(database, nodes):
    a, = nodes(LEASE, stores=[database.new_database()])
    job = a.submit("--shell", "--", "echo $$ > pid; until [ -e gate ]; do sleep 0.02; done; seq 99999")
    a.await_line("pid")
    database.stop()
    a.open_gate()
    eventually(lambda: "could not renew its lease" in a.log())
    database.start()
    await_serving(a)
    a.ctl("wait", job)
    assert a.ctl("logs", "--tail", 1, job).out == "99999\n"
