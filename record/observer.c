#include "record/observer.h"

static bool is_ready(const struct record_observer *observer)
{
    return !observer->is_ready || observer->is_ready();
}

void observer_deliver(struct observer_queue *queue, bool may_block)
{
    while (queue->delivered < queue->warnings.all.len && (may_block || is_ready(queue->observer))) {
        const struct warning *warning = &queue->warnings.all.at[queue->delivered++];
        warn_of(queue->observer->warnings, warning->kind, "%s", warning->text);
    }
}

void observer_show_progress(const struct record_observer *observer,
                            const struct record_status *status)
{
    if (observer->progress && is_ready(observer))
        observer->progress(observer->context, status);
}

void observer_release_terminal(const struct record_observer *observer)
{
    if (observer->progress)
        observer->progress(observer->context, NULL);
}
