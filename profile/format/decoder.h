/* The items inside the chunks of one file. It maps the file's ids to those of the profile. */
#pragma once

#include "base/cursor.h"
#include "profile/format/format.h"
#include "profile/profile.h"

struct decoder {
    struct profile *profile;
    const struct sample_sink *sink;
    const char *name;        /* of the file, for messages */
    uint32_t source;         /* NO_ID until its chunk has come */
    id_vec ids[CHUNK_KINDS]; /* for the kinds that others refer to; NO_ID for a lost item */
    id_vec uses_of_location; /* in stacks */
    uint32_t same_stacks;    /* so many of the first have the same ids in the profile */
    uint32_t next[CHUNK_KINDS];
    uint64_t chunks, weight;
    uint64_t bytes,
        work; /* read so far; and what the items will cost a report, which bytes pay for */
    bool ended, damaged, dropped_inlines;
};

/* Adds a chunk whose checksums were right. What is wrong inside it only sets `damaged`; it
 * is an error if the file asks for far more work than its size can honestly hold. */
MUST_CHECK struct error *decoder_add(struct decoder *decoder, const struct chunk_header *header,
                                     struct cursor payload);
void decoder_deinit(struct decoder *decoder);
