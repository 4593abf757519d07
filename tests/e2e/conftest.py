import contextlib
import signal
import tempfile

import pytest

from harness import Daemon
from postgres import Postgres
from stubs import generate


def pytest_configure():
    """Under nohup or in a script's background, poolctl would inherit these as ignored, and keep them so."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_generate_tests(metafunc):
    """A test with a daemon runs on each kind of store, unless it is marked as being about one."""
    if "store_kind" in metafunc.fixturenames:
        kinds = ("sqlite", "postgres")
        marked = [kind for kind in kinds if metafunc.definition.get_closest_marker(kind)]
        metafunc.parametrize("store_kind", marked or kinds)


@pytest.fixture(scope="session")
def postgres():
    with contextlib.closing(Postgres("fsync=off")) as server:
        yield server


@pytest.fixture
def new_daemon(request, store_kind):
    """Makes daemons that have not started, each with a store of its own unless it is given one."""
    with contextlib.ExitStack() as cleanup:
        def make(store=None):
            if store is None and store_kind == "postgres":
                server = request.getfixturevalue("postgres")
                store = server.new_database()
                cleanup.callback(server.drop, store)
            # Its home is short, to fit a socket's path.
            made = Daemon(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="poold-")), store)
            cleanup.callback(made.close)
            return made
        yield make


@pytest.fixture
def daemon(new_daemon):
    """A daemon for the test to start."""
    return new_daemon()


@pytest.fixture
def running(daemon):
    """A daemon with the default configuration."""
    return daemon.start()


@pytest.fixture
def single(daemon):
    """A daemon with one worker."""
    return daemon.start({"core_size": 1})


@pytest.fixture
def nodes(new_daemon):
    """Starts a node named a, b or c for each config given. They share a store and a directory."""
    def start(*configs, stores=(None,) * 3):
        started = []
        for name, config, store in zip("abc", configs, stores):
            node = new_daemon(store or (started[0].store if started else None))
            node.whole_queue = False
            node.work = (started or [node])[0].work
            started.append(node.start(config=f'node = "{name}"\n{config}'))
        return started
    return start


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("generated"))


@pytest.fixture
def connect(generated):
    """Connects the generated client to a daemon."""
    from python_client import PythonClient
    with contextlib.ExitStack() as cleanup:
        yield lambda *where: cleanup.enter_context(PythonClient(generated, *where))
