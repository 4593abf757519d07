"""Several daemons on one database, while nothing goes wrong."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PUPPET, addresses_of, eventually, poold, state_of, table
from postgres import query

pytestmark = pytest.mark.postgres

ONE_WORKER = "pools.default.core_size = 1\n"
HAS_GPU = "pools.gpu.core_size = 1\n"


def sizes(node, *options):
    stats = node.json("stats", "--pool", "default", *options)[0]
    return {each["name"]: each["pools"][0]["max_size"] for each in stats["nodes"] if each["is_up"]}


def test_a_node_accepts_and_answers_for_a_handler_that_only_another_has(nodes):
    a, _, c = nodes("", table("handlers.puppet", {"command": PUPPET}), "")
    for size in (5, 5000, 3_000_000):
        assert a.call("say " + "x" * size).out == "x" * size
    assert [(job["node"], state_of(job)) for job in c.json("list")] == [("b", "SUCCEEDED")] * 3
    assert c.ctl("logs", 3).out == "x" * 3_000_000
    assert "the nearest is 'puppet'" in a.call("", handler="pupet", status=64).err


def test_another_node_follows_a_running_jobs_output_and_cancels_it(nodes):
    a, b, c = nodes("", HAS_GPU, "")
    data = os.urandom(5_000_000)
    job = a.submit("--pool", "gpu", "--stdin", "-", "--shell", "--",
                   "echo first >&2; until [ -e gate ]; do sleep 0.02; done; cat; sleep 600", input=data)
    reader = c.spawn("logs", "-f", job)
    assert reader.stderr.readline() == b"first\n"
    a.open_gate()
    assert reader.stdout.read(len(data)) == data
    a.ctl("cancel", job)
    assert reader.stdout.read() == b""
    assert (c.state(job), c.job(job)["signal"]) == ("CANCELLED", 15)
    assert a.ctl("logs", job).stdout == b.ctl("logs", job).stdout == data
    eventually(lambda: os.listdir(b.state_dir / "spool") == ["ballast"])


def test_no_node_keeps_a_job_that_it_cannot_start(nodes):
    a, _, c = nodes(*[ONE_WORKER] * 3)
    stuck = a.job(a.occupy(gate="never"))["node"]
    a.ctl("batch", "--", "true", input="x\n" * 30)
    for name in "xy":
        a.submit_blocked(name=name)
    eventually(lambda: len(a.starts()) == 3)
    assert {job["node"] for job in c.json("list", "--state", "running")} == {"a", "b", "c"}
    assert stuck not in {job["node"] for job in c.json("list", "--state", "succeeded")}


def test_idempotent_calls_that_start_before_their_commit_still_run_once(nodes, tmp_path):
    puppet = {"command": PUPPET, "work_dir": str(tmp_path), "idempotent": True, "prestart": True}
    all_three = nodes(*[table("handlers.puppet", puppet)] * 3)
    names = [[f"{letter}{number}" for number in range(2000)] for letter in "abc"]

    def send(node, own):
        lines = "".join(f"note {name}\n" for name in own)
        return node.ctl("batch", "-k", "--handler", "puppet", input=lines).out.split()
    with ThreadPoolExecutor() as clients:
        assert list(clients.map(send, all_three, names)) == names
    assert sorted((tmp_path / "starts").read_text().split()) == sorted(sum(names, []))


def test_a_slow_idempotent_call_holds_up_no_other_node(nodes, tmp_path):
    puppet = {"command": PUPPET, "work_dir": str(tmp_path), "idempotent": True, "core_size": 1}
    a, b = nodes(table("handlers.puppet", puppet), "")
    a.ctl("batch", "--handler", "puppet", "--detach", input="say quick\n" * 1100 + "block\n")
    eventually((tmp_path / "starts").exists)
    b.await_state(1101, "RUNNING")
    assert b.call("next", handler="echo").out == "next"


def test_keys_priorities_delays_and_dependencies_hold_across_nodes(nodes):
    a, b, c = nodes("", HAS_GPU, "")
    first = a.occupy("--pool", "gpu")
    a.submit_blocked("--pool", "gpu", name="low")
    high = c.submit_blocked("--pool", "gpu", "--priority", 5, "--key", "k", name="high")
    assert c.submit_blocked("--server", addresses_of(b), "--pool", "gpu", "--priority", 5, "--key", "k",
                            name="high") == high
    assert "belongs to job" in a.ctl("submit", "--key", "k", "--", "true", status=64).err
    late = c.submit_blocked("--pool", "gpu", "--after", first, "--delay", "300ms", name="late")
    doomed = a.submit("--after", late, "--after", b.submit("--after", late, "--", "false"), "--", "true")
    c.process.kill()  # What it accepted is not its own.
    a.open_gate()
    assert "was to run after" in a.ctl("wait", doomed, status=1).err
    assert a.starts() == ["job", "high", "low", "late"]


def test_the_queues_capacity_holds_for_all_nodes_together(nodes):
    all_three = nodes(*[ONE_WORKER + "pools.default.queue_capacity = 5"] * 3)
    for node in all_three:
        node.occupy()
    with ThreadPoolExecutor(12) as clients:
        replies = list(clients.map(lambda node: node.ctl("submit", "--", "true", status=None), all_three * 4))
    assert sorted(reply.returncode for reply in replies) == [0] * 5 + [75] * 7
    all_three[0].await_stats(queue_size=5, active_count=3, rejected_count="7")


def test_room_in_the_queue_is_given_to_one_waiter_of_all_the_nodes(nodes):
    all_three = a, _, _ = nodes(*[ONE_WORKER + "pools.default.queue_capacity = 2"] * 3)
    for node in all_three:
        node.occupy()
    queued = [a.submit("--", "true") for _ in range(2)]
    waiters = [node.spawn("submit", "--wait-for-room", "--", "true") for node in all_three]
    a.await_stats(waiting_count=3)
    a.ctl("cancel", queued[0])
    a.await_stats(waiting_count=2, queue_size=2)
    a.open_gate()
    assert [waiter.wait() for waiter in waiters] == [0] * 3


def test_a_token_works_on_every_node_until_any_revokes_it(nodes):
    a, b = nodes("", 'listen = ["unix:sock", "127.0.0.1:0"]')
    remote = {"POOLD_SERVER": f"127.0.0.1:{b.port()}",
              "POOLD_TOKEN": a.ctl("token", "create", "ci", "--role", "read").out}
    watcher = a.spawn("stats", "--watch", env=remote)
    assert watcher.stdout.readline()
    a.ctl("token", "revoke", "ci")
    a.ctl("stats", env=remote, status=77)
    assert watcher.wait() == 77


def test_resize_is_for_one_node_or_for_all_and_those_that_join_later(nodes, new_daemon):
    a, b = nodes(ONE_WORKER, "pools.default = {core_size = 2, max_size = 3}")
    assert a.ctl("resize", "--node", "b", "--size", 5).out == "default: core 2 -> 5, max 3 -> 5\n"
    assert sizes(a) == {"a": 1, "b": 5} and a.stats()["max_size"] == 6 and sizes(a, "--node", "b") == {"b": 5}
    assert "on the node 'a'" in b.ctl("resize", "--core", 4, status=64).err
    assert "only for all nodes" in b.ctl("resize", "--node", "a", "--queue", 1, status=64).err
    assert "the nearest is" in b.ctl("stats", "--node", "bb", status=64).err
    assert sizes(b) == {"a": 1, "b": 5}

    assert "max 5 -> 1" in a.ctl("resize", "--size", 1).out

    b.stop()
    a.ctl("resize", "--size", 7)
    assert "\nthe node b has left" in a.ctl("stats").out and "the node 'b' has left" in a.log()
    b.start()
    new_daemon(a.store).start(config='node = "c"')
    assert sizes(a) == {"a": 7, "b": 7, "c": 7}
    assert [line.split()[:4] for line in a.ctl("stats").out.splitlines()[1:3]] == [
        ["default*", "running", "21", "21"], ["a*", "running", "7", "7"]]
    a.ctl("resize", "--reset")
    assert sizes(b).items() >= {"a": 1, "b": 3}.items()


def test_pause_is_for_one_node_or_for_all_and_those_that_join_later(nodes, new_daemon):
    a, b = nodes(ONE_WORKER, ONE_WORKER)
    b.ctl("pause", "--node", "a")
    job = a.occupy()
    assert a.job(job)["node"] == "b"
    a.ctl("pause", "--node", "a", "--wait")
    pausing = a.spawn("pause", "--wait")
    b.await_stats(paused=True)
    queued = new_daemon(a.store).start(config='node = "c"').submit("--", "true")
    assert pausing.poll() is None
    a.open_gate()
    assert pausing.wait() == 0 and a.states() == ["SUCCEEDED", "QUEUED"]
    b.ctl("resume", "--node", "a")
    b.ctl("wait", queued)
    assert b.job(queued)["node"] == "a"


def test_a_pause_of_one_node_tells_of_its_own_pools_even_while_it_is_down(nodes):
    a, b = nodes(HAS_GPU, "")
    assert "no node that was named" in a.ctl("pause", "--node", "b", "--pool", "gpu", status=64).err
    b.stop()
    assert a.ctl("pause", "--node", "b", "--wait").out == "default: paused, with 0 running and 0 queued\n"
    a.ctl("run", "true")
    assert " default@a " in a.ctl("list").out
    assert a.json("stats", "--node", "b", "--pool", "default")[0]["pools"][0]["pool_size"] == 0
    assert "there is no option '--node'" in a.ctl("shutdown", "--node", "b", status=64).err


@pytest.mark.parametrize("command, state", [("shutdown", "SUCCEEDED"), ("shutdown-now", "CANCELLED")])
def test_a_node_that_is_shut_down_leaves_the_queue_to_the_others(nodes, command, state):
    a, b = nodes(ONE_WORKER, ONE_WORKER)
    b.ctl("pause", "--node", "b")
    a.occupy()
    a.submit("--", "true")
    assert "give one address" in a.ctl("--server", addresses_of(a, b), command, status=64).err
    assert a.ctl(command).out == ""
    a.open_gate()
    assert a.exit_status() == 0 and b.states() == [state, "QUEUED"]
    b.ctl("resume")
    b.ctl("wait", 2)


def test_an_explicit_option_drains_the_whole_queue(nodes):
    a, b = nodes(ONE_WORKER, ONE_WORKER)
    running = {a.job(job)["node"]: job for job in (a.occupy(), a.occupy())}
    waiter = b.spawn("run", "--", "echo", "queued")
    a.await_stats(queue_size=1)
    assert "add --whole-queue" in a.ctl("shutdown-now", "--output", "left", status=64).err
    drained = a.ctl("shutdown-now", "--whole-queue").out
    assert json.loads(drained)["command"]["argv"] == ["echo", "queued"]
    assert waiter.wait() == 125 and b.json("drained") == [json.loads(drained)]
    assert [b.state(running[name]) for name in "ab"] == ["CANCELLED", "RUNNING"]


def test_no_node_expires_what_a_client_of_another_has_yet_to_read(nodes):
    a, _ = nodes("retention.jobs = 1", "retention.jobs = 1\n" + HAS_GPU)
    batch = a.spawn("batch", "--pool", "gpu", "--", "head", "-c", "{}", "/dev/zero")
    batch.stdin.write(b"2000000\n" * 5)
    batch.stdin.close()
    a.await_stats("gpu", completed_count="5")
    later = [a.ctl("call", "--detach", "echo").out.strip() for _ in range(2)]
    eventually(lambda: a.ctl("show", later[0], status=None).returncode == 66)
    assert len(batch.stdout.read()) == 10_000_000 and batch.wait() == 0
    eventually(lambda: len(a.states()) == 1)


def test_nodes_that_start_together_with_no_names_make_one_store(new_daemon):
    first = new_daemon()
    together = [first, *(new_daemon(first.store) for _ in range(3))]
    with ThreadPoolExecutor() as starters:
        list(starters.map(lambda node: node.start(), together))
    assert len(first.sql("SELECT store_id FROM about")) == 1 and len(sizes(first)) == 4
    assert [node.submit("--", "true") for node in together] == [1, 2, 3, 4]


def test_a_second_daemon_cannot_take_the_name_of_one_that_runs(nodes, new_daemon):
    a, = nodes('lease = "6s"')
    job = a.occupy()
    twin = new_daemon(a.store)
    twin.configure('node = "a"')
    assert "another daemon is running as the node 'a'" in poold(twin, status=1)
    assert a.state(job) == "RUNNING"


def test_a_newer_schema_is_refused(running):
    running.stop()
    running.sql("UPDATE about SET format = 999")
    assert "use a newer poold" in poold(running, status=1)


@pytest.mark.parametrize("url, status, message", [
    ("mysql://here/jobs", 78, "expected a URL"),
    ("postgresql://ann:hunter2@127.0.0.1/jobs", 78, "every account can read this file"),
    ("postgresql://ann:hunter2%@127.0.0.1/jobs", 78, "no URL that PostgreSQL knows"),
    ("postgresql://ann:hunter2/x@127.0.0.1/jobs", 78, "%2F"),
    ("postgresql://ann:x@hunter2@127.0.0.1/jobs", 78, "%40"),
    ("postgresql://ann:hunter2/jobs", 78, "a port that is not a number"),
    ("{store}x", 1, "does not exist")])
def test_a_bad_store_gets_a_message_without_its_password(daemon, url, status, message):
    daemon.configure(f'store = "{url.format(store=daemon.store)}"')
    daemon.config.chmod(0o644)
    complaint = poold(daemon, status=status)
    assert message in complaint and "hunter2" not in complaint


def test_a_client_takes_the_next_address_only_if_that_has_the_same_store(nodes, new_daemon):
    a, b = nodes("", HAS_GPU)
    stranger = new_daemon().start()
    runners = [a.spawn("--server", addresses_of(a, other), "run", "--pool", pool, "--shell", "--",
                       "echo one; until [ -e gate ]; do sleep 0.02; done; echo two")
               for other, pool in ((b, "gpu"), (stranger, "default"))]
    assert [runner.stdout.readline() for runner in runners] == [b"one\n"] * 2
    a.crash()
    assert runners[1].wait() == 69 and b"another store" in runners[1].stderr.read()
    a.open_gate()
    assert (runners[0].stdout.read(), runners[0].wait()) == (b"two\n", 0)

    a.ctl("server", "add", "both", addresses_of(a, b))
    assert a.submit("--server", "both", "--", "true") == 3
    assert a.ctl("server", "list").out.count("unix:") == 2


@pytest.mark.parametrize("word, status", [("same", 0), ("other", 64)])
def test_a_key_that_waits_for_room_on_two_nodes_makes_one_job(nodes, word, status):
    a, b = nodes(*["pools.default.queue_capacity = 1"] * 2)
    a.ctl("pause")
    a.submit("--", "true")
    clients = [a.spawn("--server", addresses_of(node), "submit", "--wait-for-room", "--key", "k",
                       "echo", said) for node, said in ((a, "same"), (b, word))]
    a.await_stats(waiting_count=2)
    a.ctl("resume")
    assert sorted(client.wait() for client in clients) == [0, status]
    assert {client.stdout.read() for client in clients} - {b""} == {b"2\n"}
    assert len(a.states()) == len(b.states()) == 2


def test_a_start_reads_few_rows_though_the_queue_was_empty_when_it_was_last_analysed(single):
    single.ctl("batch", "--handler", "echo", input="x\n" * 3000)
    query(single.store, "VACUUM ANALYZE")
    single.ctl("batch", "--detach", "--delay", "1h", "--", "true", input="x\n" * 3000)
    single.ctl("batch", "--", "true", input="x\n" * 100)
    single.stop()
    sessions = """SELECT 1 FROM pg_stat_activity
                  WHERE datname = current_database() AND application_name != 'psql' """
    eventually(lambda: not single.sql(sessions), "its sessions to hand in their counts")
    rows, = single.sql("SELECT idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'unfinished'")
    assert 100 < int(rows) < 30_000
