"""TLS, tokens and client certificates."""

import contextlib
import os
import shutil
import signal
import socket
import ssl
import subprocess

import grpc
import pytest

from cable import Cable
from harness import PATIENCE, BIN, ROOT, eventually, poold
from remote import certify, issue, listen, token


@pytest.fixture
def secure(daemon):
    """A daemon with a certificate of its own making. `login` has poolctl's options for it."""
    authority = certify(daemon, "localhost", "127.0.0.1")
    listen(daemon)
    (daemon.work / "token").write_text(token(daemon, "ann", "run") + "\n")
    daemon.login = ["--server", daemon.address, "--ca", authority, "--token-file", "token"]
    return daemon


def test_poolctl_saves_a_daemon_once_and_uses_it_by_name(secure):
    secure.ctl("server", "add", "far", f"localhost:{secure.port()}", *secure.login[2:])
    for file in ("ca.pem", "token"):
        (secure.work / file).unlink()
    assert secure.ctl("--server", "far", "run", "--", "echo", "hi").out == "hi\n"
    assert secure.job(1)["caller"] == "token:ann"
    secure.ctl("resize", "--size", 1, env={"POOLD_SERVER": "far"}, status=77)
    assert (secure.config.parent / "servers.json").stat().st_mode & 0o777 == 0o600
    assert "poold_" not in secure.ctl("--json", "server", "list").out
    secure.ctl("server", "remove", "far")
    assert "poolctl server list" in secure.ctl("--server", "far", "stats", status=64).err


def test_each_way_of_failing_to_get_in_is_named_in_one_line(secure):
    server, authority, secret = secure.login[:2], secure.login[2:4], secure.login[4:]
    issue(secure.work, "other")
    (secure.work / "wrong").write_text("poold_0")
    (secure.work / "two").write_text("poold_0 poold_1")
    for options, status, cause in [
            (server + authority, 77, "needs a token"),
            (server + authority + ["--token-file", "wrong"], 77, "the token is unknown"),
            (server + authority + ["--token-file", "two"], 64, "one word"),
            (server + secret + ["--ca", "other.pem"], 77, "self-signed certificate; give"),
            (server + secret + ["--ca", "token"], 64, "no certificate in PEM"),
            (server + authority + ["--cert", "other.pem"], 64, "both needed"),
            (server + secret, 69, "if it uses TLS, give --ca")]:
        [line] = secure.ctl("stats", *options, status=status).err.splitlines()
        assert cause in line
    secure.ctl("server", "add", "far", secure.address, *authority, status=77)
    assert secure.ctl("server", "list").out.count("\n") == 1


def test_a_certificate_is_good_only_for_its_names(daemon):
    authority = certify(daemon, "elsewhere.test")
    assert "use a name that its certificate has" in listen(daemon).ctl(
        "--server", daemon.address, "--ca", authority, "stats", status=77).err
    assert "exists" in poold(daemon, "--make-certificate", "again", status=78)
    assert (daemon.state_dir / "server.key").stat().st_mode & 0o777 == 0o600


def test_a_token_file_as_an_editor_saves_it_works(secure):
    file = secure.work / "token"
    file.write_bytes(b"\xef\xbb\xbf " + file.read_bytes().strip() + b"\r\n\r\n")
    secure.ctl("stats", *secure.login)


def test_grpcurl_works_over_tls_with_a_token_and_not_without(secure):
    if not (grpcurl := shutil.which("grpcurl", path=f"{ROOT}/build/tools/bin:{os.environ['PATH']}")):
        pytest.skip("grpcurl is not installed")
    command = [grpcurl, "-cacert", secure.work / "ca.pem", "-d",
               '{"job": {"handler": {"name": "echo", "payload": "aGk="}}}']
    target = [secure.address, "poold.v1.JobService/Run"]
    header = ["-H", "authorization: Bearer " + token(secure, "curl", "call")]
    assert b'"result": "aGk="' in subprocess.check_output(command + header + target)
    assert b"Unauthenticated" in subprocess.run(command + target, capture_output=True).stderr


