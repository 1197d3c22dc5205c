/* The framing of prof.data: headers, checksums, compression, and finding the next good chunk. */
#include "profile/format/reader.h"

#include "profile/format/decoder.h"

#include <zstd.h>

struct reader {
    struct input *input;
    struct decoder decoder;
    ZSTD_DCtx *decompressor;
    struct buffer raw;
    bool joined; /* another recording follows, whose chunks must not pass for this one's */
};

static void reader_deinit(struct reader *reader)
{
    decoder_deinit(&reader->decoder);
    ZSTD_freeDCtx(reader->decompressor);
    buffer_deinit(&reader->raw);
}

bool reader_recognizes(const void *start, size_t size)
{
    return size >= strlen(FILE_MAGIC) && memcmp(start, FILE_MAGIC, strlen(FILE_MAGIC)) == 0;
}

static bool is_file_header(const void *bytes)
{
    struct file_header header;
    memcpy(&header, bytes, sizeof(header));
    return reader_recognizes(&header, sizeof(header)) &&
           header.checksum == header_checksum(&header);
}

/* Whether a file starts within the next `size` bytes. */
static struct error *look_for_file(struct input *input, size_t size, bool *found)
{
    TRY(input_fill(input, size + sizeof(struct file_header)));
    for (size_t at = 0; at < size && at + sizeof(struct file_header) <= input_available(input);
         at++)
        *found |= is_file_header(input_bytes(input) + at);
    return NULL;
}

static struct error *read_file_header(struct input *input, uint32_t *version)
{
    struct file_header header;
    TRY(input_fill(input, sizeof(header)));
    if (input_available(input) < sizeof(header))
        return error_new(ERROR_BAD_DATA, "%s ends inside its header\nRecord it again.",
                         input->name);
    memcpy(&header, input_bytes(input), sizeof(header));
    input_skip(input, sizeof(header));
    if (!is_file_header(&header))
        return error_new(ERROR_BAD_DATA, "the header of %s is damaged\nCopy or record it again.",
                         input->name);
    if (header.version > FORMAT_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "%s has format version %u, and this prof reads up to version %d\n"
                         "Upgrade prof to read it.",
                         input->name, header.version, FORMAT_VERSION);
    *version = header.version;
    return NULL;
}

static bool is_sound(const struct chunk_header *header)
{
    return header->magic == CHUNK_MAGIC && header->checksum == header_checksum(header) &&
           header->raw_size <= MAX_CHUNK_SIZE && header->count <= header->raw_size &&
           header->stored_size >= least_stored_size(header->raw_size) &&
           header->stored_size <= ZSTD_COMPRESSBOUND(MAX_CHUNK_SIZE);
}

static struct error *read_payload(struct reader *reader, const struct chunk_header *header)
{
    const uint8_t *stored = input_bytes(reader->input);
    if (checksum(stored, header->stored_size) != header->payload_checksum) {
        reader->decoder.damaged = true;
        return look_for_file(reader->input, header->stored_size, &reader->joined);
    }
    uint8_t *raw = buffer_room(&reader->raw, header->raw_size);
    TRY_ALLOC(raw);
    size_t size = ZSTD_decompressDCtx(reader->decompressor, raw, header->raw_size, stored,
                                      header->stored_size);
    if (size != header->raw_size) {
        reader->decoder.damaged = true;
        return NULL;
    }
    return decoder_add(&reader->decoder, header, cursor_over(raw, size));
}

static struct error *read_chunks(struct reader *reader)
{
    struct input *input = reader->input;
    struct chunk_header header;
    while (!reader->joined) {
        TRY(input_fill(input, sizeof(header)));
        if (input_available(input) < sizeof(header))
            break;
        memcpy(&header, input_bytes(input), sizeof(header));
        if (!is_sound(&header)) {
            TRY(look_for_file(input, 1, &reader->joined));
            reader->decoder.damaged = true;
            input_skip(input, 1);
            continue;
        }
        TRY(input_fill(input, sizeof(header) + header.stored_size));
        if (input_available(input) < sizeof(header) + header.stored_size)
            break;
        input_skip(input, sizeof(header));

        TRY(read_payload(reader, &header));
        input_skip(input, header.stored_size);
    }
    reader->decoder.damaged |= reader->decoder.ended && input_available(input);
    return NULL;
}

struct error *reader_read(struct input *input, struct profile *profile,
                          const struct sample_sink *sink, struct warnings *warnings)
{
    uint32_t version;
    TRY(read_file_header(input, &version));
    CLEANUP(reader_deinit)
    struct reader reader = {
        .input = input,
        .decoder = {.profile = profile,
                    .sink = sink,
                    .name = input->name,
                    .version = version,
                    .source = NO_ID},
        .decompressor = ZSTD_createDCtx(),
    };
    TRY_ALLOC(reader.decompressor);
    TRY(read_chunks(&reader));

    const struct decoder *decoder = &reader.decoder;
    if (reader.joined)
        warn_of(warnings, WARNING_BAD_FILE,
                "%s holds several recordings end to end, and only the first was read; to merge "
                "them, name each after -i",
                input->name);
    if (decoder->source == NO_ID)
        return error_new(ERROR_BAD_DATA, "%s is %s before its first records\nRecord it again.",
                         input->name, decoder->damaged ? "damaged" : "cut");
    TRY(decoder_finish(&reader.decoder));

    if (decoder->damaged && !reader.joined)
        warn_of(warnings, WARNING_BAD_FILE,
                "%s is damaged; only the parts that pass their checks were read", input->name);
    else if (!decoder->ended && !reader.joined)
        warn_of(warnings, WARNING_BAD_FILE,
                "%s is unfinished: the recorder was killed, still runs, or could not write",
                input->name);
    return NULL;
}
