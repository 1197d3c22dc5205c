/* The framing of perf.data: its header and sections, the run of records, and compression. */
#include "ingest/perf_data/perf_data.h"

#include "base/text.h"
#include "ingest/perf_data/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define FIRST_MAGIC "PERFFILE"

enum { MAGIC_SIZE = 8, PIPE_HEADER_SIZE = 16, RECORD_HEADER_SIZE = 8, LARGEST_SECTION = 64 << 20 };

struct section {
    uint64_t offset, size;
};

struct perf_header {
    uint64_t magic, size, attr_size;
    struct section attrs, data, event_types;
    uint64_t features[4];
};

struct perf_reader {
    struct description description;
    struct replay replay;
    const char *name;

    /* The file form, which needs seeking. */
    int fd, spool;
    uint64_t base, size; /* where it starts in `fd`, and its length from there */
    struct input data;

    ZSTD_DCtx *decompressor;
    struct buffer inflated;
    uint64_t packed_size, inflated_size, inflated_records; /* so far */
    bool cut, damaged;
};

static void perf_reader_deinit(struct perf_reader *reader)
{
    replay_deinit(&reader->replay);
    description_deinit(&reader->description);
    close_fd(&reader->spool);
    input_deinit(&reader->data);
    ZSTD_freeDCtx(reader->decompressor);
    buffer_deinit(&reader->inflated);
}

bool perf_data_recognizes(const void *start, size_t size)
{
    return size >= MAGIC_SIZE && (memcmp(start, MAGIC, MAGIC_SIZE) == 0 ||
                                  memcmp(start, SWAPPED_MAGIC, MAGIC_SIZE) == 0 ||
                                  memcmp(start, FIRST_MAGIC, MAGIC_SIZE) == 0);
}

static struct perf_event_header header_at(const uint8_t *bytes)
{
    struct perf_event_header header;
    memcpy(&header, bytes, sizeof(header));
    return header;
}

static struct error *add_inflated(struct perf_reader *reader)
{
    struct buffer *inflated = &reader->inflated;
    struct cursor in = cursor_over(inflated->at, inflated->len);
    while (cursor_left(&in) >= RECORD_HEADER_SIZE) {
        size_t size = header_at(in.at).size;
        reader->damaged = size < RECORD_HEADER_SIZE;
        if (reader->damaged || size > cursor_left(&in))
            break;
        reader->inflated_records++;
        TRY(replay_add(&reader->replay, cursor_over(cursor_bytes(&in, size), size)));
    }
    inflated->len = cursor_left(&in);
    memmove(inflated->at, in.at, inflated->len);
    return NULL;
}

/* Every real record has a time of its own, which takes a few bytes however well the rest packs. */
static struct error *check_expansion(struct perf_reader *reader)
{
    enum { FREE_RECORDS = 1 << 16, RECORDS_PER_BYTE = 2, MOST_TIMES = 8192, HELD_TIMES = 256 };
    uint64_t packed = reader->packed_size;
    reader->replay.queue.limit = MIN(32 * MIB + packed * HELD_TIMES, 256 * MIB);
    if (reader->inflated_records <= FREE_RECORDS + packed * RECORDS_PER_BYTE &&
        reader->inflated_size <= 16 * MIB + packed * MOST_TIMES)
        return NULL;
    return error_new(ERROR_BAD_DATA,
                     "it unpacks to far more than a recording of its size can hold\n"
                     "Record it again, without -z.");
}

/* All compressed records are pieces of one zstd stream, and a record can span two of them. */
static struct error *inflate_piece(struct perf_reader *reader, const void *bytes, size_t size)
{
    enum { STEP = 128 << 10 };
    if (!reader->decompressor)
        TRY_ALLOC(reader->decompressor = ZSTD_createDCtx());
    ZSTD_inBuffer in = {bytes, size, 0};
    reader->packed_size += size;
    for (bool more = true; more && !reader->damaged;) {
        ZSTD_outBuffer out = {buffer_room(&reader->inflated, STEP), STEP, 0};
        TRY_ALLOC(out.dst);
        reader->damaged = ZSTD_isError(ZSTD_decompressStream(reader->decompressor, &out, &in));
        if (reader->damaged)
            break;
        reader->inflated.len += out.pos;
        reader->inflated_size += out.pos;
        TRY(check_expansion(reader));
        TRY(add_inflated(reader));
        more = in.pos < in.size || out.pos == out.size;
    }
    return NULL;
}

