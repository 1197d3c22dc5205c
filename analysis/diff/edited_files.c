#include "analysis/diff/edited_files.h"

enum { LAST_CALLS = 5 };

/* A caller and callee that both sides have. */
struct pair {
    uint32_t file, line;
    bool has_moved; /* they have no line in common */
};

static int compare_calls(const void *left, const void *right)
{
    const struct call_line *a = left, *b = right;
    if (a->file != b->file || a->caller != b->caller)
        return COMPARE(pair_key(a->file, a->caller), pair_key(b->file, b->caller));
    if (a->callee != b->callee || a->line != b->line)
        return COMPARE(pair_key(a->callee, a->line), pair_key(b->callee, b->line));
    return COMPARE(a->side, b->side);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    if (a->file != b->file || a->line != b->line)
        return COMPARE(pair_key(a->file, ~a->line), pair_key(b->file, ~b->line));
    return COMPARE(a->has_moved, b->has_moved);
}

static bool same_pair(const struct call_line *a, const struct call_line *b)
{
    return a->file == b->file && a->caller == b->caller && a->callee == b->callee;
}

struct error *edited_files_find(call_lines *calls, struct id_map *edited)
{
    AUTO_VEC VEC(struct pair) pairs = {0};
    vec_sort(calls, compare_calls);
    const struct call_line *all = calls->at;
    for (size_t first = 0, end = 0; first < calls->len; first = end) {
        uint32_t last[SIDES] = {0}; /* the last line, which an edit anywhere above it moves */
        bool share_a_line = false;
        size_t lines = 0;
        for (; end < calls->len && same_pair(&all[first], &all[end]); end++) {
            share_a_line |= all[end].side == SIDE_NEW && last[SIDE_OLD] == all[end].line;
            lines += last[all[end].side] != all[end].line;
            last[all[end].side] = all[end].line;
        }
        /* Of calls on neighbouring lines, a shift leaves some in common. */
        bool has_moved = !share_a_line || (lines > 3 && last[SIDE_OLD] != last[SIDE_NEW]);
        if (last[SIDE_OLD] && last[SIDE_NEW])
            TRY(vec_push(&pairs, (struct pair){all[first].file, last[SIDE_OLD], has_moved}));
    }
    vec_sort(&pairs, compare_pairs);
    for (size_t first = 0, end = 0; first < pairs.len; first = end) {
        size_t moved = 0;
        for (; end < pairs.len && pairs.at[end].file == pairs.at[first].file; end++)
            moved += end - first < LAST_CALLS && pairs.at[end].has_moved;
        if (2 * moved >= MIN(end - first, LAST_CALLS))
            TRY(id_map_put(edited, pairs.at[first].file, 0));
    }
    return NULL;
}
