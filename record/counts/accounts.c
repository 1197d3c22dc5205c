#include "record/counts/accounts.h"

#include "base/text.h"

struct error *accounts_add(struct counts *counts, pid_t tid, uint32_t thread,
                           struct account **result)
{
    struct accounts *accounts = counts->state;
    TRY(vec_reserve(&accounts->all, accounts->all.len + 1));
    struct account *account =
        calloc(1, sizeof(*account) + counts->events.len * sizeof(struct reading));
    TRY_ALLOC(account);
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

static struct error *add_row(struct counts *counts, const struct account *account)
{
    return counts_add_rows(counts, COUNT_OF_THREAD, account->thread, account->readings,
                           account->status);
}

struct error *accounts_settle(struct counts *counts, struct account *account)
{
    struct accounts *accounts = counts->state;
    TRY(take_meter_off(account));
    TRY(add_row(counts, account));
    uint32_t at = id_map_get(&accounts->single_at, (uint64_t)account->tid);
    struct account *last = accounts->all.at[at] = accounts->all.at[--accounts->all.len];
    struct error *error =
        last->family ? NULL : id_map_put(&accounts->single_at, (uint64_t)last->tid, at);
    id_map_remove(&accounts->single_at, (uint64_t)account->tid);
    free(account);
    return error;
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

/* Counts the threads under each family's head, and returns how many are under no meter at all. */
static size_t find_families(const struct counts *counts, id_vec *head_of, id_vec *members)
{
    const struct accounts *accounts = counts->state;
    const struct tasks *tasks = &counts->setup.pipeline->tasks;
    vec_for_each (account, &accounts->all)
        head_of->at[(*account)->thread] = (*account)->thread;
    size_t escaped = 0;
    for (uint32_t id = 0; id < head_of->len; id++) {
        uint32_t parent = tasks_parent(tasks, id);
        if (head_of->at[id] != NO_ID || counts_has_row(counts, id) || parent == NO_ID)
            continue;
        head_of->at[id] = head_of->at[parent];
        if (head_of->at[id] == NO_ID)
            escaped++;
        else
            members->at[head_of->at[id]]++;
    }
    return escaped;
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

struct error *accounts_finish(struct counts *counts)
{
    struct accounts *accounts = counts->state;
    const struct profile *profile = counts_profile(counts);
    AUTO_VEC id_vec head_of = {0};
    AUTO_VEC id_vec members = {0};
    TRY(vec_extend(&head_of, profile->threads.len, FILL_NO_ID));
    TRY(vec_extend(&members, profile->threads.len, 0));
    size_t escaped = find_families(counts, &head_of, &members);
    vec_for_each (pointer, &accounts->all) {
        struct account *account = *pointer;
        TRY(take_meter_off(account));
        size_t offspring = members.at[account->thread];
        escaped += account->family ? 0 : offspring;
        bool shared = account->family && (offspring || profile->losses[LOSS_TASK_RECORDS]);
        if (!shared && counts->rest_use != REST_NOT_SHOWN) {
            TRY(add_row(counts, account));
            continue;
        }
        for (uint32_t event = 0; event < counts->events.len; event++)
            reading_add(&counts->events.at[event].rest, &account->readings[event]);
    }
    return report_escapes(counts, escaped);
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

const struct counts_engine family_engine = {
    .name = "family",
    .open = open_families,
    .start = accounts_start,
    .enable = accounts_enable,
    .finish = accounts_finish,
    .close = accounts_close,
};

const struct counts_engine totals_engine = {
    .name = "off",
    .open = open_families,
    .start = accounts_start,
    .enable = accounts_enable,
    .finish = accounts_finish,
    .close = accounts_close,
};
