"""The generated client, with gRPC's default settings."""

import grpc
import pytest


class PythonClient:
    def __init__(self, generated, daemon, channel=None):
        self.pb = generated
        self.work = str(daemon.work)
        self.channel = channel or grpc.insecure_channel(f"unix:{daemon.socket}")
        self.jobs = generated.jobs_rpc.JobServiceStub(self.channel)
        self.admin = generated.admin_rpc.AdminServiceStub(self.channel)
        self.health = generated.health_rpc.HealthStub(self.channel)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()

    def spec(self, *argv, command=None, **fields):
        return self.pb.job.JobSpec(
            command={"argv": argv, "cwd": self.work, **(command or {})}, **fields)

    def submit(self, spec, timeout=None, **fields):
        return self.jobs.Submit(self.pb.jobs.SubmitRequest(job=spec, **fields), timeout=timeout)

    def run(self, spec, **fields):
        return self.jobs.Run(self.pb.jobs.RunRequest(job=spec, **fields))

    def stream(self, *requests):
        return self.jobs.SubmitStream(self.pb.jobs.SubmitStreamRequest(**r) for r in requests)

    def stdout(self, job_id):
        pieces = self.jobs.ReadOutput(self.pb.jobs.ReadOutputRequest(id=job_id))
        return b"".join(p.data for p in pieces if p.stream == self.pb.jobs.OUTPUT_STREAM_STDOUT)

    def refusal(self, call):
        """The error that `call` raises, with `info` and `retry` from its details."""
        with pytest.raises(grpc.RpcError) as raised:
            call()
        error = raised.value
        trailer = dict(error.trailing_metadata()).get("grpc-status-details-bin", b"")
        error.info, error.retry = self.pb.details.ErrorInfo(), self.pb.details.RetryInfo()
        for detail in self.pb.status.Status.FromString(trailer).details:
            assert detail.Unpack(error.info) or detail.Unpack(error.retry)
        return error
