/* A list of events, as -e takes it. Nothing is opened. */
#include "events/event.h"
#include "events/event_list.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Without tracefs, whose thousands of names would be listed for each unknown event. */
    const struct event_roots roots = {host_event_roots.pmus, {"/nonexistent", "/nonexistent"}};
    AUTO_FREE char *text = strndup((const char *)data, size);
    CLEANUP(events_deinit) event_list events = {0};
    if (text)
        error_destroy(events_parse_in(&roots, &events, text));
    vec_for_each (event, &events) {
        if (!*event->name || !event->parts.len)
            abort();
    }
    return 0;
}
