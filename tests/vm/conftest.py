import pytest

from machine import CONFIG, Machine


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A machine on which the package has just been installed. The tests of a file share one."""
    machine = Machine(tmp_path_factory.mktemp("machine"))
    try:
        machine.await_boot()
        machine.install()
        machine.run(f"cp {CONFIG} /root/poold.toml; useradd -m ann; useradd -m -G poold-run bob")
        yield machine
    finally:
        machine.close()


@pytest.fixture
def vm(installed):
    """That machine, with the service as it was after the install."""
    yield installed
    installed.run(f"""touch /tmp/gate; systemctl stop poold; systemctl reset-failed
                      rm -rf /var/lib/poold/* /run/systemd/system/poold.service.d /run/systemd/system.control
                      cp /root/poold.toml {CONFIG}; systemctl daemon-reload; systemctl start poold""")
