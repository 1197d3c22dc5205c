#include "profile/format/script_reader.h"
#include "tests/fuzz/fuzz.h"

static struct error *read_script(struct input *input, struct profile *profile,
                                 const struct sample_sink *sink)
{
    TRY(input_fill(input, SIZE_MAX));
    script_recognizes(input);
    return script_read(input, profile, sink, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_and_report(read_script, data, size);
    return 0;
}
