#include "profile/format/folded_reader.h"
#include "tests/fuzz/fuzz.h"

static struct error *read_folded(struct input *input, struct profile *profile,
                                 const struct sample_sink *sink)
{
    return folded_read(input, profile, sink, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_and_report(read_folded, data, size);
    return 0;
}
