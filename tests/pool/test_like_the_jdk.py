"""Plays random scenarios on this pool and on the JDK's, and compares them after every step.

Tasks block until a step releases them. The steps:

    new CORE MAX QUEUE CAPACITY      a capacity of -1 is unbounded
    policy NAME
    execute PRIORITY, submit PRIORITY
    release N, throw N               end the Nth running task
    remove AGE, cancel AGE INTERRUPT the task submitted AGE tasks ago
    resize CORE MAX
    expire CORE_TOO                  let the keep-alive run out
    prestart ONE
    shutdown, shutdown-now
"""

import random
import re
import subprocess
from pathlib import Path

import pytest

from harness import BIN, ROOT

SCENARIOS = 2000
POLICIES = ["abort", "caller-runs", "discard", "discard-oldest", "own"]
DIFFERENCES = {"abandoned-future", "resize-order", "endless-discard-oldest", "cancelled-task-holds-slot"}


def scenario(seed):
    draw = random.Random(seed)
    most = draw.randint(1, 4)
    bound = draw.randint(1, 4)
    queue = [f"linked {bound}", "linked -1", f"array {bound}", "hand-off 0", "priority -1",
             f"stack {bound}"][seed % 6]
    steps = [f"new {draw.randint(0, most)} {most} {queue}", f"policy {POLICIES[seed // 6 % 5]}"]
    for _ in range(draw.randint(10, 60)):
        weights = {
            f"execute {draw.randrange(3)}": 25, f"submit {draw.randrange(3)}": 20,
            f"release {draw.randrange(12)}": 18, f"throw {draw.randrange(12)}": 8,
            f"remove {draw.randrange(4)}": 6, f"cancel {draw.randrange(6)} {draw.randrange(2)}": 6,
            f"resize {draw.randint(0, 4)} {draw.randint(0, 6)}": 8, f"expire {draw.randrange(2)}": 4,
            f"prestart {draw.randrange(2)}": 2, f"policy {draw.choice(POLICIES)}": 1,
            "shutdown": 1, "shutdown-now": 0.7}
        steps += draw.choices(list(weights), list(weights.values()))
    return steps + [draw.choice(["shutdown", "shutdown-now"])] + ["release 0"] * 8


def play(command, steps):
    return subprocess.run(command, input="\n".join(steps) + "\n", stdout=subprocess.PIPE, text=True,
                          check=True).stdout.splitlines()


@pytest.mark.parametrize("half", [0, 1])
def test_it_does_what_the_jdk_does_but_for_the_documented_differences(half):
    seeds = range(half * SCENARIOS // 2, (half + 1) * SCENARIOS // 2)
    numbered = [(seed, step) for seed in seeds for step in scenario(seed)]
    steps = [step for _, step in numbered]
    ours = play([BIN / "scenario_player"], steps)
    theirs = play(["java", Path(__file__).with_name("ScenarioPlayer.java")], steps)

    excused = set()
    for index, ((seed, _), our_line, their_line) in enumerate(zip(numbered, ours, theirs, strict=True)):
        expected, *names = their_line.split(" #")
        excused.update(names)
        assert our_line == expected, f"seed {seed}, after " + "; ".join(
            step for of, step in numbered[:index + 1] if of == seed)
    documented = set(re.findall(r'<a id="([a-z-]+)">', (ROOT / "docs/pool.md").read_text()))
    assert excused == DIFFERENCES <= documented
