/* Writing protocol buffers: fields go into a buffer, and a whole message streams out through gzip.
 */
#pragma once

#include "base/buffer.h"

#include <zlib.h>

/* Nothing is written for 0, which is the default. */
void protobuf_number(struct buffer *message, unsigned field, uint64_t value);
void protobuf_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size);
/* Moves `inner`, a message or packed varints, into a field, and leaves it empty. */
void protobuf_nest(struct buffer *message, unsigned field, struct buffer *inner);

struct protobuf_file {
    FILE *out;            /* the caller checks it for errors */
    struct buffer fields; /* of the outermost message, not yet written */
    z_stream gzip;
};

/* Deinit is safe on a zeroed file, and after init failed. */
MUST_CHECK struct error *protobuf_file_init(struct protobuf_file *file, FILE *out);
void protobuf_file_deinit(struct protobuf_file *file);
/* Writes `fields` if they have grown large. */
MUST_CHECK struct error *protobuf_file_spill(struct protobuf_file *file);
MUST_CHECK struct error *protobuf_file_finish(struct protobuf_file *file);
