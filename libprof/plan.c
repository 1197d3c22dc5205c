#include "libprof/plan.h"

#include "events/cpus.h"
#include "events/event_list.h"
#include "events/open.h"
#include "libprof/metrics.h"

static const int_vec *group_cpus(const struct group *group)
{
    return &group->members[0].part->cpus;
}

bool group_counts_on(const struct group *group, int cpu)
{
    return cpu < 0 || !group_cpus(group)->len || cpus_contain(group_cpus(group), cpu);
}

static bool same_cpus(const int_vec *a, const int_vec *b)
{
    return a->len == b->len && (!a->len || memcmp(a->at, b->at, a->len * sizeof(*a->at)) == 0);
}

static bool is_software(const struct group *group)
{
    for (size_t i = 0; i < group->len; i++) {
        if (event_uses_pmu(group->members[i].event))
            return false;
    }
    return true;
}

/* Ever smaller sets of members that belong together. A set that does not fit is cut at the next. */
enum bond { BOND_CPUS, BOND_METRIC, BOND_BRACES };

struct divider {
    struct plan *plan;
    group_trial *trial;
};

static bool make_metric(const event_list *events, const struct event_spec *a,
                        const struct event_spec *b)
{
    for (size_t i = 0; i < METRICS; i++) {
        struct event_pair pair;
        if (metric_find(&metrics[i], events, &pair) &&
            ((a == &events->at[pair.dividend] && b == &events->at[pair.divisor]) ||
             (b == &events->at[pair.dividend] && a == &events->at[pair.divisor])))
            return true;
    }
    return false;
}

static bool bound(const struct plan *plan, enum bond bond, struct member a, struct member b)
{
    if (bond == BOND_CPUS)
        return same_cpus(&a.part->cpus, &b.part->cpus);
    if (a.event->group || b.event->group)
        return a.event->group == b.event->group;
    return a.part == b.part ||
           (bond == BOND_METRIC && make_metric(&plan->events, a.event, b.event));
}

static struct error *try_group(const struct divider *divider, const struct group *group, bool *fits)
{
    *fits = group->len == 1 || is_software(group);
    return *fits ? NULL : divider->trial(group, divider->plan->scope, fits);
}

/* Adds a set that fits by itself to the first group of its kind that has room, or as a new one. */
static struct error *settle(const struct divider *divider, const struct group *set)
{
    vec_for_each (group, &divider->plan->groups) {
        if (group->len + set->len > MAX_MEMBERS || is_software(group) != is_software(set) ||
            !same_cpus(group_cpus(group), group_cpus(set)))
            continue;
        struct group joined = *group;
        memcpy(joined.members + joined.len, set->members, set->len * sizeof(*set->members));
        joined.len += set->len;
        bool fits;
        TRY(try_group(divider, &joined, &fits));
        if (fits) {
            *group = joined;
            return NULL;
        }
    }
    return vec_push(&divider->plan->groups, *set);
}

/* Reorders `members`. */
static struct error *divide(const struct divider *divider, enum bond bond, struct member *members,
                            size_t count)
{
    for (size_t len; count; members += len, count -= len) {
        len = 1;
        for (size_t i = 1; i < count; i++) {
            struct member member = members[i];
            if (bound(divider->plan, bond, members[0], member)) {
                memmove(members + len + 1, members + len, (i - len) * sizeof(*members));
                members[len++] = member;
            }
        }
        struct group set = {.len = len};
        bool fits = false;
        if (len <= MAX_MEMBERS) {
            memcpy(set.members, members, len * sizeof(*members));
            TRY(try_group(divider, &set, &fits));
        }
        if (!fits && bond == BOND_BRACES)
            return error_new(ERROR_UNSUPPORTED,
                             "this machine cannot count the group of %s all at once\n"
                             "Put fewer events in the braces.",
                             members[0].event->name);
        TRY(fits ? settle(divider, &set) : divide(divider, bond + 1, members, len));
    }
    return NULL;
}

struct error *plan_divide(struct plan *plan, group_trial *trial)
{
    AUTO_VEC VEC(struct member) members = {0};
    vec_for_each (event, &plan->events) {
        vec_for_each (part, &event->parts) {
            /* A filler accounts for a thread's time on its type of core, and a CPU never moves. */
            if (!event->unavailable && !(part->filler && plan->scope == SCOPE_CPUS))
                TRY(vec_push(&members, (struct member){event, part}));
        }
    }
    TRY(divide(&(struct divider){plan, trial}, BOND_CPUS, members.at, members.len));
    vec_for_each (group, &plan->groups) {
        group->first_word = plan->words;
        group->first_fd = plan->fds;
        plan->words += group_words(group);
        plan->fds += group->len;
    }
    return NULL;
}

static struct error *probe(struct event_spec *event, enum scope scope)
{
    if (event->period || event->frequency)
        return error_new(ERROR_USAGE,
                         "'%s' asks for samples, and a counter only counts\n"
                         "Leave out the period or frequency.",
                         event->name);
    if (!event->whole_cpu || scope == SCOPE_CPUS)
        return event_probe(event);
    event->unavailable = "it cannot follow a thread, so it needs prof_open_cpus()";
    return NULL;
}

struct error *plan_create(struct plan **plan, enum scope scope, const char *events,
                          group_trial *trial)
{
    CLEANUP(plan_release) struct plan *made = calloc(1, sizeof(*made));
    TRY_ALLOC(made);
    atomic_init(&made->users, 1);
    made->scope = scope;
    TRY(events_parse(&made->events,
                     events ? events : "cycles,instructions,task-clock,page-faults"));
    vec_for_each (event, &made->events)
        TRY(probe(event, scope));
    TRY(plan_divide(made, trial));
    *plan = TAKE(made);
    return NULL;
}

struct plan *plan_share(struct plan *plan)
{
    atomic_fetch_add(&plan->users, 1);
    return plan;
}

void plan_release(struct plan **plan)
{
    struct plan *held = TAKE(*plan);
    if (!held || atomic_fetch_sub(&held->users, 1) > 1)
        return;
    events_deinit(&held->events);
    vec_free(&held->groups);
    free(held);
}
