"""One system call, in which another process keeps moving the thread. Prints its share."""
import os
import signal
import subprocess
import time

CPUS = sorted(os.sched_getaffinity(0))[:2]
MOVER = 'while :; do for cpu; do sleep 0.1; taskset -pc "$cpu" $PPID; done; done'


def computes():
    while time.thread_time() < 0.15:
        sum(range(10000))


def calls():
    os.urandom(200 << 20)


with subprocess.Popen(["sh", "-c", MOVER, "sh", *map(str, CPUS)], stdout=subprocess.DEVNULL,
                      start_new_session=True) as mover:
    computes()
    start = time.thread_time()
    calls()
    spent = time.thread_time() - start
    os.killpg(mover.pid, signal.SIGKILL)
print(100 * spent / time.process_time())
