/* One read of a waiting thread, and what the reader learns from being late for it. */
#pragma once

#include "record/live/reader_state.h"

/* Takes whether the thread of the sample of that time is `held`, and returns that. */
bool reader_is_in_time(struct sample_reader *reader, uint64_t time, bool held);
/* Made on first use; NULL without memory. */
void *reader_memo(struct sample_reader *reader);
/* Into `next`. A snapshot is a help, so whatever fails here only leaves the sample without one. */
bool reader_take(struct sample_reader *reader, struct held_thread thread,
                 const struct stack_hint *hint, const struct capture *capture);
