#include "symbols/pending_frames.h"

#include "symbols/demangle/demangle.h"

#include <inttypes.h>

/* A function as the pending list has it. */
struct candidate {
    const struct source_frame *frame;
    uint32_t shown, origin; /* ids in `texts`; both are 0 if no function is static */
    uint32_t function;
};

struct committer {
    struct profile *profile;
    uint32_t object;
    VEC(struct candidate) candidates;
    struct index index;
    id_vec candidate_of_frame;
    struct strings texts;
    struct buffer scratch;
    VEC(struct frame) frames;
    struct id_map string_of_pointer;
    struct {
        uint64_t start;
        uint32_t function;
    } last_nameless; /* locations come in the order of their addresses */
};

static void committer_deinit(struct committer *committer)
{
    vec_free(&committer->candidates);
    index_deinit(&committer->index);
    vec_free(&committer->candidate_of_frame);
    strings_deinit(&committer->texts);
    buffer_deinit(&committer->scratch);
    vec_free(&committer->frames);
    id_map_deinit(&committer->string_of_pointer);
}

struct error *pending_frames_add(struct pending_frames *pending, struct pending_location location,
                                 const struct source_frame *frames)
{
    for (size_t i = 0; i < location.count; i++)
        TRY(vec_push(&pending->frames, frames[i]));
    return vec_push(&pending->locations, location);
}

void pending_frames_deinit(struct pending_frames *pending)
{
    vec_free(&pending->locations);
    vec_free(&pending->frames);
}

bool location_is_nameless(const struct profile *profile, const struct location *location)
{
    if (location->naming == NAMING_NONE)
        return true;
    const struct frame *outer =
        &profile->frames.at[location->first_frame + location->frame_count - 1];
    return profile->functions.at[outer->function].flags & FUNCTION_NAMELESS;
}

static struct error *find_candidates(struct committer *committer,
                                     const struct pending_frames *pending)
{
    bool any_static = false;
    vec_for_each (frame, &pending->frames) {
        uint32_t hash = hash_pair((uintptr_t)frame->name, (uintptr_t)frame->origin), id;
        TRY(index_intern(&committer->index, &committer->candidates, hash, &id, known,
                         known->frame->name == frame->name &&
                             known->frame->origin == frame->origin &&
                             known->frame->is_static == frame->is_static &&
                             known->frame->start_line == frame->start_line,
                         (struct candidate){.frame = frame, .function = NO_ID}));
        TRY(vec_push(&committer->candidate_of_frame, id));
        any_static |= frame->is_static;
    }
    /* Reports tell functions apart by their short names, so those decide who is a namesake. */
    vec_for_each (candidate, &committer->candidates) {
        if (!any_static || !candidate->frame->name)
            continue;
        committer->scratch.len = 0;
        demangle(candidate->frame->name, NAME_SHORT, &committer->scratch);
        TRY(strings_intern(&committer->texts, buffer_text(&committer->scratch), &candidate->shown));
        TRY(strings_intern(&committer->texts, candidate->frame->origin, &candidate->origin));
    }
    return buffer_check(&committer->scratch);
}

static int compare_candidates(const void *left, const void *right, void *context)
{
    const struct candidate *all = context;
    const struct candidate *a = &all[*(const uint32_t *)left], *b = &all[*(const uint32_t *)right];
    return COMPARE(pair_key(a->shown, a->origin), pair_key(b->shown, b->origin));
}

/* What tells a function from its namesakes. The file's base name is preferred, since that is the
 * same wherever the program was built. */
static const char *file_of(const struct committer *committer, const struct candidate *candidate,
                           const uint32_t *namesakes, size_t count)
{
    const char *origin = strings_get(&committer->texts, candidate->origin);
    bool any_static = false, many_origins = false, base_is_shared = false;
    for (size_t i = 0; i < count; i++) {
        const struct candidate *other = &committer->candidates.at[namesakes[i]];
        any_static |= other->frame->is_static;
        if (other->origin == candidate->origin ||
            (i && other->origin == committer->candidates.at[namesakes[i - 1]].origin))
            continue;
        many_origins = true;
        base_is_shared |= strcmp(base_name(strings_get(&committer->texts, other->origin)),
                                 base_name(origin)) == 0;
    }
    if (!candidate->frame->is_static && !(any_static && many_origins))
        return NULL;
    if (!*origin)
        return many_origins ? "extern" : NULL;
    return base_is_shared ? origin : base_name(origin);
}

static struct error *add_function(struct committer *committer, const char *name, const char *file,
                                  uint32_t flags, uint32_t *id)
{
    struct function function = {.object = committer->object, .flags = flags};
    TRY(profile_intern(committer->profile, name, &function.name));
    TRY(profile_intern(committer->profile, file, &function.file));
    return profile_add_function(committer->profile, &function, id);
}

