/** A virtual thread that works, before and after it has been parked. It needs JDK 21. */
public class Virtual {
    static long sink;

    static void work() {
        for (long end = System.nanoTime() + 100000000; System.nanoTime() < end;) {
            for (int i = 0; i < 10000; i++) sink = sink * 31 + i;
        }
    }

    static void fresh() { work(); }

    static void resumed() {
        Thread.yield();
        work();
    }

    static void task() {
        fresh();
        for (int i = 0; i < 3; i++) resumed();
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread.startVirtualThread(Virtual::task).join();
    }
}
