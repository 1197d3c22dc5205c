#include "report/export/protobuf.h"

#include "profile/format/protobuf_fields.h"

enum { GZIP_WINDOW = 16 + MAX_WBITS };

void protobuf_number(struct buffer *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    buffer_varint(message, field << 3 | WIRE_VARINT);
    buffer_varint(message, value);
}

void protobuf_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
    buffer_varint(message, field << 3 | WIRE_BYTES);
    buffer_varint(message, size);
    if (size)
        buffer_add(message, bytes, size);
}

void protobuf_nest(struct buffer *message, unsigned field, struct buffer *inner)
{
    protobuf_bytes(message, field, inner->at, inner->len);
    message->failed |= inner->failed;
    inner->len = 0;
}

struct error *protobuf_file_init(struct protobuf_file *file, FILE *out)
{
    *file = (struct protobuf_file){.out = out};
    int result = deflateInit2(&file->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                              MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    return result == Z_OK ? NULL : error_no_memory();
}

void protobuf_file_deinit(struct protobuf_file *file)
{
    deflateEnd(&file->gzip);
    buffer_deinit(&file->fields);
}

static struct error *compress_fields(struct protobuf_file *file, int flush)
{
    TRY(buffer_check(&file->fields));
    uint8_t packed[16 * KIB];
    file->gzip.next_in = file->fields.at;
    file->gzip.avail_in = (uInt)file->fields.len;
    do {
        file->gzip.next_out = packed;
        file->gzip.avail_out = sizeof(packed);
        deflate(&file->gzip, flush);
        fwrite(packed, 1, sizeof(packed) - file->gzip.avail_out, file->out);
    } while (!file->gzip.avail_out);
    file->fields.len = 0;
    return NULL;
}

struct error *protobuf_file_spill(struct protobuf_file *file)
{
    return file->fields.len < 64 * KIB ? NULL : compress_fields(file, Z_NO_FLUSH);
}

struct error *protobuf_file_finish(struct protobuf_file *file)
{
    return compress_fields(file, Z_FINISH);
}
