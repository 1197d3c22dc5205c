/* The items inside the chunks of one file. It maps the file's ids to those of the profile. */
#pragma once

#include "base/cursor.h"
#include "profile/format.h"
#include "profile/profile.h"

struct decoder {
    struct profile *profile;
    const struct sample_sink *sink;
    uint32_t source;         /* NO_ID until its chunk has come */
    id_vec ids[CHUNK_KINDS]; /* for the kinds that others refer to */
    uint32_t next[CHUNK_KINDS];
    uint64_t chunks;
    bool ended, damaged;
};

/* Adds a chunk whose checksums were right. What is wrong inside it only sets `damaged`. */
MUST_CHECK struct error *decoder_add(struct decoder *decoder, const struct chunk_header *header,
                                     struct cursor payload);
void decoder_deinit(struct decoder *decoder);
