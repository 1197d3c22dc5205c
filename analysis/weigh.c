#include "analysis/weigh.h"

void weigh_request_settle(struct weigh_request *request)
{
    if (weighting_of_event(request->event) == WEIGHTING_NONE)
        return;
    request->wanted = weighting_of_event(request->event);
    request->event = NULL;
}

static struct time_range window_of(const struct aggregate *aggregate)
{
    uint64_t from = 0, length = UINT64_MAX;
    time_window_clip(&aggregate->filter->time, aggregate->profile->sources.at[0].start, &from,
                     &length);
    return (struct time_range){.from = from, .to = from + length};
}

struct error *weigh(const struct weigh_request *request, struct profile *profile,
                    struct sample_store *store, struct aggregate *aggregate,
                    struct weightings *made)
{
    uint32_t event = profile_choose_event(profile, request->event, EVENT_SAMPLED);
    if (!request->wanted && event != NO_ID && (profile->events.at[event].flags & EVENT_WAITS))
        event = profile_choose_event(profile, NULL, EVENT_SAMPLED);
    bool all = request->all && (profile->threads.len > 1 || profile->waits.len);
    made->left_out = all && store->overflowed;
    all &= !store->overflowed;
    made->events[WEIGHTING_NONE] = event;
    sample_store_select(store, event);
    aggregate->keep_activity = false;
    for (enum weighting weighting = WEIGHTING_NONE + 1; weighting < WEIGHTINGS; weighting++) {
        /* An export of a weighting can be read again, and then has the event already. */
        bool present = profile_find_event(profile, weighting_event_name(weighting)) != NO_ID;
        if (present || (!all && weighting != request->wanted))
            continue;
        struct error *lack = weighting_check(weighting, profile, event);
        if (lack && weighting == request->wanted)
            return lack;
        if (lack)
            error_destroy(lack);
        else
            TRY(weighting_add(weighting, profile, event, store, window_of(aggregate), made));
    }
    sample_store_deinit(store);
    return aggregate_flush(aggregate);
}
