"""What a command gets, and what comes back from it."""

import os
import resource
import signal

import pytest

from harness import children_of, eventually, is_alive, state_of


def test_run_streams_both_outputs_and_exits_as_the_job_did(running):
    done = running.ctl("run", "--", "sh", "-c", "echo out; echo err >&2; exit 3", status=3)
    assert (done.out, done.err) == ("out\n", "err\n")


def test_output_arrives_while_the_job_runs(running):
    client = running.spawn("run", "--shell", "--", "echo early; until [ -e gate ]; do sleep .02; done")
    assert client.stdout.readline() == b"early\n"
    running.open_gate()
    assert client.wait() == 0


def test_arguments_arrive_as_given(running):
    arguments = [b"a b", b"'\"", b"$HOME", b"x\ny", b"", b"\xff\xfe", b"[a,b]", b"--", b"--json"]
    done = running.ctl("run", "--", "printf", r"%s\0", *arguments)
    assert done.stdout.split(b"\0")[:-1] == arguments


def test_a_command_needs_no_dashes_before_it(running):
    assert running.ctl("run", "echo", "-n", "a", "--", "--json").out == "a -- --json"


def test_output_comes_back_byte_for_byte(running):
    script = r"printf '\0\377\342\202'; sleep 0.05; printf '\254'"
    assert running.ctl("run", "--shell", "--", script).stdout == b"\0\xff\xe2\x82\xac"
    assert running.ctl("logs", 1).stdout == b"\0\xff\xe2\x82\xac"


@pytest.mark.parametrize("size", [1, 32 << 10, (32 << 10) + 1, 5 << 20])
def test_stdin_of_any_size_reaches_the_job_and_both_outputs_come_back(running, size):
    data = os.urandom(size)
    done = running.ctl("run", "--stdin", "-", "--", "tee", "/dev/stderr", input=data)
    assert done.stdout == data and done.stderr == data
    running.stop()
    done = running.start().ctl("logs", 1)
    assert done.stdout == data and done.stderr == data


def test_a_job_given_no_stdin_reads_end_of_file(running):
    assert running.ctl("run", "--", "cat", input="not for the job").out == ""


def test_a_job_gets_the_callers_directory_environment_and_umask(running):
    done = running.ctl("run", "--env", "B=2", "--shell", "--", 'pwd; echo "$A $B"; umask',
                       env={"A": "1", "B": "old"}, umask=0o027)
    assert done.out.split("\n") == [str(running.work), "1 2", "0027", ""]


def test_a_directory_and_a_variable_need_not_be_utf8(running):
    os.mkdir(os.fsencode(running.work) + b"/\xff")
    done = running.ctl("run", "--cwd", b"\xff", "--env", b"A=\xfe", "--shell", "--", 'pwd; echo "$A"')
    assert done.stdout.endswith(b"/work/\xff\n\xfe\n")


def test_nothing_of_the_daemons_reaches_a_job(daemon, connect):
    def ignore_signals():
        signal.signal(signal.SIGQUIT, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE, (700, 2000))

    daemon.start(config='pools.default.env = {FROM_POOL = "yes"}', preexec_fn=ignore_signals,
                 env={"SECRET": "hunter2", "NOTIFY_SOCKET": "/nowhere"})
    client = connect(daemon)

    def output_of(*argv):
        return client.stdout(client.run(client.spec(*argv)).id).decode()

    variables = dict(line.split("=", 1) for line in output_of("env").splitlines())
    assert sorted(variables) == [
        "FROM_POOL", "HOME", "LANG", "PATH", "POOLD_ATTEMPT", "POOLD_JOB_ID", "USER"]
    assert (variables["POOLD_JOB_ID"], variables["POOLD_ATTEMPT"]) == ("1", "1")
    assert output_of("sh", "-c", "ls /proc/$$/fd").split() == ["0", "1", "2"]
    assert output_of("grep", "-E", "Sig(Blk|Ign)", "/proc/self/status").split()[1::2] == ["0" * 16] * 2
    assert output_of("sh", "-c", "ulimit -n; umask").split() == ["700", "0022"]


def test_a_program_is_found_in_the_jobs_directory_and_on_its_own_path(running):
    (running.work / "tools").mkdir()
    tool = running.work / "tools" / "greet"
    tool.write_text("echo hello\n")  # No #! line: as in a shell, sh runs it.
    tool.chmod(0o755)
    assert running.ctl("run", "--cwd", "tools", "--", "./greet").out == "hello\n"
    assert running.ctl("run", "--env", f"PATH={tool.parent}", "--", "greet").out == "hello\n"


