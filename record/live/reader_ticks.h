/* A reader's work at the ticks of the sampling clock, which kernel_ticks.h foretells. */
#pragma once

#include "record/live/reader_state.h"

/* Of the thread whose ticks are followed. */
uint64_t reader_ticking_cpu_time(struct sample_reader *reader);
/* Comes first in each wake-up. */
void reader_catch_up_with_clock(struct sample_reader *reader);
/* After a sample: awaits its thread's next tick, if that is worth it. */
void reader_follow_ticks(struct sample_reader *reader, const struct record *record, bool held,
                         uint64_t stack_end);
/* If no tick is awaited: follows a thread that is in a long call, whose sample would else never
 * come. Another's sample has come between, or another reader has handed it over. */
void reader_return_to_call(struct sample_reader *reader);
/* After a wake-up without a sample. */
void reader_serve_tick(struct sample_reader *reader);
/* Queues or drops what was read at the last such wake-up. */
void reader_settle_tick(struct sample_reader *reader, bool confirmed);
