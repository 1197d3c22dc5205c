#include "analysis/browse/narrowed.h"

/* Most samples at other times only add to what was dropped. A wait may reach into the range, and
 * a burst's earlier samples bear on the margin of its later ones. */
static struct error *add_up(struct aggregate *part, const struct aggregate *whole)
{
    const struct profile *profile = part->profile;
    struct sample_sink sink = aggregate_sink(part);
    TRY(vec_extend(&part->dropped, whole->tallies.len, 0));
    TRY(vec_extend(&part->tallies, whole->tallies.len, 0));
    vec_for_each (sample, &whole->samples) {
        if (sample->unsampled) /* it is as sure as the samples of all times */
            part->tallies.at[sample->event].all = whole->tallies.at[sample->event].all;
        if (sample->burst || (profile->events.at[sample->event].flags & EVENT_WAITS) ||
            time_window_has(&part->filter->time, profile->sources.at[0].start, sample->time))
            TRY(sink.add(sink.context, sample));
        else
            cost_add(&part->dropped.at[sample->event],
                     &(struct cost){.samples = sample_count(sample), .weight = sample->weight});
    }
    return aggregate_flush(part);
}

struct error *narrowed_init(struct narrowed *narrowed, const struct loaded *loaded,
                            const struct view_options *options)
{
    *narrowed = (struct narrowed){.options = *options, .graph = loaded->graph};
    if (options->filter.time.text && !loaded->aggregate.filter->time.text) {
        narrowed->aggregate = (struct aggregate){
            .batched = true, .filter = &narrowed->options.filter, .profile = &loaded->profile};
        TRY(add_up(&narrowed->aggregate, &loaded->aggregate));
        narrowed->graph.aggregate = &narrowed->aggregate;
    }
    return view_init(&narrowed->view, &narrowed->graph, &narrowed->options);
}

void narrowed_deinit(struct narrowed *narrowed)
{
    view_deinit(&narrowed->view);
    aggregate_deinit(&narrowed->aggregate);
}
