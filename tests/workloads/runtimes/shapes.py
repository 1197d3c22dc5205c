"""shapes.py SECONDS SHAPE...: runs each shape of Python stack for that much CPU time."""
import asyncio
import bisect
import ctypes
import multiprocessing
import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[1])
DATA = os.urandom(3000)


def spin(turns=20000):
    while turns:
        turns -= 1


def repeat(work):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        work()


class Job:
    def __init__(self):
        self.cold()

    def cold(self):
        spin()


def größe():
    spin()


def 計算𠀀():
    größe()


def a_name_so_long_that_the_first_read_of_it_ends_too_soon():
    spin()


def names():
    long = a_name_so_long_that_the_first_read_of_it_ends_too_soon
    code = long.__code__.replace(co_name="long" * 100, co_filename="/caf\udce9/" + "x" * 300)
    long.__code__ = code.replace(co_qualname=code.co_name) if sys.hexversion >= 0x30b0000 else code
    repeat(lambda: (Job(), 計算𠀀(), long()))


def yields():
    for _ in range(3):
        yield spin()


def delegates():
    yield from yields()


def generators():
    repeat(lambda: list(delegates()))


async def fetch():
    spin()
    await asyncio.sleep(0)
    spin()


async def serve():
    await fetch()


async def gather():
    await asyncio.gather(*(serve() for _ in range(10)))


def coroutines():
    repeat(lambda: asyncio.run(gather()))


async def cleans_up():
    try:
        await asyncio.sleep(9)
    finally:
        spin()


async def passes_on(depth):
    await (passes_on(depth - 1) if depth else cleans_up())


async def cancels():
    tasks = [asyncio.ensure_future(passes_on(depth)) for depth in (0, 2) * 5]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


def cancelled():
    repeat(lambda: asyncio.run(cancels()))


class NativeDelegate:
    throw = staticmethod(zlib.compress)

    def __iter__(self):
        return self

    def __next__(self):
        return 1


def throws_on():
    yield from (lambda: (yield from NativeDelegate()))()


def thrown():
    next(generator := throws_on())
    repeat(lambda: bisect.bisect_left([DATA], DATA, key=generator.throw))


def compare(left, right):
    spin(2000)
    return 0


def callback():
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    repeat(lambda: ctypes.CDLL(None).qsort((ctypes.c_int * 30)(), 30, 4, function))


def descend(depth):
    return descend(depth - 1) if depth else spin(200000)


def deep():
    repeat(lambda: descend(300))


def left():
    repeat(spin)


def right():
    repeat(lambda: zlib.compress(DATA))


def threads():
    idle = threading.Event()
    for _ in range(20):
        threading.Thread(target=idle.wait).start()
    busy = [threading.Thread(target=work) for work in (left, right)]
    for thread in busy:
        thread.start()
    for thread in busy:
        thread.join()
    idle.set()


def brief():
    spin(60000)


def brief_threads():
    end = time.process_time() + SECONDS
    while time.process_time() < end:
        thread = threading.Thread(target=brief)
        thread.start()
        thread.join()


def forked():
    repeat(spin)


def spawned():
    repeat(spin)


def processes():
    for method, work in (("fork", forked), ("spawn", spawned)):
        child = multiprocessing.get_context(method).Process(target=work)
        child.start()
        child.join()


def lines():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        spin(30000)  # three parts
        spin(10000)  # one part


def churn():
    """Code that takes the memory of the code before it. Only odd ones compress."""
    end, number = time.thread_time() + SECONDS, 0
    while time.thread_time() < end:
        number = (number + 1) % 50
        scope = {"spin": spin, "zlib": zlib, "DATA": DATA}
        work = "zlib.compress(DATA)" if number % 2 else "spin(3000)"
        source = "\n" * number + f"def made{number:02}():\n {work}"
        exec(compile(source, f"made{number:02}.py", "exec"), scope)
        scope.pop(f"made{number:02}")()


def first():
    spin()


def second():
    spin()


def greenlets():
    import greenlet
    main = greenlet.getcurrent()

    def loop(work):
        while True:
            work()
            main.switch()

    both = {work: greenlet.greenlet(loop) for work in (first, second)}
    repeat(lambda: [coroutine.switch(work) for work, coroutine in both.items()])


def subinterpreter():
    from concurrent import interpreters
    repeat(spin)
    interpreters.create().exec("def guest():\n for _ in range(4 * 10 ** 7): pass\nguest()")


def system_calls():
    """Turns of some microseconds in the kernel and outside it, under a native caller."""
    zeros, room = os.open("/dev/zero", os.O_RDONLY), [bytearray(200000)]

    def reads():
        os.readv(zeros, room)

    def turns(left, right):
        for _ in range(100):
            reads()
            spin(100)
        return 0

    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(turns)
    qsort = ctypes.CDLL(None).qsort
    repeat(lambda: qsort((ctypes.c_int * 8)(), 8, 4, function))


def nap():
    time.sleep(SECONDS / 10)


def waits():
    for _ in range(10):
        nap()


if __name__ == "__main__":
    for shape in sys.argv[2:]:
        globals()[shape]()
