#include "ingest/known_runtimes.h"

#include "unwind/runtimes/hotspot/hotspot.h"
#include "unwind/runtimes/python/python.h"
#include "unwind/runtimes/v8/v8.h"

static const struct runtime *const runtimes[] = {
    &hotspot_runtime,
    &python_runtime,
    &v8_runtime,
    NULL,
};

const struct runtime *runtime_of_module(struct unwind_module *module)
{
    if (module->runtime_sought || !module->file ||
        elf_file_machine(module->file) != host_arch.machine)
        return module->runtime;
    module->runtime_sought = true;
    for (const struct runtime *const *runtime = runtimes; *runtime && !module->runtime; runtime++) {
        if ((*runtime)->recognizes(module->file))
            module->runtime = *runtime;
    }
    return module->runtime;
}
