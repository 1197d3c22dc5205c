/* jit-PID.dump as it grows, and its names, lines and bytes on their way into a profile. */
#include "symbols/jit/jit_names.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

static struct error *name_all(const struct jitdump *dump, struct profile *profile)
{
    CLEANUP(jit_namer_deinit) struct jit_namer namer = {.profile = profile};
    uint32_t object, location;
    TRY(profile_init(profile));
    TRY(profile_add_object(profile, &(struct object){.kind = OBJECT_ANONYMOUS}, &object));
    for (size_t i = 0; i < MIN(dump->table.codes.len, 100); i++) {
        const struct jit_code *code = &dump->table.codes.at[i];
        TRY(profile_add_location(profile, object, code->start + code->size / 2, &location));
        TRY(jit_choose_location(&namer, (struct jit_answer){.code = code, .dump = dump}, 1,
                                &location));
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("dump", 0);
    struct jitdump dump = {.fd = fd};
    for (size_t look = 1, written = 0; look <= 2; written = size * look++ / 2) {
        if (write(fd, data + written, size * look / 2 - written) < 0)
            abort();
        error_destroy(jitdump_read(&dump, (look - 1) * NS_PER_S, look * NS_PER_S));
    }
    CLEANUP(profile_deinit) struct profile profile = {0};
    error_destroy(name_all(&dump, &profile));
    code_table_deinit(&dump.table);
    return 0;
}
