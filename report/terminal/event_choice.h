/* The keys that change what the shares are of. Each goes round, and says what it has chosen. */
#pragma once

#include "report/terminal/panes/scene.h"

MUST_CHECK struct error *choose_next_event(struct scene *scene);
/* It passes over those that the recording cannot give. */
MUST_CHECK struct error *choose_next_weighting(struct scene *scene);
/* Begins the load that choose_next_weighting() would lead to. */
void prepare_next_weighting(struct scene *scene);
