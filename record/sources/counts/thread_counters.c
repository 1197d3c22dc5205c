#include "record/sources/counts/thread_counters.h"

#include "base/text.h"
#include "record/target/proc_records.h"

struct error *accounts_add(struct counts *counts, pid_t tid, uint32_t thread,
                           struct account **result)
{
    struct accounts *accounts = counts->state;
    TRY(vec_reserve(&accounts->all, accounts->all.len + 1));
    struct account *account =
        calloc(1, sizeof(*account) + 3 * counts->events.len * sizeof(struct reading));
    TRY_ALLOC(account);
    account->seen = account->readings + counts->events.len;
    account->told = account->seen + counts->events.len;
    account->tid = tid;
    account->thread = thread;
    *result = accounts->all.at[accounts->all.len++] = account;
    return id_map_put(&accounts->single_at, (uint64_t)tid, (uint32_t)accounts->all.len - 1);
}

static struct error *take_meter_off(struct account *account)
{
    if (!account->meter)
        return NULL;
    struct error *error = meter_add_to(account->meter, account->readings);
    meter_destroy(TAKE(account->meter));
    return error;
}

struct error *accounts_install(struct counts *counts, struct account *account, bool family,
                               enum meter_start start)
{
    struct accounts *accounts = counts->state;
    TRY(take_meter_off(account));
    account->family = family;
    if (family)
        id_map_remove(&accounts->single_at, (uint64_t)account->tid);
    struct meter_place place = {account->tid, -1, family, counts->enabled ? start : METER_LATER};
    return meter_create(&accounts->plan, place, &account->meter);
}

struct account *accounts_find(const struct counts *counts, pid_t tid)
{
    const struct accounts *accounts = counts->state;
    uint32_t at = id_map_get(&accounts->single_at, (uint64_t)tid);
    return at == NO_ID ? NULL : accounts->all.at[at];
}

struct error *accounts_renumber(struct counts *counts, struct account *account, pid_t tid)
{
    struct accounts *accounts = counts->state;
    uint32_t at = id_map_get(&accounts->single_at, (uint64_t)account->tid);
    id_map_remove(&accounts->single_at, (uint64_t)account->tid);
    account->tid = tid;
    return id_map_put(&accounts->single_at, (uint64_t)tid, at);
}

static struct error *read_account(const struct counts *counts, struct account *account)
{
    memcpy(account->seen, account->readings, counts->events.len * sizeof(struct reading));
    return account->meter ? meter_add_to(account->meter, account->seen) : NULL;
}

/* Passes on what it has gained up to its last read. */
static struct error *tell(struct counts *counts, struct account *account)
{
    if (!account->shared && counts->rest_use != REST_NOT_SHOWN) {
        account->has_rows = true;
        return counts_add_gains(counts, COUNT_OF_THREAD, account->thread, account->seen,
                                account->told, account->status);
    }
    for (uint32_t event = 0; event < counts->events.len; event++) {
        struct reading gain = reading_less(&account->seen[event], &account->told[event]);
        reading_add(&counts->events.at[event].rest, &gain);
        account->told[event] = account->seen[event];
    }
    if (!account->has_rows)
        return NULL;
    account->has_rows = false;
    return counts_doubt_rows(counts, account->thread); /* they are no longer all of its count */
}

static struct error *close_account(struct counts *counts, size_t at)
{
    struct accounts *accounts = counts->state;
    struct account *account = accounts->all.at[at];
    TRY(read_account(counts, account));
    TRY(tell(counts, account));
    struct account *last = accounts->all.at[at] = accounts->all.at[--accounts->all.len];
    struct error *error =
        last->family ? NULL : id_map_put(&accounts->single_at, (uint64_t)last->tid, (uint32_t)at);
    if (!account->family)
        id_map_remove(&accounts->single_at, (uint64_t)account->tid);
    meter_destroy(account->meter);
    free(account);
    return error;
}

struct error *accounts_settle(struct counts *counts, struct account *account)
{
    const struct accounts *accounts = counts->state;
    return close_account(counts, id_map_get(&accounts->single_at, (uint64_t)account->tid));
}

struct error *accounts_open(struct counts *counts, bool families)
{
    const struct watch *watch = counts->setup.watch;
    struct accounts *accounts = counts->state = calloc(1, sizeof(*accounts));
    TRY_ALLOC(accounts);
    TRY(meter_plan_init(&accounts->plan, counts->setup.events));
    vec_for_each (tid, &watch->tasks) {
        struct account *account;
        TRY(accounts_add(counts, *tid, NO_ID, &account));
        TRY(accounts_install(counts, account, families,
                             watch->start_at_exec ? METER_AT_EXEC : METER_NOW));
    }
    return NULL;
}

struct error *accounts_start(struct counts *counts)
{
    struct accounts *accounts = counts->state;
    vec_for_each (account, &accounts->all) {
        (*account)->thread = tasks_find(&counts->setup.pipeline->tasks, (uint32_t)(*account)->tid);
        if ((*account)->thread == NO_ID)
            return error_new(ERROR_FAILED, "thread %d is unknown", (*account)->tid);
    }
    return NULL;
}

