/* A program may copy its text to huge pages at the same address, as `node --use-largepages=on` and
 * libhugetlbfs do. The kernel then tells of anonymous code where the file was. So it does when code
 * is generated where a library has been unloaded, since it never tells of an unmapping. Only the
 * bytes tell the two apart: where they are the file's, the mapping stays the file's. */
#pragma once

#include "ingest/host.h"

/* A file's mapping that something else has replaced. The copy may be yet to be made. */
struct suspect {
    uint32_t pid, looks;
    struct mapping mapping;
};

/* Zeroed, it is empty. */
struct moved_text {
    VEC(struct suspect) suspects;
};

/* Comes before the new mapping enters `space`. */
MUST_CHECK struct error *moved_text_see_mapping(struct moved_text *moved,
                                                const address_space *space, uint32_t pid,
                                                const struct mapping_record *mapped);
/* Comes before each sample is unwound, and gives back to their files what has proved theirs. */
MUST_CHECK struct error *moved_text_settle(struct moved_text *moved, const struct host *host,
                                           address_space *space, uint32_t pid);
/* At exit and at exec. */
void moved_text_forget(struct moved_text *moved, uint32_t pid);
/* See modules_mark_used(). */
void moved_text_mark_used(const struct moved_text *moved);