def test_tokens_are_stored_hashed_last_through_a_crash_and_can_be_rotated(secure):
    old = (secure.work / "token").read_text().strip()
    secure.ctl("run", *secure.login, "--key", "k", "--", "true")
    new = token(secure, "ann", "run")
    secure.crash()
    assert not any(old.encode() in file.read_bytes() for file in secure.state_dir.glob("poold.db*"))
    assert old not in listen(secure).log()

    first, second = secure.json("token", "list")
    secure.ctl("token", "revoke", "ann", "--id", first["id"])
    secure.crash()
    remote = ["--server", listen(secure).address, "--ca", "ca.pem"]
    secure.ctl("stats", *remote, env={"POOLD_TOKEN": old}, status=77)
    assert secure.submit(*remote, "--key", "k", "--", "true", env={"POOLD_TOKEN": new}) == 1
    assert secure.json("token", "revoke", "ann") == [second]
    assert "there is no token" in secure.ctl("token", "revoke", "ann", status=64).err


def test_revoking_a_token_ends_its_open_calls_and_no_others(secure):
    watcher = secure.spawn("stats", "--watch", *secure.login)
    runner = secure.spawn("run", *secure.login, "--cwd", secure.work, "--", *secure.blocked())
    other = secure.spawn("stats", "--watch", "--interval", "10ms", *secure.login[:4],
                         env={"POOLD_TOKEN": token(secure, "bob", "read")})
    assert watcher.stdout.readline() and other.stdout.readline()
    eventually(secure.starts)
    secure.ctl("token", "revoke", "ann")
    assert (watcher.wait(), runner.wait()) == (77, 77) and b"revoked" in watcher.stderr.read()
    secure.await_state(1, "CANCELLED")
    assert other.poll() is None and "revokes the token 'ann'" in secure.log()


def test_client_certificates_are_mapped_to_roles(daemon):
    for name, authority in [("ca", None), ("server", "ca"), ("ci", "ca"), ("guest", "ca"), ("rogue", None)]:
        issue(daemon.work, name, authority)
    tls = f"tls = {{cert = '{daemon.work}/server.pem', key = '{daemon.work}/server.key', " \
          f"client_ca = '{daemon.work}/ca.pem'}}\n"
    listen(daemon, tls + "access.certificates = {'CN=ci' = 'run', 'CN=rogue' = 'admin'}")
    remote = ["--server", daemon.address, "--ca", "ca.pem"]

    def showing(name):
        return [*remote, "--cert", f"{name}.pem", "--cert-key", f"{name}.key"]
    assert daemon.job(daemon.submit(*showing("ci"), "--", "true"))["caller"] == "cert:CN=ci"
    assert "'cert:CN=guest' has none" in daemon.ctl("stats", *showing("guest"), status=77).err
    assert "does not trust" in daemon.ctl("stats", *showing("rogue"), status=77).err
    daemon.ctl("stats", *remote, status=77)
    daemon.ctl("stats", *remote, env={"POOLD_TOKEN": token(daemon, "ann", "read")})

    watcher = daemon.spawn("stats", "--watch", *showing("ci"))
    assert watcher.stdout.readline()
    daemon.configure(daemon.config.read_text().replace("'run'", "'read'"))
    daemon.reload()
    assert watcher.wait() == 77


def test_a_renewed_certificate_is_used_without_a_restart_and_open_calls_go_on(secure):
    watcher = secure.spawn("stats", "--watch", *secure.login)
    assert watcher.stdout.readline()
    issue(secure.state_dir, "server")
    renewed = secure.state_dir / "server.pem"
    eventually(lambda: secure.ctl("stats", *secure.login[:2], *secure.login[4:], "--ca", renewed,
                                  status=None).returncode == 0)
    assert watcher.poll() is None