void accounts_enable(struct counts *counts, bool enable)
{
    struct accounts *accounts = counts->state;
    vec_for_each (account, &accounts->all) {
        if ((*account)->meter)
            meter_enable((*account)->meter, enable);
    }
}

struct error *accounts_read(struct counts *counts)
{
    struct accounts *accounts = counts->state;
    vec_for_each (account, &accounts->all)
        TRY(read_account(counts, *account));
    return NULL;
}

/* The kernel tells of a birth before the tracer has dealt with it. */
static bool awaits_account(const struct thread *thread)
{
    return procfs_status((pid_t)thread->tid).tracer == getpid();
}

/* Finds the meter over each thread that has neither an account nor a row. `needed` is NULL once the
 * tracer has let go. */
static struct error *find_families(struct counts *counts, thread_set *needed)
{
    struct accounts *accounts = counts->state;
    const struct profile *profile = counts_profile(counts);
    AUTO_VEC VEC(struct account *) head_of = {0};
    TRY(vec_extend(&head_of, profile->threads.len, 0));
    vec_for_each (account, &accounts->all) {
        head_of.at[(*account)->thread] = *account;
        (*account)->in_use = (*account)->family && counts_may_lack_threads(counts);
        (*account)->shared |= (*account)->in_use;
    }
    accounts->strays = 0;
    for (uint32_t id = 0; id < head_of.len; id++) {
        const struct thread *thread = &profile->threads.at[id];
        uint32_t parent = tasks_parent(&counts->setup.pipeline->tasks, id);
        if (head_of.at[id] || counts_has_row(counts, id) || parent == NO_ID)
            continue;
        struct account *head = head_of.at[id] = head_of.at[parent];
        if (head && head->family) {
            head->shared = true;
            head->in_use |= !thread->end;
        } else if (needed && awaits_account(thread)) {
            needed->at[id] = true;
        } else {
            ++*(thread->end ? &accounts->escaped : &accounts->strays);
        }
    }
    return NULL;
}

/* The tracer settles its own threads. Any other account is done with once all under it have gone.
 */
struct error *accounts_review(struct counts *counts, thread_set *needed)
{
    struct accounts *accounts = counts->state;
    TRY(find_families(counts, needed));
    for (size_t at = accounts->all.len; at-- > 0;) {
        const struct account *account = accounts->all.at[at];
        bool traced = counts->engine == &trace_engine && !account->family;
        bool ended = counts_profile(counts)->threads.at[account->thread].end;
        if (ended && !traced && !account->in_use)
            TRY(close_account(counts, at));
        else
            needed->at[account->thread] = true;
    }
    return NULL;
}

struct error *accounts_follow_threads(struct counts *counts, const id_vec *new_ids)
{
    struct accounts *accounts = counts->state;
    vec_for_each (account, &accounts->all) {
        uint32_t thread = (*account)->thread = new_ids->at[(*account)->thread];
        if (counts_has_row(counts, thread)) /* in an interval that has ended */
            counts->has_row.at[thread] = false;
    }
    return NULL;
}

static struct error *report_escapes(struct counts *counts, size_t escaped)
{
    if (!escaped)
        return NULL;
    counts->incomplete = true;
    return profile_add_remark(counts_profile(counts),
                              "threads that cannot be traced, such as io_uring's workers, were "
                              "not counted (%s of them); --counts off gives whole totals",
                              text_count(escaped).text);
}

struct error *accounts_cut(struct counts *counts)
{
    struct accounts *accounts = counts->state;
    vec_for_each (account, &accounts->all)
        TRY(tell(counts, *account));
    size_t escaped = accounts->escaped + accounts->strays;
    accounts->escaped = 0;
    return report_escapes(counts, escaped);
}

struct error *accounts_finish(struct counts *counts)
{
    TRY(find_families(counts, NULL));
    TRY(accounts_read(counts));
    return accounts_cut(counts);
}

void accounts_close(struct counts *counts)
{
    AUTO_FREE struct accounts *accounts = counts->state;
    if (!accounts)
        return;
    vec_for_each (account, &accounts->all) {
        meter_destroy((*account)->meter);
        free(*account);
    }
    vec_free(&accounts->all);
    vec_free(&accounts->remarked);
    id_map_deinit(&accounts->single_at);
    meter_plan_deinit(&accounts->plan);
}

static struct error *open_families(struct counts *counts)
{
    counts->rest_use = counts->engine == &totals_engine ? REST_NOT_SHOWN : REST_ESTIMATED;
    return accounts_open(counts, counts->setup.watch->inherit);
}

#define UNTRACED_ENGINE(its_name)                                                                  \
    {                                                                                              \
        .name = (its_name), .open = open_families, .start = accounts_start,                        \
        .enable = accounts_enable, .read = accounts_read, .review = accounts_review,               \
        .cut = accounts_cut, .renumber = accounts_follow_threads, .finish = accounts_finish,       \
        .close = accounts_close                                                                    \
    }

const struct counts_engine family_engine = UNTRACED_ENGINE("family");
const struct counts_engine totals_engine = UNTRACED_ENGINE("off");
