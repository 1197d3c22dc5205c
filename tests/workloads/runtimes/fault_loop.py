"""A regular loop of 0.3 ms, mostly page faults. Prints the share of `computes`."""
import mmap
import time


def computes():
    for _ in range(10000):
        pass


def faults():
    with mmap.mmap(-1, 100 * mmap.PAGESIZE) as room:
        for at in range(0, len(room), mmap.PAGESIZE):
            room[at] = 1


spent = 0.0
while time.thread_time() < 1.5:
    faults()
    start = time.thread_time()
    computes()
    spent += time.thread_time() - start
print(100 * spent / time.process_time())
