#include "profile/format/gzip_input.h"

bool gzip_recognizes(const void *start, size_t size)
{
    return size >= 3 && memcmp(start, "\x1f\x8b\x08", 3) == 0;
}

static struct error *bad_gzip(const struct input *packed, const char *fault)
{
    return error_new(ERROR_BAD_DATA,
                     "%s is a gzip file that is %s\nCopy it again, or give prof what `zcat` can "
                     "save of it.",
                     packed->name, fault);
}

/* Files that were joined are read as one, as zcat reads them. */
static struct error *unpack(void *context, uint8_t *room, size_t *size)
{
    struct gzip_input *gzip = context;
    struct input *packed = gzip->packed;
    z_stream *stream = &gzip->stream;
    stream->next_out = room;
    stream->avail_out = (uInt)MIN(*size, MIB);
    while (stream->next_out == room) {
        TRY(input_fill(packed, 1));
        if (!input_available(packed) && !stream->total_in)
            break;
        stream->next_in = (Bytef *)input_bytes(packed);
        stream->avail_in = (uInt)MIN(input_available(packed), MIB);
        int status = inflate(stream, Z_NO_FLUSH);
        input_skip(packed, (size_t)(stream->next_in - input_bytes(packed)));
        if (status == Z_STREAM_END)
            status = inflateReset(stream);
        if (status == Z_MEM_ERROR)
            return error_no_memory();
        if (status != Z_OK)
            return bad_gzip(packed, status == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    *size = (size_t)(stream->next_out - room);
    return NULL;
}

struct error *gzip_input_init(struct gzip_input *gzip, struct input *packed)
{
    enum { GZIP_WRAPPER = 16 };
    *gzip = (struct gzip_input){
        .unpacked = {.fd = packed->fd, .name = packed->name, .produce = unpack, .context = gzip},
        .packed = packed};
    return inflateInit2(&gzip->stream, MAX_WBITS + GZIP_WRAPPER) == Z_OK ? NULL : error_no_memory();
}

void gzip_input_deinit(struct gzip_input *gzip)
{
    inflateEnd(&gzip->stream);
    input_deinit(&gzip->unpacked);
}
