"""poolctl batch."""

import json
import os
import pty
import signal
import subprocess

import pytest

from harness import ROOT, eventually


def test_it_gives_the_same_lines_as_xargs(running):
    files = "".join(f"{file}\n" for file in sorted((ROOT / "server").rglob("*.*")))
    expected = subprocess.run(["xargs", "-d", "\n", "sha256sum"], input=files, text=True,
                              capture_output=True, check=True).stdout
    unordered = running.ctl("batch", "--", "sha256sum", "{}", input=files).out
    assert sorted(unordered.splitlines()) == sorted(expected.splitlines()) != []
    assert running.ctl("batch", "--keep-order", "--", "sha256sum", input=files).out == expected


def test_placeholders_take_the_line_apart(running):
    done = running.ctl("batch", "-k", "--", "echo", "{#}|{}|{.}|{/}|{//}|{/.}|{x}",
                       input="a.d/b.tar.gz\n{.}\n")
    assert done.out.splitlines() == [
        "1|a.d/b.tar.gz|a.d/b.tar|b.tar.gz|a.d|b.tar|{x}", "2|{.}|{|{.}|.|{|{x}"]


def test_outputs_are_printed_whole_and_in_order_on_request(daemon):
    daemon.start({"core_size": 3})
    script = "[ {} = a ] && until [ -e c ]; do sleep .01; done; yes {} | head -n 50000; touch {}"
    done = daemon.ctl("batch", "--keep-order", "--shell", "--", script, input="a\nb\nc\n")
    assert done.out == "".join(f"{name}\n" * 50000 for name in "abc")


HOSTILE = ["$(touch pwned)", "`touch pwned`", "'; touch pwned; '", '"; touch pwned; "', "a  *  b"]


@pytest.mark.parametrize("script", [
    "echo {}", 'echo "{}"', "echo '{}'", 'echo "$(echo {})"', "f() { echo {}; }; f other", "echo",
    "echo\n", "echo 2>&1", "# don't\necho \"{}\"", "x={}; cat <<END\n$x\nEND"])
def test_a_line_is_never_code_however_the_script_quotes_it(running, script):
    done = running.ctl("batch", "-k", "--shell", "--", script, input="\n".join(HOSTILE))
    assert done.out.splitlines() == HOSTILE and not (running.work / "pwned").exists()


def test_a_placeholder_in_the_script_of_sh_is_refused(running):
    assert "--shell" in running.ctl("batch", "--", "sh", "-c", "echo {}", input="a", status=64).err
    assert running.states() == []
    assert running.ctl("batch", "--", "sh", "-c", 'echo "$1"', "sh", "{}", input="a").out == "a\n"


@pytest.mark.parametrize("text", [b"a\nb c\n", b"a\r\nb c\r\n", b"\xef\xbb\xbfa\n\n \nb c"])
def test_lines_as_people_save_them_give_the_same_jobs(running, text):
    assert running.ctl("batch", "-k", "--", "printf", "[%s]", input=text).out == "[a][b c]"


def test_nul_separated_items_are_taken_as_they_are(running):
    done = running.ctl("batch", "-k", "-0", "--", "printf", "[%s]", input=b"a\nb\r\0\xff\0 ")
    assert done.stdout == b"[a\nb\r][\xff][ ]"


def test_a_file_of_commands_runs_through_the_shell(running):
    (running.work / "todo").write_text("echo $((1 + 1)) {}\necho b | tr b c\n")
    assert running.ctl("batch", "-k", "--commands", "todo").out == "2 {}\nc\n"


def test_a_file_of_specs_gets_the_callers_directory_and_the_options(running):
    spec = {"command": {"argv": ["sh", "-c", 'echo "$PWD $A $B $C"'], "env": {"A": "spec", "B": "spec"}}}
    done = running.ctl("batch", "--jobs", "-", "--env", "B=option", input=json.dumps(spec),
                       env={"A": "shell", "C": "shell"})
    assert done.out == f"{running.work} spec option shell\n"


GOOD_SPEC = '{"command": {"argv": ["true"]}}\n'


@pytest.mark.parametrize("bad, message", [
    ('{"command": ', "not a JSON job spec"),
    ('{"comand": {"argv": ["true"]}}', "comand"),
    ('{"command": {"argv": []}}', "argv must start with a program"),
    ("{}", "argv must start with a program"),
])
def test_a_bad_line_in_a_file_is_named_before_anything_is_submitted(running, bad, message):
    (running.work / "jobs").write_text(GOOD_SPEC + "\n" + bad + "\n" + GOOD_SPEC)
    error = running.ctl("batch", "--jobs", "jobs", status=64).err
    assert "jobs, line 3: " in error and message in error and running.states() == []


def test_a_pipe_stops_at_its_first_bad_line_and_says_what_was_submitted(running):
    done = running.ctl("batch", "--jobs", "-", input=GOOD_SPEC * 2 + "oops\n" + GOOD_SPEC, status=64)
    assert "stdin, line 3" in done.err and "2 jobs were submitted" in done.err
    assert running.states() == ["SUCCEEDED"] * 2