@pytest.mark.parametrize("arguments, status, named", [
    (["--", "no-such-program"], 127, "'no-such-program'"),
    (["--", "/no/such/program"], 127, "'/no/such/program'"),
    (["--", b"/no/\xff\x1b"], 127, r"'/no/\xff\x1b'"),
    (["--", "/etc/passwd"], 126, "'/etc/passwd'"),
    (["--cwd", "/no/such/directory", "--", "true"], 125, "'/no/such/directory'"),
    (["--shell", "--", "kill -USR1 $$"], 128 + signal.SIGUSR1, "SIGUSR1"),
])
def test_a_job_that_cannot_run_fails_alone_and_says_why(single, arguments, status, named):
    assert named in single.ctl("run", *arguments, status=status).err
    assert single.state(1) == "FAILED"
    single.ctl("run", "--", "true")


def test_a_job_that_ignores_its_timeout_is_killed_after_the_grace(daemon):
    daemon.start({"core_size": 1, "kill_grace": "100ms"})
    done = daemon.ctl("run", "--timeout", "500ms", "--shell", "--", "trap '' TERM; sleep 600", status=124)
    assert "timeout of 500ms" in done.err
    assert daemon.job(1)["signal"] == signal.SIGKILL
    daemon.ctl("run", "--", "true")


def test_a_job_that_traps_its_timeout_and_exits_0_has_still_timed_out(daemon):
    daemon.start({"timeout": "500ms"})
    script = "trap 'echo last words; exit 0' TERM; sleep 600 & wait"
    assert daemon.ctl("run", "--shell", "--", script, status=124).out == "last words\n"
    job = daemon.job(1)
    assert (state_of(job), job["exit_code"]) == ("TIMED_OUT", 0)


def test_output_past_the_limit_fails_the_job_and_says_so(daemon):
    daemon.start({"max_output": "100KiB"})
    done = daemon.ctl("run", "--", "yes", status=125)
    assert len(done.stdout) == 100 << 10 and "max_output of 100KiB" in done.err
    daemon.ctl("run", "--", "head", "-c", 100 << 10, "/dev/zero")
    daemon.ctl("run", "--", "head", "-c", (100 << 10) + 1, "/dev/zero", status=125)


NESTED = """sh -c '{} sh -c "echo \\$\\$ > pid; exec sleep 600" & wait'"""


@pytest.mark.parametrize("wrapper", ["", "setsid"])
def test_cancelling_leaves_no_process(running, wrapper):
    job = running.submit("--shell", "--", NESTED.format(wrapper))
    sleeper = int(running.await_line("pid"))
    running.ctl("cancel", job)
    running.ctl("wait", job, status=1)
    assert running.state(job) == "CANCELLED" and not is_alive(sleeper)


def test_a_job_ends_with_its_process_and_takes_its_strays_along(running):
    script = "setsid sh -c 'echo $$ > pid; exec sleep 600' & until [ -s pid ]; do sleep .01; done"
    running.ctl("run", "--shell", "--", script)
    assert not is_alive(int(running.await_line("pid")))


def test_a_job_that_kills_its_shim_fails_alone_and_leaves_no_process(single):
    done = single.ctl("run", "--shell", "--", "echo $$ > pid; kill -KILL $PPID; sleep 600", status=125)
    assert "poold-shim" in done.err
    eventually(lambda: not is_alive(int(single.await_line("pid"))))
    single.ctl("run", "--", "true")


def test_a_job_that_signals_its_own_group_hurts_nobody_else(daemon):
    daemon.start({"core_size": 2})
    other = daemon.occupy()
    daemon.ctl("run", "--shell", "--", "kill -KILL 0", status=128 + signal.SIGKILL)
    daemon.open_gate()
    daemon.ctl("wait", other)


def test_a_launcher_that_dies_is_replaced(running):
    [launcher] = children_of(running.process.pid)
    os.kill(launcher, signal.SIGKILL)
    running.ctl("run", "--", "true")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interrupting_run_cancels_its_job(running, how):
    client = running.spawn("run", "--", *running.blocked(),
                           preexec_fn=lambda: signal.signal(how, signal.SIG_DFL))
    eventually(running.starts)
    client.send_signal(how)
    assert client.wait() == -how
    running.await_state(1, "CANCELLED")


def test_a_closed_output_pipe_cancels_the_job_quietly(running):
    client = running.spawn("run", "--", "yes")
    client.stdout.read(1)
    client.stdout.close()
    assert client.wait() == -signal.SIGPIPE and client.stderr.read() == b""
    running.await_state(1, "CANCELLED")


def test_a_job_cancelled_by_someone_else_makes_run_exit_125(running):
    client = running.spawn("run", "--", *running.blocked())
    eventually(running.starts)
    running.ctl("cancel", 1)
    assert client.wait() == 125 and b"job 1 cancelled" in client.stderr.read()
