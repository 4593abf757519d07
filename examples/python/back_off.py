"""Calls a handler with stdin. If its pool is full, waits as long as the daemon says, and calls again.

Usage: back_off.py HANDLER
"""

import random
import sys
import time
import uuid

import grpc
from google.rpc import error_details_pb2, status_pb2

from connect import connect
from poold.v1 import job_pb2, job_service_pb2 as api, job_service_pb2_grpc as rpc


def retry_delay(error: grpc.RpcError) -> float | None:
    """In seconds. The daemon gives one only where trying again can help."""
    details = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    retry = error_details_pb2.RetryInfo()
    if not any(detail.Unpack(retry) for detail in status_pb2.Status.FromString(details).details):
        return None
    return float(retry.retry_delay.ToTimedelta().total_seconds())


jobs = rpc.JobServiceStub(connect())
# With a key, sending it twice could never make two jobs.
request = api.RunRequest(job={"handler": {"name": sys.argv[1], "payload": sys.stdin.buffer.read()},
                              "idempotency_key": str(uuid.uuid4())})
while True:
    try:
        job = jobs.Run(request)
        break
    except grpc.RpcError as error:
        if (delay := retry_delay(error)) is None:
            raise
        print(error.details(), file=sys.stderr, flush=True)
        time.sleep(delay * random.uniform(1, 1.5))

if job.state != job_pb2.JOB_STATE_SUCCEEDED:
    sys.exit(job.error)
if len(job.result) == job.stdout_bytes:
    sys.stdout.buffer.write(job.result)
else:  # It has more than 1 MiB.
    sys.stdout.buffer.writelines(piece.data for piece in jobs.ReadOutput(api.ReadOutputRequest(id=job.id)))