def test_an_endless_line_is_refused_without_reading_it_all(running):
    batch = running.spawn("batch", "--commands", "/dev/zero")
    assert batch.wait() == 64 and b"line 1" in batch.stderr.read()


def test_failures_are_named_and_the_rest_still_run(running):
    done = running.ctl("batch", "--", "test", "{}", "!=", "b", input="a\nb\nc\n", status=1)
    assert done.err.splitlines() == [
        "poolctl: job 2 failed: exit status 1: test b '!=' b", "poolctl: 1 of 3 jobs did not succeed: line 2",
        "poolctl: to retry: poolctl retry 2"]


def test_an_unknown_pool_gets_one_message_even_while_the_input_stays_open(running):
    batch = running.spawn("batch", "--pool", "nope", "--", "true")
    batch.stdin.write(b"x\n" * 5000)
    batch.stdin.flush()
    assert batch.wait() == 64
    assert [b"no pool 'nope'" in line for line in batch.stderr] == [True]
    assert running.states() == []


def test_empty_input_succeeds_with_no_jobs(running):
    assert running.ctl("batch", "--", "false").out == "" and running.states() == []


def test_it_waits_for_room_in_a_small_pool_and_keeps_the_order(daemon):
    daemon.start({"core_size": 1, "queue_capacity": 2})
    numbers = "".join(f"{number}\n" for number in range(1, 301))
    assert daemon.ctl("batch", "--shell", "--", "test {} = $POOLD_JOB_ID && echo {}",
                      input=numbers).out == numbers


def test_j_keeps_at_most_that_many_unfinished(daemon):
    daemon.start({"core_size": 8})
    batch = daemon.spawn("batch", "-j", 2, "--", *daemon.blocked("{}", gate="{}"))
    batch.stdin.write(b"a\nb\nc\nd\n")
    batch.stdin.close()
    eventually(lambda: len(daemon.starts()) == 2)
    daemon.open_gate("a")
    eventually(lambda: len(daemon.starts()) == 3)
    assert daemon.states() == ["SUCCEEDED", "RUNNING", "RUNNING"]


def test_a_line_runs_as_soon_as_it_arrives(running):
    batch = running.spawn("batch", "--", "echo")
    for word in (b"one\n", b"two\n"):
        batch.stdin.write(word)
        batch.stdin.flush()
        assert batch.stdout.readline() == word
    batch.stdin.close()
    assert batch.wait() == 0


def test_a_key_makes_a_whole_batch_safe_to_repeat(running):
    for _ in range(2):
        assert running.ctl("batch", "-k", "--key", "night", "--", "echo", input="a\nb\n").out == "a\nb\n"
    assert len(running.states()) == 2


def test_interrupting_cancels_running_and_queued_jobs_and_starts_no_more(daemon):
    daemon.start({"core_size": 1, "queue_capacity": 3})
    batch = daemon.spawn("batch", "--", *daemon.blocked("{}"))
    batch.stdin.write(b"x\n" * 10)
    batch.stdin.flush()
    daemon.await_stats(waiting_count=6)
    eventually(daemon.starts)
    batch.send_signal(signal.SIGTERM)
    eventually(lambda: daemon.states() == ["CANCELLED"] * 4)
    assert daemon.starts() == ["x"] and daemon.stats()["waiting_count"] == 0


def test_progress_shows_on_a_terminal(running):
    ours, theirs = pty.openpty()
    batch = running.spawn("batch", "--", "true", stderr=theirs)
    batch.communicate(b"a\nb\n")
    assert b"2/2 done, 0 failed" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_a_file_on_stdin_is_checked_to_its_end_like_a_named_one(running):
    (running.work / "jobs").write_text('{"command": {"argv": ["true"]}}\n{"after_lines": [2]}\n')
    with open(running.work / "jobs") as file:
        refusal = running.ctl("batch", "--jobs", "-", input=None, stdin=file, status=64).err
    assert "stdin, line 2: after_lines can name only earlier lines" in refusal and running.states() == []


def test_a_drain_ends_a_batch_that_has_lines_left_and_names_them(single):
    batch = single.spawn("batch", "-j", 2, "--", *single.blocked())
    batch.stdin.write(b"x\n" * 5)
    batch.stdin.close()
    single.await_stats(active_count=1, queue_size=1)
    single.ctl("shutdown-now")
    assert batch.wait() == 69 and b"has been drained" in batch.stderr.read()


def test_a_job_file_that_names_a_missing_pool_submits_nothing(running):
    (running.work / "jobs").write_text(
        '{"command": {"argv": ["true"]}}\n{"command": {"argv": ["true"]}, "pool": "video"}\n')
    assert "line 2: there is no pool 'video'" in running.ctl("batch", "--jobs", "jobs", status=64).err
    assert running.states() == []
