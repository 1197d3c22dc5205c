/* perf-PID.map as it grows, and the demangler on the names in it. */
#include "symbols/demangle/demangle.h"
#include "symbols/jit/perf_map.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("map", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    struct perf_map map = {0};
    for (uint64_t look = 1; look <= 2; look++) {
        const struct stat status = {.st_size = (off_t)(size * look / 2)};
        error_destroy(perf_map_read(&map, fd, &status, (look - 1) * NS_PER_S, look * NS_PER_S));
    }
    AUTO_BUFFER struct buffer shown = {0};
    for (size_t i = 0; i < MIN(map.table.codes.len, 100); i++) {
        const struct jit_code *code = &map.table.codes.at[i];
        uint64_t last = code->start + code->size - 1;
        const struct jit_code *found = code_table_find(&map.table, last, UINT64_MAX).present;
        if (!found || found < code)
            abort();
        demangle(found->name, NAME_SHORT, &shown);
    }
    code_table_deinit(&map.table);
    return 0;
}
