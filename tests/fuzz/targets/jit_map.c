/* perf-PID.map, and the demangler on the names in it. */
#include "symbols/demangle/demangle.h"
#include "symbols/jit/perf_map.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t sorted[] = {0, 0x1000, 0x1010, 0x101f, UINT64_MAX};
    const char *names[ARRAY_SIZE(sorted)] = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer shown = {0};
    buffer_add(&text, data, size);
    jit_apply_map(&text, &(u64_vec){sorted, ARRAY_SIZE(sorted), 0}, names);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (names[i])
            demangle(names[i], NAME_SHORT, &shown);
    }
    return 0;
}
