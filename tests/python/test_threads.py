"""How the CPU's threads wait. Each test has a process of its own, since OpenMP reads its settings once."""

import os
import subprocess
import sys

import pytest

START = """
import os, signal, sys, time
import numpy as np
import feconv

random = np.random.default_rng(0).random
K, u = feconv.Operator(random((2, 24, 24, 24))), random((2, 3, 25, 25, 25))
forces = K(u)
"""


def output_of(script: str, **settings: str) -> str:
    others = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    environment = others | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"} | settings
    command = [sys.executable, "-c", START + script]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_caller_does_not_wait_for_threads_that_never_get_a_core() -> None:
    # A forked process has none of its parent's other threads.
    script = """
if os.fork() == 0:
    signal.alarm(60)
    sys.exit(0 if (K(u) == forces).all() else 1)
print(os.wait()[1])
"""
    assert output_of(script) == "0\n"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="OpenMP hardly spins on one core")
@pytest.mark.parametrize(
    ("settings", "state"),
    [({}, "S"), ({"OMP_WAIT_POLICY": "passive"}, "S"), ({"OMP_WAIT_POLICY": "active"}, "R")],
)
def test_idle_threads_sleep_unless_the_user_wants_them_to_spin(settings: dict[str, str], state: str) -> None:
    script = """
time.sleep(0.3)
others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
print(min(open(f"/proc/self/task/{task}/stat").read().rsplit(")")[-1].split()[0] for task in others))
"""
    assert output_of(script, **settings).strip() == state
