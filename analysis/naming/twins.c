#include "analysis/naming/twins.h"

struct definition {
    uint32_t routine, function;
    struct source_position start;
};

static int compare_definitions(const void *left, const void *right)
{
    const struct definition *a = left, *b = right;
    return a->routine != b->routine ? COMPARE(a->routine, b->routine)
                                    : COMPARE(position_key(a->start), position_key(b->start));
}

bool routine_may_have_twin(const struct routine *routine)
{
    return routine->kind == FRAME_INTERPRETED ? *routine->path != '\0'
                                              : ends_with(routine->name, "{{closure}}");
}

static struct presence presence_at_start(const struct twin_search *search,
                                         const struct definition **at, const struct definition *end)
{
    struct presence sum = {0};
    for (const struct definition *first = *at; *at < end && !compare_definitions(first, *at);
         ++*at) {
        sum.runs |= search->presence[(*at)->function].runs;
        sum.samples += search->presence[(*at)->function].samples;
    }
    return sum;
}

/* Whether no run has two of the starts, or none has a certain one with one that is too heavy to be
 * missed by chance. */
static bool are_versions(const struct twin_search *search, const struct definition *first,
                         const struct definition *end)
{
    enum { HEAVY = 10, MOST_HEAVY = 64 };
    uint64_t heavy[MOST_HEAVY], seen = 0, twice = 0;
    size_t count = 0;
    for (const struct definition *at = first; at < end;) {
        const struct presence own = presence_at_start(search, &at, end);
        twice |= seen & own.runs;
        seen |= own.runs;
        if (own.samples >= HEAVY && count < MOST_HEAVY)
            heavy[count++] = own.runs;
    }
    for (const struct definition *at = first; at < end;) {
        const struct presence own = presence_at_start(search, &at, end);
        for (size_t i = 0; i < count && own.runs; i++) {
            if (!(heavy[i] & own.runs))
                return true;
        }
    }
    return !twice && (seen & (seen - 1));
}

/* Gives each start among one routine's definitions a routine of its own. */
static struct error *part_routine(const struct twin_search *search, const struct definition *first,
                                  const struct definition *end)
{
    struct routine *routine = &search->routines->at[first->routine];
    const bool has_twins = compare_definitions(first, end - 1) != 0;
    if (!first->start.line || (has_twins && search->presence && are_versions(search, first, end)))
        return NULL;
    routine->has_namesake |= has_twins;
    routine->start = first->start;
    routine->position.line = has_twins ? first->start.line : 0;
    for (const struct definition *at = first + 1; at < end; at++) {
        if (compare_definitions(at - 1, at) != 0) {
            struct routine twin = *routine;
            const bool shares_line = at->start.line == routine->start.line;
            routine->position = shares_line ? routine->start : routine->position;
            twin.start = at->start;
            twin.position = shares_line ? at->start : (struct source_position){at->start.line};
            TRY(vec_push(search->routines, twin));
            routine = vec_last(search->routines);
        }
        search->routine_of_function->at[at->function] = (uint32_t)(routine - search->routines->at);
    }
    return NULL;
}

struct error *twins_part(const struct twin_search *search)
{
    const struct profile *profile = search->profile;
    AUTO_VEC VEC(struct definition) all = {0};
    for (uint32_t id = 0; id < search->used->len; id++) {
        const uint32_t routine = search->routine_of_function->at[id];
        const struct source_position start = profile->functions.at[id].start;
        if (search->used->at[id] && routine_may_have_twin(&search->routines->at[routine]))
            TRY(vec_push(&all, (struct definition){routine, id, start}));
    }
    vec_sort(&all, compare_definitions);
    for (size_t first = 0, end = 0; first < all.len; first = end) {
        while (end < all.len && all.at[end].routine == all.at[first].routine)
            end++;
        TRY(part_routine(search, &all.at[first], &all.at[end]));
    }
    /* A closure that is not static has its file only in its lines. */
    for (size_t i = 0; all.len && i < profile->frames.len; i++) {
        const struct frame *frame = &profile->frames.at[i];
        struct routine *routine =
            &search->routines->at[search->routine_of_function->at[frame->function]];
        if (routine->start.line && !*routine->path)
            routine->path = profile_string(profile, frame->file);
    }
    return NULL;
}
