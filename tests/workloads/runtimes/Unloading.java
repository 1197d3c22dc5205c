import java.io.IOException;
import java.nio.charset.StandardCharsets;

/**
 * Loads a class, runs it until it is compiled, and lets it be unloaded, over and over. The classes
 * differ only in their names, so the JVM gives each the addresses of an earlier one. Worker00007 is only
 * ever called by run1, since 7 % 3 is 1.
 *
 * Its argument is the seconds to go on for. -Dnames says how many names it uses. -Dturns sets the
 * length of a worker's loop and -Dlife the nanoseconds for which it is called again.
 */
public class Unloading {
    public static final int TURNS = Integer.getInteger("turns", 1000);
    static final long LIFE = Long.getLong("life", 20000000);

    public static class Worker00000 implements Runnable {
        long sum;

        public void run() {
            for (int i = 0; i < TURNS; i++) sum = sum * 31 + i;
        }
    }

    static class Loader extends ClassLoader {
        Runnable load(String original, int number) throws ReflectiveOperationException {
            String name = "Worker" + Integer.toString(100000 + number).substring(1);
            byte[] bytes = original.replace("Worker00000", name).getBytes(StandardCharsets.ISO_8859_1);
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void run0(Runnable worker) { worker.run(); }

    static void run1(Runnable worker) { worker.run(); }

    static void run2(Runnable worker) { worker.run(); }

    static void work(Runnable worker, int number) {
        long end = System.nanoTime() + LIFE;
        do {
            switch (number % 3) {
                case 0 -> run0(worker);
                case 1 -> run1(worker);
                default -> run2(worker);
            }
        } while (System.nanoTime() < end);
    }

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        byte[] bytes =
            Unloading.class.getResourceAsStream("Unloading$Worker00000.class").readAllBytes();
        String original = new String(bytes, StandardCharsets.ISO_8859_1);
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        int names = Integer.getInteger("names", 300);
        for (int number = 0; System.nanoTime() < end; number = (number + 1) % names) {
            work(new Loader().load(original, number), number);
            System.gc();
        }
    }
}
