/* One event's name, in any of its spellings: NAME[/TERMS/][:MODIFIERS]. */
#pragma once

#include "events/pmu.h"

/* Fills a zeroed event, which the caller frees also after a failure. */
MUST_CHECK struct error *event_parse(struct pmus *pmus, const char *text,
                                     const char *group_modifiers, struct event_spec *event);
