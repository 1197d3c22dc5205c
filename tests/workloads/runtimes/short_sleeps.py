"""A loop that sleeps after each 0.15 ms of work. Prints the share of `calls`, in the kernel."""
import os
import time


def computes():
    for _ in range(5000):
        pass


def calls():
    os.urandom(20000)


spent = 0.0
while time.thread_time() < 0.5:
    computes()
    start = time.thread_time()
    calls()
    spent += time.thread_time() - start
    time.sleep(0.0002)
print(100 * spent / time.process_time())
