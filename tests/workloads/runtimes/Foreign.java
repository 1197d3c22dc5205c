import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Calls the C library's qsort, which calls back, without JNI. It needs JDK 25. */
public class Foreign {
    static int compare(MemorySegment a, MemorySegment b) {
        long x = a.address() - b.address();
        for (int i = 0; i < 5000; i++) x = x * 31 + (x >>> 7);
        return Long.signum(x);
    }

    public static void main(String[] arguments) throws Throwable {
        Linker linker = Linker.nativeLinker();
        MethodHandle sort = linker.downcallHandle(
            linker.defaultLookup().findOrThrow("qsort"),
            FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
        FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS);
        MemorySegment callback = linker.upcallStub(
            MethodHandles.lookup().findStatic(Foreign.class, "compare", type.toMethodType()), type,
            Arena.global());
        MemorySegment items = Arena.global().allocate(400);
        for (long end = System.nanoTime() + 500000000; System.nanoTime() < end;) {
            sort.invokeExact(items, 100L, 4L, callback);
        }
    }
}
