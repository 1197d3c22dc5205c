/* The letters after an event's name: privilege levels, precision, and how it is scheduled. */
#pragma once

#include "events/event.h"

/* Whether `text` is one or more such letters and nothing else. */
bool modifiers_valid(const char *text);
MUST_CHECK struct error *modifiers_apply(const char *letters, struct event_spec *event);
