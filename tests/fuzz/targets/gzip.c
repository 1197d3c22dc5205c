#include "profile/format/folded_reader.h"
#include "profile/format/gzip_input.h"
#include "tests/fuzz/fuzz.h"

static struct error *read_gzip(struct input *input, struct profile *profile,
                               const struct sample_sink *sink)
{
    CLEANUP(gzip_input_deinit) struct gzip_input gzip = {0};
    TRY(gzip_input_init(&gzip, input));
    return folded_read(&gzip.unpacked, profile, sink, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_and_report(read_gzip, data, size);
    return 0;
}
