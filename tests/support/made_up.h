/* Profiles made up from text, for testing without a kernel. */
#pragma once

#include "profile/profile.h"

/* One finished source, one sampled event "cycles", one object "app", and no threads. */
void made_up_init(struct profile *profile);
uint32_t made_up_task(struct profile *profile, uint32_t tid, const char *name);
/* `frames` is "main;a;b", root first. Each name gets one location. */
uint32_t made_up_stack(struct profile *profile, enum stack_end end, const char *frames);
