/* The items inside the chunks of one file. It maps the file's ids to those of the profile. */
#pragma once

#include "base/cursor.h"
#include "profile/format/format.h"
#include "profile/format/open_waits.h"

struct decoder {
    struct profile *profile;
    const struct sample_sink *sink;
    const char *name;        /* of the file, for messages */
    uint32_t version;        /* of the format */
    uint32_t source;         /* NO_ID until its chunk has come */
    id_vec ids[CHUNK_KINDS]; /* for the kinds that others refer to; NO_ID for a lost item */

    uint32_t same_stacks; /* so many of the first have the same ids in the profile */
    uint32_t next[CHUNK_KINDS], lost[CHUNK_KINDS]; /* items */
    uint64_t chunks, weight;

    open_waits open_waits;
    bool ended, damaged;
};

/* Adds a chunk whose checksums were right. What is wrong inside it only sets `damaged`; it is an
 * error only beyond MAX_LOST_ITEMS. */
MUST_CHECK struct error *decoder_add(struct decoder *decoder, const struct chunk_header *header,
                                     struct cursor payload);
/* Comes after the last chunk. */
MUST_CHECK struct error *decoder_finish(struct decoder *decoder);
void decoder_deinit(struct decoder *decoder);
