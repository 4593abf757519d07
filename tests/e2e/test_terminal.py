"""What poolctl draws, as a real terminal emulator shows it."""

import re
import subprocess
import unicodedata

import pytest

from harness import eventually


class Terminal:
    def __init__(self, daemon):
        self.daemon = daemon

    def tmux(self, *args):
        return subprocess.check_output(["tmux", "-u", "-f", "/dev/null", "-S", self.daemon.home / "tmux",
                                        *map(str, args)], env=self.daemon.env, cwd=self.daemon.work,
                                       text=True)

    def run(self, command, columns=80, rows=24):
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "sh", "-c",
                  f'{command}; echo "status $?"; cat')
        return self

    def screen(self, *options):
        """A line that has wrapped is given whole."""
        return self.tmux("capture-pane", "-p", "-J", *options)

    def until(self, pattern):
        return eventually(lambda: re.search(pattern, shown := self.screen()) and shown, pattern)


@pytest.fixture
def terminal(daemon):
    made = Terminal(daemon)
    yield made
    made.tmux("kill-server")


def widest(screen):
    return max(sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line.rstrip())
               for line in screen.splitlines())


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_tables_fit_the_terminal(single, terminal, columns):
    single.ctl("run", "--", "true", "日本語" * 50)
    shown = terminal.run("poolctl list; poolctl stats", columns).until("status 0")
    assert widest(shown) <= columns and "…" in shown and "succeeded" in shown and "QUEUED" in shown
    assert ("SUBMITTED" in shown) == (columns == 200)
    assert "日本語" * 50 in single.ctl("list").out


@pytest.mark.parametrize("variable, coloured", [("", True), ("NO_COLOR=1", False), ("TERM=dumb", False)])
def test_colour_obeys_the_environment(single, terminal, variable, coloured):
    single.ctl("run", "--", "true")
    terminal.run(f"{variable} poolctl list").until("status 0")
    assert ("\x1b[32msucceeded" in terminal.screen("-e")) == coloured
    assert "\x1b" not in single.ctl("list", env={"TERM": "xterm"}).out


def test_a_batch_has_a_progress_bar_that_leaves_no_trace(single, terminal):
    (single.work / "jobs").write_text("echo one\nfalse\nuntil [ -e gate ]; do sleep 0.02; done\necho two\n")
    terminal.run("poolctl batch --commands jobs").until(r"█+░+ 2/4 done, 1 failed, [\d.]+/s, \w+ left")
    single.open_gate()
    shown = terminal.until("\nstatus 1")
    assert shown.split()[0] == "one" and "\ntwo" in shown and "done" not in shown and "░" not in shown


def test_top_shows_pools_and_running_jobs_at_any_size_and_gives_the_terminal_back(daemon, terminal):
    daemon.start(config="pools = {default.core_size = 2, video.queue_capacity = 7}").occupy()
    daemon.submit("--pool", "video", "--", "sh", "-c", "sleep 600 # \x1b[2J")
    terminal.run("echo before; poolctl top --interval 50ms; stty -a", 120, 40).until(r"sleep 600 # .x1b")
    daemon.ctl("batch", "--", "true", input="x\n" * 20)
    shown = terminal.until(r"(?s)20 succeeded.*finished .*█")
    assert all(text in shown for text in ("1/2 busy", "0 of 7", "rejected", "p99"))

    for columns, rows in ((80, 24), (60, 12), (30, 6), (5, 2), (200, 60)):
        terminal.tmux("resize-window", "-x", columns, "-y", rows)
        eventually(lambda: (shown := terminal.screen()).startswith("pool") and "\ndefa" in shown or rows == 2)
        eventually(lambda: widest(terminal.screen()) <= columns and terminal.screen().startswith("pool"))
    daemon.crash()
    terminal.until("no daemon is running")
    daemon.start()
    terminal.until("q quits")
    terminal.tmux("send-keys", "q")
    shown = terminal.until("status 0")
    assert "before" in shown and " echo " in shown and "busy" not in shown
    assert "needs a terminal" in daemon.ctl("top", status=64).err


@pytest.mark.parametrize("command", ["poolctl run true", "echo x | poolctl batch true"])
def test_a_client_that_waits_on_a_paused_pool_says_so(single, terminal, command):
    single.ctl("pause")
    terminal.run(command).until("'default' is paused; poolctl resume starts it")
    single.ctl("resume")
    terminal.until("status 0")
