/* Lists and groups of events, as -e takes them. What a single name means is in event_parse.h. */
#pragma once

#include "events/event.h"

/* Appends the events of "A,B,{C,D}". An event that the list already has by name is not repeated,
 * except in a group, where it becomes "NAME#2". Any thread may call this. */
MUST_CHECK struct error *events_parse(event_list *events, const char *text);
MUST_CHECK struct error *events_parse_in(const struct event_roots *roots, event_list *events,
                                         const char *text);
