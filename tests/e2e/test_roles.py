"""Every RPC, with every role."""

import grpc
import pytest

from harness import eventually
from remote import listen, token

ROLES = [None, "read", "call", "run", "admin"]
# The least role for each RPC, and for using it on another caller's job. An RPC that is missing here
# fails the test.
NEEDS = {
    "Check": (None, None), "Watch": ("read", None), "ServerReflectionInfo": ("read", None),
    "Submit": ("call", None), "Run": ("call", None), "SubmitStream": ("read", None),
    "GetJob": ("read", "read"), "ListJobs": ("read", None), "WaitJob": ("read", "read"),
    "ReadOutput": ("call", "admin"), "CancelJob": ("call", "admin"), "DeleteJob": ("call", "admin"),
    "CancelJobs": ("call", None), "DeleteJobs": ("call", None),
    "GetStats": ("read", None), "WatchStats": ("read", None),
    **dict.fromkeys(["UpdatePool", "Shutdown", "ShutdownNow", "ReadDrained", "CreateToken", "ListTokens",
                     "RevokeToken", "PausePool", "ResumePool"], ("admin", None))}
REFUSED = {grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED}


def status_of(address, secret, method, request=b""):
    """Any kind of call looks the same on the wire. This waits for its first response."""
    with grpc.insecure_channel(address) as channel:
        call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")(
            iter([request]), metadata=[("authorization", f"Bearer {secret}")] if secret else [])
        try:
            next(call, None)
            return grpc.StatusCode.OK
        except grpc.RpcError as error:
            return error.code()


def every_method(generated):
    modules = (generated.jobs, generated.admin, generated.health, generated.reflection)
    return [method for module in modules for service in module.DESCRIPTOR.services_by_name.values()
            for method in service.methods]


@pytest.mark.parametrize("role", ROLES)
def test_each_rpc_needs_its_role(daemon, generated, role):
    listen(daemon)
    secret = role and token(daemon, "caller", role)
    methods = every_method(generated)
    assert {method.name for method in methods} == set(NEEDS)
    for method in methods:
        status = status_of(daemon.address, secret, method)
        if ROLES.index(role) < ROLES.index(NEEDS[method.name][0]):
            assert status.name == ("PERMISSION_DENIED" if role else "UNAUTHENTICATED"), method.name
            continue
        assert status not in REFUSED and status != grpc.StatusCode.UNIMPLEMENTED, method.name
        if method.name.startswith("Shutdown"):
            assert daemon.exit_status() == 0 and f"token:caller calls {method.name}\n" in daemon.log()
            listen(daemon)
        if "id" in method.input_type.fields_by_name and method.name != "RevokeToken":
            daemon.ctl("wait", job := daemon.detach("", handler="echo"))
            status = status_of(daemon.address, secret, method, bytes([0x08, job]))  # Field 1.
            allowed = ROLES.index(role) >= ROLES.index(NEEDS[method.name][1])
            assert status.name == ("OK" if allowed else "PERMISSION_DENIED"), method.name


def remotely(daemon, name, role):
    env = {"POOLD_SERVER": daemon.address, "POOLD_TOKEN": token(daemon, name, role)}
    return lambda *args, **options: daemon.ctl(*args, env=env, **options)


def test_commands_need_run_and_calls_need_call_on_a_stream_too(daemon):
    listen(daemon)
    reader, caller = remotely(daemon, "a", "read"), remotely(daemon, "b", "call")
    assert "needs the role call" in reader("call", "echo", status=77).err
    for command in ("run", "submit", "batch"):
        assert "needs the role run" in caller(command, "--", "true", input="x", status=77).err
    assert caller("call", "echo", input="hi").out == "hi" and daemon.states() == ["SUCCEEDED"]


def test_anothers_job_shows_no_contents_and_cannot_be_touched(daemon, connect):
    listen(daemon)
    ann, bob = remotely(daemon, "ann", "run"), remotely(daemon, "bob", "run")
    ann("run", "--key", "k-secret", "--env", "A=secret", "--cwd", "/secret", "--", "secret", status=125)
    ann("call", "echo", input="secret")
    running = ann("submit", "--", "sleep", "600").out.strip()
    for command in (["list"], ["show", "--env", 1], ["show", 2], ["wait", 1, 2]):
        for format in ([], ["--json"]):
            done = bob(*format, *command, status=None)
            assert done.returncode in (0, 1) and not any(
                word in done.out + done.err for word in ("secret", "c2VjcmV0")), command
    assert "secret" in ann("show", "--env", 1).out and "token:ann" in bob("show", 1).out
    for command, job in (("cancel", running), ("retry", 1), ("remove", 1), ("remove", "--all")):
        bob(command, job, status=77)
    assert bob("submit", "--key", "k-secret", "--", "true").out == "4\n"

    client = connect(daemon, grpc.insecure_channel(daemon.address))
    metadata = [("authorization", "bearer " + token(daemon, "bob", "run"))]
    request = client.pb.jobs.SubmitStreamRequest(ids=[int(running)], report_outcomes=True,
                                                 cancel_on_disconnect=True)
    [response] = client.jobs.SubmitStream(iter([request]), metadata=metadata)
    assert response.verdicts[0].error.reason == client.pb.error.ERROR_REASON_NOT_ALLOWED
    daemon.ctl("cancel", running)
    eventually(lambda: f"cancels job {running} of token:ann" in daemon.log())


def test_a_pools_timeout_is_a_ceiling_below_admin(daemon):
    listen(daemon, "pools.default.timeout = '1m'")
    ann = remotely(daemon, "ann", "run")
    ann("run", "--timeout", "1m", "--", "true")
    assert "timeout of 1m" in ann("run", "--timeout", "61s", "--", "true", status=77).err
    daemon.ctl("run", "--timeout", "1h", "--", "true")


def test_a_remote_job_gets_nothing_of_its_callers_shell(daemon):
    ann = remotely(listen(daemon), "ann", "run")
    assert "POOLD_TOKEN" not in ann("run", "--", "env").out
    assert ann("run", "--", "pwd").out.strip() != str(daemon.work)


def test_a_key_tells_nothing_to_a_role_that_may_not_submit(daemon):
    call = ["batch", "--detach", "--key", "k", "--handler", "echo"]
    remotely(listen(daemon), "ann", "call")(*call, input="secret")
    for guess in ("secret", "other"):
        assert "needs the role call" in remotely(daemon, "ann", "read")(*call, input=guess, status=77).err
