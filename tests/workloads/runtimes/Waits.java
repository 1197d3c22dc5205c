import java.util.concurrent.locks.ReentrantLock;

/** The main thread waits 200 ms each for a monitor and for a lock that a sleeping thread holds. */
public class Waits {
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static volatile boolean held;

    static void naps() {
        try {
            Thread.sleep(200);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void holds() {
        lock.lock();
        synchronized (monitor) {
            held = true;
            naps();
        }
        naps();
        lock.unlock();
    }

    static void enters() {
        synchronized (monitor) {
            held = false;
        }
    }

    static void locks() {
        lock.lock();
    }

    public static void main(String[] arguments) {
        new Thread(Waits::holds, "holder").start();
        while (!held) {
            Thread.onSpinWait();
        }
        enters();
        locks();
    }
}
