/* prof.data, past its checksums and compression. The input is a byte for the version, then a run of
 * chunks, each a kind, first item, count and size as varints, and then its payload. */
#include "profile/format/decoder.h"
#include "tests/fuzz/fuzz.h"

static struct error *read_bare_chunks(struct input *input, struct profile *profile,
                                      const struct sample_sink *sink)
{
    TRY(input_fill(input, SIZE_MAX));
    struct cursor in = cursor_over(input_bytes(input), input_available(input));
    CLEANUP(decoder_deinit)
    struct decoder decoder = {.profile = profile,
                              .sink = sink,
                              .name = input->name,
                              .version = 1 + cursor_u8(&in) % FORMAT_VERSION,
                              .source = NO_ID};
    while (cursor_left(&in)) {
        struct chunk_header header = {0};
        header.kind = (uint32_t)cursor_varint(&in);
        header.first = (uint32_t)cursor_varint(&in);
        header.count = (uint32_t)cursor_varint(&in);
        uint64_t size = cursor_varint(&in);
        size = MIN(size, cursor_left(&in));
        TRY(decoder_add(&decoder, &header, cursor_over(cursor_bytes(&in, size), size)));
    }
    return decoder.source == NO_ID ? error_new(ERROR_BAD_DATA, "no source") : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_and_report(read_bare_chunks, data, size);
    return 0;
}
