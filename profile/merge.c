#include "profile/merge.h"

#include "profile/wait_parts.h"

/* What the files so far have said of one event. */
struct usage {
    uint32_t flags;
    const char *sampled_in, *counted_in; /* the first such file */
    size_t counting_files;
};

struct merge {
    struct profile *profile;
    const char *wanted;
    VEC(struct usage) usages;
    uint32_t shown;      /* the event, or NO_ID */
    const char *lacking; /* a file that sampled only others */
    uint32_t instead;    /* the first of those */
};

static void merge_deinit(struct merge *merge)
{
    vec_free(&merge->usages);
}

static const char *event_name(const struct merge *merge, size_t event)
{
    return profile_string(merge->profile, merge->profile->events.at[event].name);
}

static struct error *check_scope(const struct merge *merge, size_t event, uint32_t user_only,
                                 const char *earlier, const char *path)
{
    uint32_t flags = merge->profile->events.at[event].flags;
    uint32_t differing = flags ^ merge->usages.at[event].flags;
    const char *name = event_name(merge, event);

    if (earlier && (differing & user_only))
        return error_new(ERROR_FAILED,
                         "%s includes the kernel in %s but not in %s, so they cannot be added\n"
                         "Record both with the same privilege, or with --all-user.",
                         name, flags & user_only ? earlier : path,
                         flags & user_only ? path : earlier);
    return NULL;
}

/* The profile's event flags are those of this file alone. */
static struct error *check_file(struct merge *merge, const char *path)
{
    const struct profile *profile = merge->profile;
    TRY(vec_extend(&merge->usages, profile->events.len, 0));
    for (size_t id = 0; id < profile->events.len; id++) {
        struct usage *usage = &merge->usages.at[id];
        uint32_t flags = profile->events.at[id].flags;
        if (flags & EVENT_SAMPLED)
            TRY(check_scope(merge, id, EVENT_USER_SAMPLES, usage->sampled_in, path));
        if (flags & EVENT_COUNTED)
            TRY(check_scope(merge, id, EVENT_USER_COUNTS, usage->counted_in, path));
        if (!usage->sampled_in && (flags & EVENT_SAMPLED))
            usage->sampled_in = path;
        if ((flags & EVENT_COUNTED) && !(flags & EVENT_SAMPLED))
            usage->flags |= EVENT_PARTLY_SAMPLED;
        if ((flags & EVENT_COUNTED) && !usage->counting_files++)
            usage->counted_in = path;
        usage->flags |= flags & (flags & EVENT_SAMPLED ? ~0U : ~(uint32_t)EVENT_USER_SAMPLES) &
                        (flags & EVENT_COUNTED ? ~0U : ~(uint32_t)EVENT_USER_COUNTS);
    }
    uint32_t first = profile_choose_event(profile, NULL, EVENT_SAMPLED);
    if (merge->shown == NO_ID)
        merge->shown = profile_choose_event(profile, merge->wanted, EVENT_SAMPLED);
    bool has_it = merge->shown != NO_ID && (profile->events.at[merge->shown].flags & EVENT_SAMPLED);
    if (first != NO_ID && !has_it && !merge->lacking) {
        merge->lacking = path;
        merge->instead = first;
    }
    if (!merge->lacking || merge->shown == NO_ID)
        return NULL;
    return error_new(ERROR_FAILED,
                     "%s sampled %s and %s sampled %s, so they cannot be added\nRecord both with "
                     "the same -e, or report on each by itself.",
                     merge->usages.at[merge->shown].sampled_in, event_name(merge, merge->shown),
                     merge->lacking, event_name(merge, merge->instead));
}

struct error *merge_files(struct profile *profile, const char *const *paths, size_t count,
                          const char *event, merge_reader *read, void *context)
{
    CLEANUP(merge_deinit)
    struct merge merge = {.profile = profile, .wanted = event, .shown = NO_ID};
    if (count == 1)
        return read(context, paths[0]);
    for (size_t i = 0; i < count; i++) {
        vec_for_each (known, &profile->events)
            known->flags = 0;
        TRY(read(context, paths[i]));
        TRY(check_file(&merge, paths[i]));
    }
    for (uint32_t id = 0; id < merge.usages.len; id++) {
        const struct usage *usage = &merge.usages.at[id];
        profile->events.at[id].flags = usage->flags;
        if (!usage->counting_files || usage->counting_files == count)
            continue;
        TRY(vec_push(
            &profile->counts,
            (struct count){.owner = COUNT_OF_TOTAL, .event = id, .status = COUNT_INCOMPLETE}));
        TRY(warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                         "only %zu of the %zu recordings counted %s", usage->counting_files, count,
                         event_name(&merge, id)));
    }
    return wait_parts_join(profile);
}
