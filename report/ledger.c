#include "report/ledger.h"

const char *event_scope_suffix(const struct event *event, enum event_flag user_only)
{
    return (event->flags & EVENT_NARROWED) && (event->flags & user_only) ? ":u" : "";
}

static struct error *find_row(struct ledger *ledger, struct id_map *row_at, enum count_owner owner,
                              uint32_t id, struct ledger_row **row)
{
    *row = &ledger->total;
    if (owner == COUNT_OF_TOTAL)
        return NULL;
    return id_map_item(row_at, &ledger->rows, pair_key(owner, id), row,
                       (struct ledger_row){owner, id, .hottest = NO_ID});
}

/* Threads come first, so a thread's id is the place of its row until they are sorted. */
static struct error *make_rows(struct ledger *ledger, struct id_map *row_at)
{
    const struct profile *profile = ledger->profile;
    struct ledger_row *row;
    for (uint32_t id = 0; id < profile->threads.len; id++)
        TRY(find_row(ledger, row_at, COUNT_OF_THREAD, id, &row));
    vec_for_each (count, &profile->counts)
        TRY(find_row(ledger, row_at, count->owner, count->id, &row));

    size_t events = MAX(profile->events.len, 1);
    TRY_ALLOC(ledger->cells = calloc((ledger->rows.len + 1) * events, sizeof(*ledger->cells)));
    for (size_t i = 0; i < ledger->rows.len; i++)
        ledger->rows.at[i].cells = ledger->cells + i * events;
    ledger->total.cells = ledger->cells + ledger->rows.len * events;
    return NULL;
}

static struct error *add_counts(struct ledger *ledger, struct id_map *row_at)
{
    vec_for_each (count, &ledger->profile->counts) {
        struct ledger_row *row;
        TRY(find_row(ledger, row_at, count->owner, count->id, &row));
        struct ledger_cell *cell = &row->cells[count->event];
        cell->present = true;
        cell->status = MAX(cell->status, count->status);
        cell->value += count->value;
        cell->enabled += count->enabled;
        cell->running += count->running;
    }
    return NULL;
}

static struct error *add_samples(struct ledger *ledger, const struct view *view)
{
    CLEANUP(id_map_deinit) struct id_map weight_at = {0};
    AUTO_VEC u64_vec weights = {0};
    AUTO_VEC u64_vec best = {0};
    TRY(vec_extend(&best, ledger->rows.len, 0));
    vec_for_each (entry, &view->entries) {
        uint32_t thread = ledger->profile->tasks.at[entry->task].thread;
        uint32_t routine = view->calls.at[entry->call].routine;
        uint64_t *weight;
        TRY(id_map_item(&weight_at, &weights, pair_key(thread, routine), &weight, 0));
        struct ledger_row *row = &ledger->rows.at[thread];
        cost_add(&row->sampled, &entry->cost);
        *weight += entry->cost.weight;
        if (*weight > best.at[thread]) {
            best.at[thread] = *weight;
            row->hottest = routine;
        }
    }
    ledger->total.sampled = view->total;
    return NULL;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ledger_row *a = left, *b = right;
    uint32_t event = ((const struct ledger *)context)->main_event;
    if ((a->owner == COUNT_OF_REMAINDER) != (b->owner == COUNT_OF_REMAINDER))
        return a->owner == COUNT_OF_REMAINDER ? 1 : -1;
    if (a->owner != b->owner)
        return COMPARE(b->owner, a->owner);
    if (event != NO_ID && a->cells[event].value != b->cells[event].value)
        return COMPARE(b->cells[event].value, a->cells[event].value);
    if (a->sampled.weight != b->sampled.weight)
        return COMPARE(b->sampled.weight, a->sampled.weight);
    return COMPARE(a->id, b->id);
}

struct error *ledger_init(struct ledger *ledger, const struct profile *profile,
                          const struct view *view)
{
    *ledger = (struct ledger){profile, .total = {COUNT_OF_TOTAL, .hottest = NO_ID}};
    CLEANUP(id_map_deinit) struct id_map row_at = {0};
    TRY(make_rows(ledger, &row_at));
    TRY(add_counts(ledger, &row_at));
    if (view)
        TRY(add_samples(ledger, view));

    ledger->main_event = NO_ID;
    for (uint32_t event = 0; event < profile->events.len; event++) {
        bool preferred = ledger->main_event == NO_ID || (view && event == view->event);
        if (preferred && ledger_cell_known(&ledger->total.cells[event]))
            ledger->main_event = event;
    }
    vec_sort_with(&ledger->rows, compare_rows, ledger);
    return NULL;
}

void ledger_deinit(struct ledger *ledger)
{
    vec_free(&ledger->rows);
    free(TAKE(ledger->cells));
}
