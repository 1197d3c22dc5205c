/* What a perf.data file says about itself: its events, its machine and its build ids. A file has
 * these in sections around the records; a pipe has them as records ahead of the rest. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "ingest/record.h"
#include "profile/profile.h"

/* The records that perf itself adds to the kernel's. */
enum tool_record {
    TOOL_ATTR = 64,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID = 67,
    TOOL_FINISHED_ROUND = 68,
    TOOL_AUXTRACE = 71,
    TOOL_EVENT_UPDATE = 78,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED = 81,
    TOOL_COMPRESSED2 = 83,
};

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_STAT = 19,
    FEATURE_DIRECTORY = 24,
    FEATURE_CLOCK = 29,
};

enum { MAX_FILE_EVENTS = 4096 };

struct file_event {
    struct perf_event_attr attr;
    uint32_t name; /* 0 if the file gives none */
    uint32_t id;   /* in the profile; NO_ID until the replay needs it */
    uint64_t samples;
    bool off_cpu;
};

/* Zeroed but for `profile`, which holds its strings, it is empty. */
struct description {
    struct profile *profile;
    VEC(struct file_event) events;
    struct id_map event_of_id;
    struct source source;
    uint64_t time_offset;         /* from the records' clock to the epoch; 0 if unknown */
    VEC(struct object) build_ids; /* of each, only the path and the build id */
    bool damaged;
};

void description_deinit(struct description *description);

/* Each of these only sets `damaged` if the bytes are malformed. */
MUST_CHECK struct error *description_add_event(struct description *description, struct cursor attr,
                                               struct cursor ids);
MUST_CHECK struct error *description_add_feature(struct description *description, uint64_t feature,
                                                 struct cursor in);
/* A whole record of perf's own. One that describes nothing is ignored. */
MUST_CHECK struct error *description_add_record(struct description *description,
                                                struct cursor record);

/* The place in `events` of the one that wrote a kernel record, or NO_ID. */
uint32_t description_event_of(const struct description *description, struct cursor record);
/* Appends the name that the file gives the event, or else one made from its attributes. */
void description_event_name(const struct description *description, const struct file_event *event,
                            struct buffer *out);
