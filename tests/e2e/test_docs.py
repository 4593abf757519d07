"""Every example in the docs works as it is written."""

import os
import re
import shutil
import subprocess

import pytest

from harness import BIN, GRPCURL, ROOT, Daemon, eventually
from manual import EXAMPLES, PAGES, commands_in_text, shown
from postgres import PROGRAMS
from remote import issue

TESTS = "".join(file.read_text() for file in ROOT.glob("tests/*/test_*.py"))


def each_in(language):
    """All but those that a test of their own asks for by name."""
    return pytest.mark.parametrize("place", [
        place for place, example in EXAMPLES.items()
        if example.language == language and f'shown("{place}")' not in TESTS])


def bash(daemon, script, directory=None, **env):
    path = os.pathsep.join([daemon.env["PATH"], os.path.dirname(GRPCURL or "/"), str(PROGRAMS)])
    done = subprocess.run(["bash", "-exo", "pipefail", "-c", script], cwd=directory or daemon.work, text=True,
                          env={**daemon.env, "PATH": path, **env}, capture_output=True,
                          stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def reader(daemon):
    """A running daemon, with the handler and the files that the examples take for granted."""
    shutil.copytree(ROOT / "examples/handlers", daemon.config.parent, dirs_exist_ok=True)
    for folder in ("docs", "proto"):
        shutil.copytree(ROOT / folder, daemon.work / folder)
    for name in ("lines.txt", "old.log"):
        (daemon.work / name).write_text("some words\n")
    return daemon.start(config=shown("handlers.md Handlers 1"))


def test_no_example_is_in_a_language_that_nothing_here_runs():
    assert {example.language for example in EXAMPLES.values()} == {"sh", "toml", "python", "cpp", "cmake"}


@pytest.mark.sqlite
@each_in("sh")
def test_a_shell_example_succeeds(reader, place):
    if "grpcurl" in EXAMPLES[place].text and not GRPCURL:
        pytest.skip("grpcurl comes from conda-forge, through micromamba")
    bash(reader, EXAMPLES[place].text)


@pytest.mark.sqlite
@each_in("toml")
def test_a_config_example_is_valid(daemon, place):
    daemon.configure(EXAMPLES[place].text)
    for name in ("server", "clients"):
        issue(daemon.config.parent, name)
    assert bash(daemon, "poold --check-config") == "the configuration is valid\n"


@pytest.mark.sqlite
@pytest.mark.installs
def test_the_readmes_first_command_starts_a_daemon_and_runs_a_job(daemon):
    first, second = shown("README.md poold 1").splitlines()
    assert second.startswith("scripts/test ")  # Which is what runs this.
    try:
        assert bash(daemon, first, ROOT, PATH=os.environ["PATH"]) == "hello\n"
    finally:
        daemon.ctl("shutdown-now", status=None)


@pytest.mark.sqlite
def test_the_python_client(reader):
    bash(reader, shown("api.md Python 1"))
    (reader.work / "client.py").write_text(shown("api.md Python 2"))
    assert bash(reader, "python3 client.py") == "Linux\n"


@pytest.mark.sqlite
def test_the_python_handler(reader):
    (reader.config.parent / "top_words.py").write_text(shown("handlers.md Writing one 1"))
    assert reader.call("quiet", handler="top-words").out == "QUIET"


@pytest.mark.sqlite
def test_a_backup_can_be_restored(reader):
    reader.ctl("run", "--", "seq", 100_000)
    bash(reader, shown("jobs.md Backing up 1"))
    reader.stop()
    reader.start(args=["--state-dir", reader.work])
    assert reader.ctl("logs", "--tail", 1, 1).out == "100000\n"


@pytest.mark.sqlite
def test_the_ways_to_drain(single, new_daemon):
    other = new_daemon().start()
    single.ctl("server", "add", "other", f"unix:{other.socket}")
    hold, release, finish, *move = [command for command in commands_in_text("docs/operating.md")
                                    if re.search("pause|resume|shutdown|batch", command)]
    bash(single, f"{hold}; poolctl submit true; {release}; {finish}")
    assert single.exit_status() == 0
    single.start().submit("--delay", "1h", "--", "true")
    bash(single, "; ".join([*move, move[-1]]))
    assert other.states() == ["SCHEDULED"]


@pytest.mark.postgres
def test_nodes_need_no_more_rights_than_the_docs_give(postgres, nodes):
    bash(Daemon(postgres.home), shown("machines.md Several machines 1"), PGHOST="127.0.0.1",
         PGPORT=str(postgres.port), PGUSER="poold", PGDATABASE="postgres")
    store = postgres.url("jobs").replace("poold@", "jobs@")
    a, b = nodes("", "", stores=[store, store])
    bash(a, shown("machines.md Using them 1"))
    assert a.exit_status() == 0 and b.ctl("run", "echo", "on").out == "on\n"
    eventually(lambda: b.stats()["max_size"] == 8)


@pytest.mark.sqlite
def test_a_command_in_the_text_or_in_the_help_has_only_words_that_poolctl_knows(daemon):
    def known_after(*words):
        return daemon.ctl("--complete", *words).out.split()
    helped = [daemon.ctl(name, "--help").out for name in known_after() if not name.startswith("-")]
    commands = [*re.findall(r"(?<=[|\n]) +(poolctl [^|\n]+)", "".join(helped)),
                *(command for page in PAGES for command in commands_in_text(page))]
    assert {"poolctl wait 17 18", "poolctl COMMAND --help"} <= set(commands)  # One from each.
    for command in set(commands) - {"poolctl COMMAND --help"}:
        words = command.split(" -- ")[0].split()[1:]
        assert set(words) & set(known_after()), command
        assert {word for word in words if word.startswith("--")} <= set(known_after(*words)), command


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.+)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]


@pytest.mark.installs
@each_in("cpp")
def test_a_cpp_example_compiles(place):
    """With the includes of all on its page, and in a function unless it has its own."""
    page = place.split()[0]
    includes = re.findall("#include .*", (ROOT / "docs" / page).read_text())
    body = re.sub("#include .*", "", EXAMPLES[place].text)
    source = "\n".join([*includes, "#include <iostream>",
                        "void work(), urgent(), use(int); int search(std::stop_token);",
                        body if "int main" in body else f"int main() {{ {body} }}"])
    folders = [ROOT, ROOT / "pool/include", ROOT / "server/include", BIN.parent / "proto"]
    subprocess.run(["g++", "-std=c++20", "-fsyntax-only", '-DPOOLD_LAUNCHER=""',
                    *(f"-I{folder}" for folder in folders), "-xc++", "-"],
                   input=source, text=True, check=True)