def test_python_works_over_tls_and_old_versions_of_tls_do_not(secure, connect):
    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials((secure.work / "ca.pem").read_bytes()),
        grpc.access_token_call_credentials(token(secure, "py", "run")))
    client = connect(secure, grpc.secure_channel(secure.address, credentials))
    assert client.stdout(client.run(client.spec("echo", "hi")).id) == b"hi\n"
    old = subprocess.run(["openssl", "s_client", "-tls1_1", "-cipher", "ALL:@SECLEVEL=0", "-connect",
                          secure.address], input=b"", capture_output=True)
    assert old.returncode != 0


def test_connections_that_never_finish_a_handshake_hold_up_nobody(secure):
    context = ssl.create_default_context(cafile=secure.work / "ca.pem")
    context.set_alpn_protocols(["h2"])
    address = ("127.0.0.1", secure.port())
    with socket.create_connection(address) as stalled, socket.create_connection(address) as silent:
        stalled.sendall(b"\x16\x03\x01")
        with context.wrap_socket(silent, server_hostname="localhost"):
            secure.ctl("run", *secure.login, "--", "true")
            secure.stop()


@pytest.mark.parametrize("config, advice", [
    ('listen = "0.0.0.0:0"', "--make-certificate"),
    ('listen = "[::]:0"', "add cert and key under [tls]"),
    ('metrics_listen = "0.0.0.0:0"', "must be on loopback"),
    ('tls.cert = "a.pem"', "cert and key go together"),
    ('tls = {cert = "a.pem", key = "a.key"}', "cannot open"),
    ('tls = {cert = "x.pem", key = "y.key"}', "is not that certificate's key"),
    ('access.certificates."CN=a" = "run"', "needs client_ca"),
    ('access.groups.no-such-group = "run"', "there is no group")])
def test_a_config_that_is_unsafe_or_could_not_work_does_not_start(daemon, config, advice):
    daemon.configure(config)
    for name in "xy":
        issue(daemon.config.parent, name)
    assert advice in poold(daemon, status=78)


def test_a_second_daemon_cannot_share_the_port(daemon, new_daemon):
    assert "Address already in use" in poold(new_daemon(), "--listen", listen(daemon).address, status=1)


@pytest.mark.sqlite
def test_a_client_in_another_network_namespace_gets_in(daemon):
    authority = certify(daemon, "192.0.2.1")
    listen(daemon, host="0.0.0.0", prefix=["unshare", "--map-root-user", "--net"])
    script = f"""
        ip link add far type veth peer name near netns {daemon.process.pid}
        ip address add 192.0.2.2/24 dev far && ip link set far up
        nsenter --target {daemon.process.pid} --net ip address add 192.0.2.1/24 dev near
        nsenter --target {daemon.process.pid} --net ip link set near up
        exec {BIN}/poolctl --server 192.0.2.1:{daemon.port()} --ca {authority} run -- echo hello"""
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "POOLD_TOKEN": token(daemon, "far", "run")}
    assert subprocess.check_output(
        ["nsenter", "--target", str(daemon.process.pid), "--user", "--preserve-credentials",
         "unshare", "--net", "sh", "-ec", script], env=env) == b"hello\n"


@pytest.mark.sqlite
def test_run_needs_one_connection_from_start_to_end(daemon):
    authority = certify(daemon, "127.0.0.1")
    with contextlib.closing(Cable(listen(daemon).port())) as cable:
        daemon.ctl("--server", f"127.0.0.1:{cable.port}", "--ca", authority, "run", "true",
                   env={"POOLD_TOKEN": token(daemon, "ann", "run")})
        assert len(cable.threads[1:]) == 1


@pytest.mark.sqlite
def test_patience_ends_though_each_try_takes_long_to_fail(daemon):
    listen(daemon)
    follower = daemon.spawn("--server", daemon.address, "--patience", "1s", "run", "--shell", "--",
                            "echo begun; sleep 600", env={"POOLD_TOKEN": token(daemon, "ann", "run")})
    assert follower.stdout.readline() == b"begun\n"
    follower.send_signal(signal.SIGSTOP)
    daemon.crash()
    with socket.create_server(("127.0.0.1", daemon.port())):  # It never answers.
        follower.send_signal(signal.SIGCONT)
        assert follower.wait(PATIENCE) == 69
