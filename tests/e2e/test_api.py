"""The API as other clients see it: one generated for Python, and grpcurl through reflection."""

import json
import subprocess

import grpc
import pytest

from harness import GRPCURL, eventually

FULL_WITH_ONE = {"core_size": 1, "queue_capacity": 0}


def test_a_generated_client_submits_and_sees_why_it_was_rejected(daemon, connect):
    client = connect(daemon.start(FULL_WITH_ONE))
    assert client.submit(client.spec(*daemon.blocked())).id == 1
    error = client.refusal(lambda: client.submit(client.spec("true")))
    assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert (error.info.reason, error.info.domain) == ("POOL_SATURATED", "poold")
    assert dict(error.info.metadata) == {"pool": "default", "limit": "queue_capacity", "limit_value": "0"}
    assert error.retry.retry_delay.ToMilliseconds() > 0
    assert len(daemon.states()) == 1


@pytest.mark.skipif(GRPCURL is None, reason="grpcurl comes from conda-forge, through micromamba")
def test_grpcurl_submits_and_sees_why_it_was_rejected(daemon):
    daemon.start(FULL_WITH_ONE)

    def grpcurl(*arguments, data=None):
        options = ["-d", json.dumps(data)] if data else []
        return subprocess.run([GRPCURL, "-plaintext", *options, f"unix://{daemon.socket}", *arguments],
                              capture_output=True, text=True, timeout=60)

    assert {"poold.v1.JobService", "poold.v1.AdminService"} <= set(grpcurl("list").stdout.split())
    assert json.loads(grpcurl("grpc.health.v1.Health/Check").stdout) == {"status": "SERVING"}
    request = {"job": {"command": {"argv": ["sleep", "600"]}}}
    assert json.loads(grpcurl("poold.v1.JobService/Submit", data=request).stdout)["id"] == "1"
    rejected = grpcurl("poold.v1.JobService/Submit", data=request).stderr
    for part in ("ResourceExhausted", '"reason": "POOL_SATURATED"', "google.rpc.RetryInfo"):
        assert part in rejected


def test_health_turns_when_a_shutdown_begins(single, connect):
    client = connect(single)
    request, status = client.pb.health.HealthCheckRequest, client.pb.health.HealthCheckResponse
    single.occupy()
    watch = client.health.Watch(request(service="poold.v1.JobService"))
    assert next(watch).status == status.SERVING
    unknown = client.refusal(lambda: client.health.Check(request(service="other")))
    assert unknown.code() == grpc.StatusCode.NOT_FOUND
    single.ctl("shutdown")
    assert next(watch).status == client.health.Check(request()).status == status.NOT_SERVING
    error = client.refusal(lambda: client.submit(client.spec("true")))
    assert (error.code(), error.info.reason) == (grpc.StatusCode.UNAVAILABLE, "SHUTTING_DOWN")
    single.open_gate()
    assert list(watch) == [] and single.exit_status() == 0


def test_a_stream_gives_each_job_a_verdict_and_then_an_outcome(running, connect):
    client = connect(running)
    jobs = [client.spec("printenv", "A", "B", command={"env": {"B": "own"}}), client.spec(),
            client.spec("true", pool="nope")]
    responses = list(client.stream(
        {"jobs": jobs, "report_outcomes": True, "env": {"A": "shared", "B": "shared"}},
        {"jobs": [client.spec("true")]}))
    verdicts = {v.index: v for response in responses for v in response.verdicts}
    assert [verdicts[index].id for index in range(4)] == [1, 0, 0, 2]
    assert verdicts[1].error.reason == client.pb.error.ERROR_REASON_INVALID_ARGUMENT
    assert verdicts[2].error.reason == client.pb.error.ERROR_REASON_UNKNOWN_POOL
    [outcome] = [outcome for response in responses for outcome in response.outcomes]
    assert (outcome.index, outcome.job.exit_code, outcome.stdout_data) == (0, 0, b"shared\nown\n")


@pytest.mark.parametrize("cancels", [False, True])
def test_a_run_whose_caller_leaves_goes_on_unless_asked_otherwise(running, connect, cancels):
    client = connect(running)
    spec = client.spec(*running.blocked(), idempotency_key="k")
    call = client.jobs.Run.future(client.pb.jobs.RunRequest(job=spec, cancel_on_disconnect=cancels))
    eventually(running.starts)
    call.cancel()
    if cancels:
        running.await_state(1, "CANCELLED")
    running.open_gate()
    again = client.run(spec)
    assert (again.id, again.state == client.pb.job.JOB_STATE_SUCCEEDED) == (1, not cancels)


def test_no_reply_passes_a_generated_clients_limit(single, connect):
    client = connect(single)
    assert len(client.stdout(client.run(client.spec("head", "-c", "9000000", "/dev/zero")).id)) == 9e6
    single.occupy()
    for _ in range(4):
        client.submit(client.spec("true", *["x" * 100_000] * 20, command={"stdin": bytes(16 << 20)}))
    page = client.jobs.ListJobs(client.pb.jobs.ListJobsRequest())
    assert page.jobs and page.next_before_id
    drained = list(client.admin.ShutdownNow(client.pb.admin.ShutdownNowRequest(whole_queue=True)))
    assert sum(len(message.more_stdin) + sum(len(job.spec.command.stdin) for job in message.jobs)
               for message in drained) == 4 * (16 << 20)


def test_each_limit_is_refused_by_name(running, connect):
    client = connect(running)
    for spec, limit in [
            (client.spec("cat", command={"stdin": bytes((16 << 20) + 1)}), "bytes of stdin"),
            (client.spec("true", "x" * (128 << 10)), "bytes in one argument"),
            (client.spec("true", *["x" * 100_000] * 22), "bytes of arguments and environment")]:
        error = client.refusal(lambda: client.submit(spec))
        assert (error.code(), error.info.metadata["limit"]) == (grpc.StatusCode.INVALID_ARGUMENT, limit)
    error = client.refusal(lambda: list(client.stream({"jobs": [client.spec("true")] * 10_001})))
    assert error.info.metadata["limit_value"] == "10000"
    own = client.spec("true", command={"env": {"A": "1"}})
    error = client.refusal(lambda: list(client.stream({"jobs": [own] * 500, "env": {"B": "x" * 100_000}})))
    assert "bytes of env" in error.info.metadata["limit"] and running.states() == []


def test_a_field_that_the_daemon_does_not_know_is_refused_rather_than_ignored(running, connect):
    client = connect(running)
    spec = client.spec("true")
    spec.MergeFromString(b"\xf8\x07\x01")  # Field 127, a number.
    assert "does not know" in client.refusal(lambda: client.submit(spec)).details()
