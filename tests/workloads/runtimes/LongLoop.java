/** C2 turns a loop with a long bound into two, of which only the outer has a safepoint. */
public class LongLoop {
    static long work(long n) {
        long s = 0;
        for (int i = 0; i < n; i++) s = s * 31 + (s >> 7) + i;
        return s;
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 60; i++) {
            sum += work(10_000_000);
        }
        System.out.println(sum);
    }
}
