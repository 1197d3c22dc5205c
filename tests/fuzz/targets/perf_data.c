/* perf.data in either form. No path that it names is opened. */
#include "ingest/perf_data/perf_data.h"
#include "tests/fuzz/fuzz.h"

static struct error *read_perf_data(struct input *input, struct profile *profile,
                                    const struct sample_sink *sink)
{
    return perf_data_read(input, "/nonexistent", profile, sink, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_and_report(read_perf_data, data, size);
    return 0;
}
