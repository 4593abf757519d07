"""Calls a handler with each line of stdin, on one stream, and prints each result after its line's number.

Usage: stream.py HANDLER
"""

import itertools
import sys
from collections.abc import Iterator

from connect import connect
from poold.v1 import job_pb2, job_service_pb2 as api, job_service_pb2_grpc as rpc


def requests() -> Iterator[api.SubmitStreamRequest]:
    """gRPC asks for the next only as fast as the daemon takes them."""
    while lines := list(itertools.islice(sys.stdin.buffer, 500)):
        calls = [{"handler": {"name": sys.argv[1], "payload": line.rstrip(b"\r\n")}} for line in lines]
        yield api.SubmitStreamRequest(jobs=calls, wait_for_room=True, report_outcomes=True)


failures = 0
for response in rpc.JobServiceStub(connect()).SubmitStream(requests()):
    problems = [(each.index, each.error.message) for each in response.verdicts if each.HasField("error")]
    for outcome in response.outcomes:
        if outcome.job.state == job_pb2.JOB_STATE_SUCCEEDED:
            sys.stdout.buffer.write(b"%d %s\n" % (outcome.index + 1, outcome.job.result))
        else:
            problems.append((outcome.index, outcome.job.error or outcome.error.message))
    for index, problem in problems:
        print(f"line {index + 1}: {problem}", file=sys.stderr)
    failures += len(problems)
sys.exit(failures > 0)
