#include "unwind/runtimes/hotspot/metadata.h"

void metadata_clear(struct metadata *metadata)
{
    code_cache_clear(&metadata->code);
    methods_deinit(&metadata->methods);
    vec_free(&metadata->stubs);
}
