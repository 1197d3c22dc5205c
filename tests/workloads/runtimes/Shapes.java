import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.LongUnaryOperator;

/**
 * Java's kinds of frame, one phase after the other. Each method has one caller, so any stack can be
 * checked. Most are tiny, so that many samples fall where a frame is being made or unmade.
 *
 * Arguments: the JNI library, and the milliseconds for each phase.
 */
public class Shapes {
    static long sink;
    static volatile Object garbage;

    interface Step {
        long next(long x);
    }

    static class One implements Step {
        public long next(long x) { return x + 1; }
    }

    static class Two implements Step {
        public long next(long x) { return x * 3; }
    }

    static class Three implements Step {
        public long next(long x) { return wide(x, 1, 2, 3, 4, 5, 6, 7, 8); }
    }

    /** Some of its arguments are on the stack. */
    static long wide(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        return a + b + c + d + e + f + g + h + i;
    }

    static final Step[] STEPS = {new One(), new Two(), new Three()};

    static void dispatch() {
        for (int i = 0; i < 3000; i++) sink = STEPS[i % 3].next(sink);
    }

    static long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    static void recurse() { sink += fibonacci(16); }

    static final RuntimeException FAILURE = new RuntimeException();

    static void fail(int i) {
        if (i % 2 == 0) throw FAILURE;
    }

    static synchronized void passOn(int i) { fail(i); }

    static void recover() {
        for (int i = 0; i < 200; i++) {
            try {
                passOn(i);
            } catch (RuntimeException failure) {
                sink++;
            }
        }
    }

    static native long outward(long x);

    static long inward(long x) {
        for (int i = 0; i < 1000; i++) x = x * 31 + (x >>> 7);
        return x;
    }

    static void cross() {
        for (int i = 0; i < 20; i++) sink = outward(sink);
    }

    static final byte[] FROM = new byte[1 << 16], TO = new byte[1 << 16];

    static void copy() {
        for (int i = 0; i < 50; i++) System.arraycopy(FROM, i, TO, 0, FROM.length - i);
    }

    static void allocate() {
        for (int i = 0; i < 300; i++) garbage = new long[i];
    }

    static long größe𝛑(long x) {
        for (int i = 0; i < 100; i++) x = x * 33 + (x >>> 5);
        return x;
    }

    static MethodHandle handle;
    static LongUnaryOperator operator = Shapes::throughHandle;

    static long throughHandle(long x) {
        try {
            return (long) handle.invokeExact(x);
        } catch (Throwable failure) {
            throw new AssertionError(failure);
        }
    }

    static void indirect() {
        for (int i = 0; i < 300; i++) sink = operator.applyAsLong(sink);
    }

    static long descend(int depth) {
        if (depth > 0) return descend(depth - 1) + 1;
        long x = sink;
        for (int i = 0; i < 100000; i++) x = x * 35 + (x >>> 3);
        return x;
    }

    static void deep() { sink = descend(300); }

    static class Base {
        long value() { return 1; }
    }

    static class Late extends Base {
        long value() { return 2; }
    }

    static Base base = new Base();

    /** Loading Late deoptimises the frames that took Base.value for the only one of its name. */
    static void invalidate(long milliseconds) throws ReflectiveOperationException {
        garbage = Class.forName("Shapes$Late").getDeclaredConstructor().newInstance();
        for (long end = System.nanoTime() + milliseconds * 1000000; System.nanoTime() < end;) {
            for (int i = 0; i < 10000; i++) sink = sink * 37 + i;
        }
    }

    static Step hook = x -> x;

    static void assume() {
        sink += base.value();
        sink = hook.next(sink);
    }

    static void deoptimise(long milliseconds) {
        Step last = x -> {
            try {
                invalidate(milliseconds);
            } catch (ReflectiveOperationException failure) {
                throw new AssertionError(failure);
            }
            return x;
        };
        Step[] hooks = {x -> x + 1, x -> x + 2, x -> x + 3, last};
        for (int i = 0; i <= 300000; i++) {
            hook = hooks[i == 300000 ? 3 : i % 3];
            assume();
        }
    }

    public static void main(String[] arguments) throws ReflectiveOperationException {
        System.load(arguments[0]);
        long milliseconds = Long.parseLong(arguments[1]);
        handle = MethodHandles.lookup().findStatic(Shapes.class, "größe𝛑",
                                                   MethodType.methodType(long.class, long.class));
        for (int phase = 0; phase < 8; phase++) {
            for (long end = System.nanoTime() + milliseconds * 1000000; System.nanoTime() < end;) {
                switch (phase) {
                    case 0 -> dispatch();
                    case 1 -> recurse();
                    case 2 -> recover();
                    case 3 -> cross();
                    case 4 -> copy();
                    case 5 -> allocate();
                    case 6 -> indirect();
                    default -> deep();
                }
            }
        }
        deoptimise(milliseconds);
    }
}
