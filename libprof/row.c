#include "libprof/row.h"

struct error *row_init(struct row *row, const struct plan *plan)
{
    *row = (struct row){
        .plan = plan,
        .label.id = -1,
        .always_on = plan->scope == SCOPE_INHERITED || plan->scope == SCOPE_PROCESSES,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    TRY_ALLOC(row->offset = calloc(2 * plan->words + 1, sizeof(*row->offset)));
    row->scratch = row->offset + plan->words;
    return NULL;
}

void row_deinit(struct row *row)
{
    row_close_sites(row);
    vec_free(&row->fds);
    free(row->offset);
}

static void close_from(struct row *row, size_t first)
{
    while (row->fds.len > first)
        close_fd(&row->fds.at[--row->fds.len]);
}

static struct error *open_groups(const struct row *row, struct site site, int *fds)
{
    vec_for_each (group, &row->plan->groups) {
        if (!group_counts_on(group, site.cpu))
            continue;
        TRY(group_open(group, site, fds + group->first_fd));
        if (row->always_on)
            TRY(group_switch(fds[group->first_fd], true));
    }
    return NULL;
}

struct error *row_add_site(struct row *row, struct site site)
{
    size_t first = row->fds.len;
    TRY(vec_extend(&row->fds, first + row->plan->fds, 0xff));
    struct error *error = open_groups(row, site, row->fds.at + first);
    if (error)
        close_from(row, first);
    return error;
}

void row_close_sites(struct row *row)
{
    close_from(row, 0);
}

/* Groups are read in order where a span begins and in reverse where it ends, so that spans nest. */
static struct error *read_groups(const struct row *row, bool begins, uint64_t *words)
{
    size_t count = row->plan->groups.len;
    memset(words, 0, row->plan->words * sizeof(*words));
    for (size_t site = 0; site < row->fds.len; site += row->plan->fds) {
        for (size_t turn = 0; turn < count; turn++) {
            const struct group *group = &row->plan->groups.at[begins ? turn : count - 1 - turn];
            int leader = row->fds.at[site + group->first_fd];
            if (leader < 0)
                continue;
            uint64_t got[WORD_VALUES + MAX_MEMBERS];
            TRY(group_read(group, leader, got));
            for (size_t i = WORD_ENABLED; i < group_words(group); i++)
                words[group->first_word + i] += got[i];
        }
    }
    return NULL;
}

struct error *row_read_kernel(const struct row *row, uint64_t *words)
{
    return read_groups(row, false, words);
}

static struct error *read_with_offset(const struct row *row, bool begins, uint64_t *words)
{
    if (row->always_on && !row->running) {
        memcpy(words, row->offset, row->plan->words * sizeof(*words));
        return NULL;
    }
    TRY(read_groups(row, begins, words));
    for (size_t i = 0; i < row->plan->words; i++)
        words[i] += row->offset[i];
    return NULL;
}

struct error *row_read(const struct row *row, uint64_t *words)
{
    return read_with_offset(row, false, words);
}

/* Adds the kernel's counts to the offset, or takes them from it. */
static struct error *fold(struct row *row, bool add)
{
    TRY(read_groups(row, !add, row->scratch));
    for (size_t i = 0; i < row->plan->words; i++)
        row->offset[i] += add ? row->scratch[i] : -row->scratch[i];
    return NULL;
}

struct error *row_retire_sites(struct row *row)
{
    TRY(fold(row, true));
    row_close_sites(row);
    return NULL;
}

/* Such a row has one site at most. Groups stop in reverse, so that their intervals nest. */
static struct error *switch_groups(const struct row *row, bool on)
{
    size_t count = row->fds.len ? row->plan->groups.len : 0;
    for (size_t i = 0; i < count; i++) {
        int leader = row->fds.at[row->plan->groups.at[on ? i : count - 1 - i].first_fd];
        if (leader >= 0)
            TRY(group_switch(leader, on));
    }
    return NULL;
}

struct error *row_switch(struct row *row, bool on)
{
    if (row->running == on)
        return NULL;
    TRY(row->always_on ? fold(row, !on) : switch_groups(row, on));
    row->running = on;
    return NULL;
}

struct error *row_reset(struct row *row)
{
    TRY(read_with_offset(row, true, row->scratch));
    for (size_t i = 0; i < row->plan->words; i++)
        row->offset[i] -= row->scratch[i];
    row->label.resets++;
    return NULL;
}
