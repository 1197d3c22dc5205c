#include "analysis/diff/moved_lines.h"

enum {
    MOST_SHIFTS = 32,   /* that are tried: from the heaviest old function to each heavy new one */
    FEWEST_SAMPLES = 10 /* of a function that the other side cannot have missed by chance */
};

struct numbered {
    struct item *item;
    uint32_t stem; /* its name without lines */
    uint32_t file; /* its base name */
    int64_t line;
    bool is_paired;
};

/* Those of one stem and file: each side's, heaviest first. */
struct group {
    struct numbered *first, *fresh, *end;
    struct id_map fresh_at; /* by line */
};

/* Returns the last line, or 0 if the name has none. */
static int64_t remove_lines(const char *name, struct buffer *stem)
{
    int64_t line = 0;
    stem->len = 0;
    for (const char *at = name; *at; at++) {
        size_t digits = *at == ':' ? strspn(at + 1, "0123456789") : 0;
        if (digits && digits < 10 && at[digits + 1] && strchr("}>)", at[digits + 1])) {
            line = strtol(at + 1, NULL, 10);
            at += digits;
        } else {
            buffer_add(stem, at, 1);
        }
    }
    return line;
}

static int compare_numbered(const void *left, const void *right)
{
    const struct numbered *a = left, *b = right;
    if (a->stem != b->stem || a->file != b->file)
        return COMPARE(pair_key(a->stem, a->file), pair_key(b->stem, b->file));
    return a->item->side != b->item->side ? COMPARE(a->item->side, b->item->side)
                                          : COMPARE(b->item->cost.weight, a->item->cost.weight);
}

static struct numbered *partner_of(const struct group *group, const struct numbered *old,
                                   int64_t shift)
{
    uint32_t at = id_map_get(&group->fresh_at, (uint64_t)(old->line + shift));
    return at == NO_ID ? NULL : &group->fresh[at];
}

static size_t pairs_at(const struct group *group, int64_t shift)
{
    size_t pairs = 0;
    for (const struct numbered *old = group->first; old < group->fresh; old++)
        pairs += partner_of(group, old, shift) != NULL;
    return pairs;
}

/* Any one function meets any other at some shift, so it takes two. */
static int64_t best_shift(const struct group *group)
{
    int64_t best = 0;
    size_t most = MAX(pairs_at(group, 0), 1);
    for (const struct numbered *fresh = group->fresh;
         fresh < MIN(group->end, group->fresh + MOST_SHIFTS); fresh++) {
        size_t pairs = pairs_at(group, fresh->line - group->first->line);
        best = pairs > most ? fresh->line - group->first->line : best;
        most = MAX(most, pairs);
    }
    return best;
}

static bool is_left_over(const struct numbered *numbered)
{
    return !numbered->is_paired && numbered->item->cost.samples >= FEWEST_SAMPLES;
}

/* A single pair below one that is left over may have met by chance. */
static void join_the_rest(const struct group *group)
{
    size_t counts[SIDES] = {0}, pairs = 0;
    int64_t first_line = INT64_MAX;
    const struct numbered *last = NULL;
    for (const struct numbered *at = group->first; at < group->end; at++) {
        pairs += at->is_paired && at < group->fresh;
        if (!is_left_over(at))
            continue;
        counts[at->item->side]++;
        first_line = MIN(first_line, at->line);
        last = at;
    }
    if (!last || !counts[SIDE_OLD] || !counts[SIDE_NEW])
        return;
    size_t joined = counts[SIDE_OLD] + counts[SIDE_NEW];
    for (struct numbered *at = group->first; at < group->end && pairs == 1; at++) {
        joined += at->is_paired && at->line > first_line;
        if (at->is_paired && at->line > first_line)
            at->item->name = at->stem;
    }
    const uint32_t name = joined == 2 ? last->item->name : last->stem;
    for (struct numbered *at = group->first; at < group->end; at++) {
        if (is_left_over(at))
            at->item->name = name;
    }
}

static void group_deinit(struct group *group)
{
    id_map_deinit(&group->fresh_at);
}

static struct error *follow_group(struct numbered *first, struct numbered *end)
{
    CLEANUP(group_deinit) struct group group = {.first = first, .fresh = first, .end = end};
    while (group.fresh < end && group.fresh->item->side == SIDE_OLD)
        group.fresh++;
    if (group.fresh == first || group.fresh == end)
        return NULL;
    for (struct numbered *fresh = end; fresh-- > group.fresh;)
        TRY(id_map_put(&group.fresh_at, (uint64_t)fresh->line, (uint32_t)(fresh - group.fresh)));
    const int64_t shift = best_shift(&group);
    for (struct numbered *old = first; old < group.fresh; old++) {
        struct numbered *partner = partner_of(&group, old, shift);
        if (partner) {
            old->is_paired = partner->is_paired = true;
            old->item->name = partner->item->name;
        }
    }
    /* Those above the edit stay where they were, unless another has moved there. */
    for (struct numbered *old = first; old < group.fresh; old++) {
        struct numbered *partner = old->is_paired ? NULL : partner_of(&group, old, 0);
        if (partner && partner->is_paired)
            old->item->name = old->stem;
        else if (partner)
            old->is_paired = partner->is_paired = true;
    }
    join_the_rest(&group);
    return NULL;
}

struct error *moved_lines_follow(item_vec *items, struct strings *names)
{
    AUTO_VEC VEC(struct numbered) all = {0};
    AUTO_BUFFER struct buffer stem = {0};
    CLEANUP(id_map_deinit) struct id_map files = {0}; /* by name and side */
    vec_for_each (item, items) {
        struct numbered numbered = {.item = item};
        numbered.line = remove_lines(strings_get(names, item->name), &stem);
        TRY(strings_intern(names, base_name(item->path), &numbered.file));
        TRY(id_map_put(&files, pair_key(numbered.file, item->side), 0));
        if (!numbered.line || item->same_build)
            continue;
        TRY(strings_intern(names, buffer_text(&stem), &numbered.stem));
        TRY(vec_push(&all, numbered));
    }
    vec_for_each (numbered, &all) { /* a file that the other side lacks may have been renamed */
        if (id_map_get(&files, pair_key(numbered->file, !numbered->item->side)) == NO_ID)
            numbered->file = 0;
    }
    vec_sort(&all, compare_numbered);
    for (size_t first = 0, end = 0; first < all.len; first = end) {
        while (end < all.len && all.at[end].stem == all.at[first].stem &&
               all.at[end].file == all.at[first].file)
            end++;
        TRY(follow_group(&all.at[first], &all.at[end]));
    }
    return buffer_check(&stem);
}
