"""A resident handler that does what each payload says, well or badly. It notes its starts in `pids`."""

import os
import signal
import subprocess
import sys
import time

channel = open(3, "r+b", buffering=0)
requests = open(3, "rb", closefd=False)


def send(data):
    view = memoryview(data)
    while view:
        view = view[channel.write(view):]


def note(file, line):
    with open(file, "a") as notes:
        print(line, file=notes)


def wait_for(file):
    while not os.path.exists(file):
        time.sleep(0.01)


def act(job, verb, rest):
    """Returns the result, unless it has replied in some other way."""
    match verb:
        case b"pid":
            return b"%d" % os.getpid()
        case b"env":
            return os.environ.get(rest.decode(), "").encode()
        case b"bytes":
            return bytes(int(rest))
        case b"error":
            return send(b"%d error %d\n%s" % (job, len(rest), rest))
        case b"raw":
            return send(rest.replace(b"ID", b"%d" % job))
        case b"print":
            sys.stdout.buffer.write(rest)
            sys.stdout.flush()
        case b"block":
            note("starts", rest.decode() or job)
            wait_for("gate")
        case b"note":
            note("starts", rest.decode())
        case b"deaf":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            note("pids", subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
            return act(job, b"block", b"")
        case b"afterthought":
            send(b"%d ok 0\n" % job)
            wait_for("gate")
            send(rest)
            return note("starts", "said")
        case b"second":
            if not os.path.exists("tried"):
                note("tried", job)
                return act(job, b"error", b"not yet")
            return bytes(int(rest))
        case b"close":
            channel.close()
            time.sleep(600)
        case b"exit":
            os._exit(int(rest))
        case b"signal":
            os.kill(os.getpid(), int(rest))
    return rest


note("pids", os.getpid())
if os.path.exists("broken"):
    sys.exit("the model is missing")
while os.path.exists("loading"):
    time.sleep(0.01)
send(b"ready\n")
while header := requests.readline():
    number, length = map(int, header.split())
    word, _, argument = requests.read(length).partition(b" ")
    if (result := act(number, word, argument)) is not None:
        send(b"%d ok %d\n%s" % (number, len(result), result))
note("exits", os.getpid())