/* Stores the size of what follows the record without being counted in its header. */
static struct error *add_record(struct perf_reader *reader, struct cursor record, uint64_t *payload)
{
    struct cursor in = record;
    uint32_t type = cursor_u32(&in);
    cursor_u32(&in);
    *payload = type == TOOL_AUXTRACE       ? cursor_u64(&in)
               : type == TOOL_TRACING_DATA ? cursor_u32(&in)
                                           : 0;
    if (type != TOOL_COMPRESSED && type != TOOL_COMPRESSED2)
        return replay_add(&reader->replay, record);
    uint64_t size = type == TOOL_COMPRESSED2 ? cursor_u64(&in) : cursor_left(&in);
    const void *bytes = cursor_bytes(&in, size);
    reader->damaged = in.failed;
    return inflate_piece(reader, bytes, size);
}

static struct error *skip_payload(struct perf_reader *reader, struct input *input, uint64_t size)
{
    while (size && !reader->cut) {
        TRY(input_fill(input, 1));
        size_t step = MIN(size, input_available(input));
        input_skip(input, step);
        size -= step;
        reader->cut = !step;
    }
    return NULL;
}

/* Reads `left` bytes of records, or with UINT64_MAX, up to the end of the input. Records have no
 * marker to find again, so it stops at the first whose size cannot be right. */
static struct error *read_records(struct perf_reader *reader, struct input *input, uint64_t left)
{
    bool open_ended = left == UINT64_MAX;
    while (left && !reader->damaged) {
        TRY(input_fill(input, RECORD_HEADER_SIZE));
        if (open_ended && !input_available(input))
            break;
        size_t size = input_available(input) < RECORD_HEADER_SIZE
                          ? RECORD_HEADER_SIZE
                          : header_at(input_bytes(input)).size;
        reader->damaged = size < RECORD_HEADER_SIZE || size > left;
        TRY(input_fill(input, size));
        reader->cut |= input_available(input) < size;
        if (reader->damaged || input_available(input) < size)
            return NULL;
        uint64_t payload;
        TRY(add_record(reader, cursor_over(input_bytes(input), size), &payload));
        input_skip(input, size);
        left -= size;
        reader->damaged |= payload > left;
        if (!reader->damaged)
            TRY(skip_payload(reader, input, payload));
        left -= payload;
    }
    reader->cut |= reader->inflated.len > 0;
    return NULL;
}

/* The file form has its description at the end, so a copy is needed if it comes through a pipe. */
static struct error *spool_input(struct perf_reader *reader, struct input *input)
{
    const char *folder = secure_getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    AUTO_FREE char *path = text_format("%s/prof-XXXXXX", folder);
    TRY_ALLOC(path);
    reader->fd = reader->spool = mkostemp(path, O_CLOEXEC);
    int errnum = reader->fd < 0 || unlink(path) != 0 ? errno : 0;
    while (!errnum && input_available(input)) {
        errnum = file_write_all(reader->fd, input_bytes(input), input_available(input));
        reader->size += input_available(input);
        input_skip(input, input_available(input));
        TRY(input_fill(input, 1));
    }
    if (!errnum)
        return NULL;
    return error_advise(error_errno(errnum, "cannot keep a copy in %s", folder),
                        "Name the file itself with -i, or set TMPDIR.");
}

static struct error *make_seekable(struct perf_reader *reader, struct input *input)
{
    struct stat status;
    off_t at = lseek(input->fd, 0, SEEK_CUR);
    if (input->produce || fstat(input->fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        at > status.st_size || at < (off_t)input_available(input))
        return spool_input(reader, input);
    reader->fd = input->fd;
    reader->base = (uint64_t)at - input_available(input);
    reader->size = (uint64_t)status.st_size - reader->base;
    return NULL;
}

/* The cursor has failed if the section is not all in the file. */
static struct error *read_section(struct perf_reader *reader, struct section section,
                                  struct buffer *room, struct cursor *contents)
{
    *contents = cursor_over(NULL, 0);
    cursor_fail(contents);
    if (section.offset > reader->size || section.size > reader->size - section.offset ||
        section.size > LARGEST_SECTION)
        return NULL;
    uint8_t *bytes = buffer_room(room, section.size + 1);
    TRY_ALLOC(bytes);
    ssize_t got = pread(reader->fd, bytes, section.size, (off_t)(reader->base + section.offset));
    if (got < 0)
        return error_errno(errno, "reading failed");
    if ((uint64_t)got == section.size)
        *contents = cursor_over(bytes, section.size);
    return NULL;
}

static struct section next_section(struct cursor *in)
{
    uint64_t offset = cursor_u64(in);
    return (struct section){offset, cursor_u64(in)};
}

static struct error *read_events(struct perf_reader *reader, const struct perf_header *header)
{
    AUTO_BUFFER struct buffer table_room = {0}, ids_room = {0};
    struct cursor table, ids;
    if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section))
        return NULL;
    size_t attr_size = header->attr_size - sizeof(struct section);
    TRY(read_section(reader, header->attrs, &table_room, &table));
    /* Sections that overlap must not multiply the work. */
    for (uint64_t budget = reader->size; cursor_left(&table) >= header->attr_size;) {
        struct cursor attr = cursor_over(cursor_bytes(&table, attr_size), attr_size);
        struct section section = next_section(&table);
        if (__builtin_sub_overflow(budget, section.size, &budget))
            break;
        TRY(read_section(reader, section, &ids_room, &ids));
        reader->description.damaged |= ids.failed;
        TRY(description_add_event(&reader->description, attr, ids));
    }
    return NULL;
}

