/** As bench/spin.c, under 40 calls. The first round lets the compilers finish. */
public class Spin {
    static double spin(int depth) {
        if (depth > 0) return spin(depth - 1);
        long start = System.nanoTime(), last = start, taken = 0;
        while (last - start < 500_000_000) {
            long now = System.nanoTime();
            if (now - last > 3000) taken += now - last;
            last = now;
        }
        return (double) (last - start) / (last - start - taken);
    }

    public static void main(String[] arguments) {
        spin(40);
        System.out.println(spin(40));
    }
}
