/** Loops that are inlined side by side. With the Serial collector none has a safepoint. */
public class CountedLoops {
    static int[] a = new int[2000], b = new int[2000];
    static double[] d = new double[2000];
    static long sink;

    static int hash(int[] x) {
        int s = 0;
        for (int i = 0; i < x.length; i++) s = s * 31 + (s >> 9) + x[i];
        return s;
    }

    /** It needs no check, so the JVM keeps no trace of it. */
    static long shuffle(long h, int n) {
        for (int i = 0; i < n; i++) h = h * 7 + (h >>> 7);
        return h;
    }

    static void add(int[] x, int[] y) {
        for (int i = 0; i < x.length; i++) x[i] += y[i];
    }

    static double square(double[] x) {
        double s = 0;
        for (int i = 0; i < x.length; i++) s += x[i] * x[i];
        return s;
    }

    static void step(int k) {
        sink += hash(a);
        sink += shuffle(sink, 1500 + k);
        add(b, a);
        long own = sink;
        for (int i = 0; i < 700 + k; i++) own = own * 7 + (own >> 3);
        sink = own + (long) square(d);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 400_000; i++) step(i & 7);
    }
}
