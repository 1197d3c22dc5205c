/* An input that unpacks another as it is read, so that any format may come gzipped. Deflate cannot
 * pack more than about 1,000 to 1, so the work stays in proportion to the file. */
#pragma once

#include "base/file.h"

#include <zlib.h>

struct gzip_input {
    struct input unpacked; /* what a reader takes */
    struct input *packed;
    z_stream stream;
};

bool gzip_recognizes(const void *start, size_t size);

/* It must not move afterwards. Deinit is safe on a zeroed one, and after init failed. */
MUST_CHECK struct error *gzip_input_init(struct gzip_input *gzip, struct input *packed);
void gzip_input_deinit(struct gzip_input *gzip);
