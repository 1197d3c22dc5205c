#include "record/live/dither_lead.h"

#include "record/rings/dither.h"

void dither_lead_catch_up(struct dither_lead *lead)
{
    if (!lead->ring)
        return;
    uint32_t turns = lead->ring->dither.turns;
    if (turns != lead->turns)
        kernel_ticks_lose_phase(lead->ticks, lead->ticks->due ? ring_period(lead->ring) : 0);
    lead->turns = turns;
    lead->is_on = lead->ring->dither.is_on;
}

void dither_lead_turn(struct dither_lead *lead, uint64_t now, uint64_t cpu_time)
{
    bool turned = dither_turn(lead->ring);
    kernel_ticks_see_turn(lead->ticks, now, cpu_time, ring_period(lead->ring));
    if (turned)
        lead->turns++;
    else
        kernel_ticks_lose_phase(lead->ticks, ring_period(lead->ring));
}

void dither_lead_plan(struct dither_lead *lead, uint64_t now)
{
    enum { LEADS_FOR = 16 }; /* periods, in which it may wait for a sample to tell the phase */
    struct kernel_ticks *ticks = lead->ticks;
    if (!lead->is_on || !ticks->due || ticks->is_out_of_step) {
        ticks->turn_at = 0;
        return;
    }
    struct dither *dither = &lead->ring->dither;
    uint64_t length = MAX(ticks->period, 12 * dither->cost); /* the thread waits for each turn */
    kernel_ticks_plan_turn(ticks, now, length, erand48(lead->random));
    dither->led_until = now + LEADS_FOR * ticks->period;
}
