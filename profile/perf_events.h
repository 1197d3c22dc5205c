/* Habits of perf that show both in its files and in its text. */
#pragma once

#include "profile/profile.h"

/* `perf record --off-cpu` ends with each stack's total time, in samples of this event whose times
 * are made up, from this one on. */
#define PERF_OFF_CPU_EVENT "offcpu-time"
#define PERF_OFF_CPU_TIME (UINT64_MAX << 32)

MUST_CHECK struct error *warn_of_made_up_times(struct profile *profile);

/* Text names its events as their samples come, and a wait may come first. */
void prefer_work_to_waits(struct profile *profile);

/* perf has an event for each kind of core, such as cpu_atom/cycles/ and cpu_core/cycles/. If the
 * first sampled event is one of those, this makes the one with the most samples the default, and
 * warns of the rest. `samples` is by event, and may be short. */
MUST_CHECK struct error *prefer_busiest_kind_of_core(struct profile *profile,
                                                     const u64_vec *samples);
