#include "profile/format/pprof_reader.h"
#include "tests/fuzz/fuzz.h"

static struct error *read_pprof(struct input *input, struct profile *profile,
                                const struct sample_sink *sink)
{
    return pprof_read(input, profile, sink, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pprof_recognizes(data, size);
    fuzz_read_and_report(read_pprof, data, size);
    return 0;
}
