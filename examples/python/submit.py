"""Submits a command, prints its output as it comes, and says how it ended.

Usage: submit.py COMMAND ARGUMENT...
"""

import sys

from connect import connect
from poold.v1 import job_pb2, job_service_pb2 as api, job_service_pb2_grpc as rpc

jobs = rpc.JobServiceStub(connect())
job = jobs.Submit(api.SubmitRequest(job={"command": {"argv": sys.argv[1:]}}, wait_for_room=True))
for piece in jobs.ReadOutput(api.ReadOutputRequest(id=job.id, follow=True)):
    (sys.stderr if piece.stream == api.OUTPUT_STREAM_STDERR else sys.stdout).buffer.write(piece.data)
    if piece.HasField("job"):
        print(f"job {job.id}: {job_pb2.JobState.Name(piece.job.state)}", file=sys.stderr)
        sys.exit(piece.job.state != job_pb2.JOB_STATE_SUCCEEDED)
