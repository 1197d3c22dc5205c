#include "analysis/counts/renamed_threads.h"

struct named_part {
    struct cost kept, dropped;
};

struct error *renamed_threads_find(const struct view *view, renamed_threads *found)
{
    enum { FEW_SAMPLES = 10, SMALL_PART = 50 };
    const struct profile *profile = view->profile;
    const string_vec *names = &view->options.filter.comms;
    if (!names->len)
        return NULL;
    AUTO_VEC VEC(struct named_part) parts = {0};
    TRY(vec_extend(&parts, profile->threads.len, 0));
    vec_for_each (entry, &view->graph->aggregate->entries) {
        uint32_t thread = profile->tasks.at[entry->task].thread;
        if (entry->event == view->event && entry->cost.samples)
            cost_add(view->task_kept.at[entry->task] ? &parts.at[thread].kept
                                                     : &parts.at[thread].dropped,
                     &entry->cost);
    }
    for (size_t id = 0; id < parts.len; id++) {
        const struct cost kept = parts.at[id].kept, dropped = parts.at[id].dropped;
        bool is_its_last =
            name_list_has(names, profile_string(profile, profile->threads.at[id].name));
        if (is_its_last ? dropped.samples <= MAX(FEW_SAMPLES, kept.samples / SMALL_PART)
                        : !kept.samples || (!dropped.samples && kept.samples > FEW_SAMPLES))
            continue;
        double share = share_of(kept.weight, kept.weight + dropped.weight) / 100;
        TRY(vec_push(found, (struct renamed_thread){.thread = (uint32_t)id,
                                                    .is_left_out =
                                                        !is_its_last && kept.samples <= FEW_SAMPLES,
                                                    .share = MIN(share, 1 - 1e-15)}));
    }
    return NULL;
}