/* A table after the records has a section for each bit that is set. */
static struct error *read_features(struct perf_reader *reader, const struct perf_header *header)
{
    AUTO_BUFFER struct buffer table_room = {0}, room = {0};
    uint64_t bits = header->features[0];
    struct section section = {header->data.offset + header->data.size,
                              (uint64_t)__builtin_popcountll(bits) * sizeof(section)};
    struct cursor table, contents;
    TRY(read_section(reader, section, &table_room, &table));
    reader->cut |= table.failed;
    for (; bits && !table.failed; bits &= bits - 1) {
        section = next_section(&table);
        TRY(read_section(reader, section, &room, &contents));
        reader->cut |= contents.failed && section.size <= LARGEST_SECTION;
        if (!contents.failed)
            TRY(description_add_feature(&reader->description, (uint64_t)__builtin_ctzll(bits),
                                        contents));
    }
    return NULL;
}

static struct error *bad_header(const char *fault)
{
    return error_new(ERROR_BAD_DATA, "its header is %s\nCopy or record it again.", fault);
}

static struct error *read_file_form(struct perf_reader *reader, struct input *input)
{
    struct perf_header header;
    TRY(input_fill(input, sizeof(header)));
    if (input_available(input) < sizeof(header))
        return bad_header("cut");
    memcpy(&header, input_bytes(input), sizeof(header));
    if (header.size < sizeof(header))
        return bad_header("damaged");
    TRY(make_seekable(reader, input));
    TRY(read_events(reader, &header));
    if (!reader->description.events.len || header.data.offset > reader->size)
        return bad_header("cut or damaged");
    /* perf fills in the size last. */
    reader->cut = !header.data.size;
    if (header.data.size)
        TRY(read_features(reader, &header));

    if (lseek(reader->fd, (off_t)(reader->base + header.data.offset), SEEK_SET) < 0)
        return error_errno(errno, "seeking failed");
    reader->data = (struct input){.fd = reader->fd, .name = reader->name};
    TRY(read_records(reader, &reader->data, header.data.size ? header.data.size : UINT64_MAX));
    if (header.features[0] >> FEATURE_DIRECTORY & 1 && !reader->replay.sample_records)
        return error_new(ERROR_UNSUPPORTED,
                         "`perf record --threads` has put its samples in the files beside it\n"
                         "Join them with `perf inject -i FOLDER -o FILE`.");
    return NULL;
}

static struct error *read_any_form(struct perf_reader *reader, struct input *input)
{
    TRY(input_fill(input, PIPE_HEADER_SIZE));
    if (input_available(input) < PIPE_HEADER_SIZE)
        return bad_header("cut");
    if (memcmp(input_bytes(input), MAGIC, MAGIC_SIZE) != 0)
        return error_new(ERROR_UNSUPPORTED,
                         "it comes from a big-endian machine, or from a perf older than Linux 3.4\n"
                         "Give prof its folded stacks: `perf script report stackcollapse`.");
    if (word_at(input_bytes(input), 1) != PIPE_HEADER_SIZE)
        return read_file_form(reader, input);
    input_skip(input, PIPE_HEADER_SIZE);
    TRY(read_records(reader, input, UINT64_MAX));
    return reader->description.events.len ? NULL : bad_header("cut or damaged");
}

struct error *perf_data_read(struct input *input, const char *symfs, struct profile *profile,
                             const struct sample_sink *sink, struct warnings *warnings)
{
    CLEANUP(perf_reader_deinit)
    struct perf_reader reader = {.description.profile = profile, .name = input->name, .spool = -1};
    replay_init(&reader.replay, &reader.description, symfs, sink, warnings);
    struct stat status = {0};
    if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode))
        reader.replay.files.written = timespec_ns(status.st_mtim);
    struct error *error = read_any_form(&reader, input);
    if (!error)
        error = replay_finish(&reader.replay);
    if (error)
        return error_wrap(error, "cannot read %s", input->name);

    bool damaged = reader.damaged || reader.description.damaged || reader.replay.malformed;
    profile->sources.at[reader.replay.source].finished = !damaged && !reader.cut;
    profile->sources.at[reader.replay.source].damaged = damaged;
    if (damaged)
        warn_of(warnings, WARNING_BAD_FILE,
                "%s is damaged; only the records that make sense were read", input->name);
    else if (reader.cut)
        warn_of(warnings, WARNING_BAD_FILE,
                "%s is unfinished: it was cut, or perf was killed or still runs; its whole "
                "records were read",
                input->name);
    return NULL;
}
