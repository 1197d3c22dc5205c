#include "analysis/browse/narrowed.h"

struct error *narrowed_init(struct narrowed *narrowed, const struct loaded *loaded,
                            const struct view_options *options)
{
    *narrowed = (struct narrowed){.options = *options, .graph = loaded->graph};
    if (options->filter.time.text && !loaded->aggregate.filter->time.text) {
        narrowed->aggregate = (struct aggregate){
            .batched = true, .filter = &narrowed->options.filter, .profile = &loaded->profile};
        struct sample_sink sink = aggregate_sink(&narrowed->aggregate);
        vec_for_each (sample, &loaded->aggregate.samples)
            TRY(sink.add(sink.context, sample));
        TRY(aggregate_flush(&narrowed->aggregate));
        narrowed->graph.aggregate = &narrowed->aggregate;
    }
    return view_init(&narrowed->view, &narrowed->graph, &narrowed->options);
}

void narrowed_deinit(struct narrowed *narrowed)
{
    view_deinit(&narrowed->view);
    aggregate_deinit(&narrowed->aggregate);
}