static struct error *add_functions(struct committer *committer)
{
    struct candidate *all = committer->candidates.at;
    AUTO_VEC id_vec order = {0};
    for (uint32_t id = 0; id < committer->candidates.len; id++) {
        if (all[id].frame->name)
            TRY(vec_push(&order, id));
    }
    vec_sort_with(&order, compare_candidates, all);
    const char *file = NULL;
    for (size_t i = 0, first = 0, end = 0; i < order.len; i++) {
        struct candidate *candidate = &all[order.at[i]];
        if (i == end) {
            first = i;
            while (end < order.len && all[order.at[end]].shown == candidate->shown)
                end++;
        }
        const struct candidate *before = i > first ? &all[order.at[i - 1]] : NULL;
        if (!before || before->origin != candidate->origin ||
            before->frame->is_static != candidate->frame->is_static)
            file = file_of(committer, candidate, order.at + first, end - first);
        TRY(add_function(committer, candidate->frame->name, file, 0, &candidate->function));
        if (candidate->frame->start_line)
            committer->profile->functions.at[candidate->function].start.line =
                candidate->frame->start_line;
    }
    return NULL;
}

static struct error *add_nameless(struct committer *committer, uint64_t start, uint32_t *id)
{
    const char *object = profile_object_name(committer->profile, committer->object);
    bool bracketed = object[0] == '[' && ends_with(object, "]");
    enum object_kind kind = committer->profile->objects.at[committer->object].kind;
    /* Nothing tells where a function of generated code starts. */
    if (bracketed && (kind == OBJECT_ANONYMOUS || (kind == OBJECT_UNKNOWN && !start)))
        return add_function(committer, object, NULL, FUNCTION_NAMELESS, id);
    committer->scratch.len = 0;
    buffer_printf(&committer->scratch, "[%.*s+0x%" PRIx64 "]", (int)strlen(object) - 2 * bracketed,
                  object + bracketed, start);
    TRY(add_function(committer, buffer_text(&committer->scratch), NULL, FUNCTION_NAMELESS, id));
    return buffer_check(&committer->scratch);
}

static struct error *find_nameless(struct committer *committer, uint64_t start, uint32_t *id)
{
    if (committer->last_nameless.function == NO_ID || committer->last_nameless.start != start)
        TRY(add_nameless(committer, start, &committer->last_nameless.function));
    committer->last_nameless.start = start;
    *id = committer->last_nameless.function;
    return NULL;
}

static struct error *add_path(struct committer *committer, const char *path, uint32_t *id)
{
    *id = id_map_get(&committer->string_of_pointer, (uintptr_t)path);
    if (*id != NO_ID)
        return NULL;
    TRY(profile_intern(committer->profile, path, id));
    return id_map_put(&committer->string_of_pointer, (uintptr_t)path, *id);
}

static struct error *commit_location(struct committer *committer,
                                     const struct pending_frames *pending,
                                     const struct pending_location *waiting, size_t first)
{
    const struct location *location = &committer->profile->locations.at[waiting->id];
    bool has_name = pending->frames.at[first + waiting->count - 1].name;
    bool is_better = location_is_nameless(committer->profile, location)
                         ? has_name || waiting->naming > location->naming
                         : has_name && waiting->naming > location->naming;
    if (!is_better)
        return NULL;
    committer->frames.len = 0;
    TRY(vec_reserve(&committer->frames, waiting->count));
    for (size_t i = first; i < first + waiting->count; i++) {
        struct frame frame = {
            .function = committer->candidates.at[committer->candidate_of_frame.at[i]].function,
            .line = pending->frames.at[i].line,
        };
        TRY(add_path(committer, pending->frames.at[i].file, &frame.file));
        if (frame.function == NO_ID)
            TRY(find_nameless(committer, waiting->start, &frame.function));
        TRY(vec_push(&committer->frames, frame));
    }
    return profile_name_location(committer->profile, waiting->id, waiting->naming,
                                 committer->frames.at, committer->frames.len);
}

struct error *pending_frames_commit(const struct pending_frames *pending, struct profile *profile,
                                    uint32_t object)
{
    CLEANUP(committer_deinit)
    struct committer committer = {
        .profile = profile, .object = object, .last_nameless.function = NO_ID};
    TRY(find_candidates(&committer, pending));
    TRY(add_functions(&committer));
    size_t first = 0;
    vec_for_each (waiting, &pending->locations) {
        TRY(commit_location(&committer, pending, waiting, first));
        first += waiting->count;
    }
    return NULL;
}
