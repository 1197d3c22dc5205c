/** Nearly all the time is in intrinsics, whose callers are inlined between others. */
public class Copies {
    static int[] from = new int[1 << 16], to = new int[1 << 16];
    static volatile Object made;
    static long sink;
    static double angle;
    static String text = "abcdefghij klmno".repeat(1000);

    static void copies() {
        System.arraycopy(from, 0, to, 0, from.length);
    }

    static void allocates() {
        made = new int[2];
    }

    static void mixes() {
        for (int i = 0; i < 16; i++) sink = sink * 31 + (sink >>> 7);
    }

    static void beforeAnAllocation() {
        for (int i = 0; i < 150000; i++) {
            copies();
            allocates();
        }
    }

    static void atTheTopOfALoop() {
        for (long end = System.nanoTime() + 1000000000L; System.nanoTime() < end;) {
            copies();
            mixes();
        }
    }

    static void withNoChecks() {
        for (int i = 0; i < 20000000; i++) {
            angle = Math.sin(angle + 1);
            allocates();
        }
    }

    static int searches(int from) {
        return text.indexOf("kz", from & 3);
    }

    static void withALoopOfItsOwn() {
        for (long end = System.nanoTime() + 700000000L; System.nanoTime() < end;) {
            sink += searches((int) sink);
        }
    }

    public static void main(String[] arguments) {
        beforeAnAllocation();
        atTheTopOfALoop();
        withNoChecks();
        withALoopOfItsOwn();
    }
}
