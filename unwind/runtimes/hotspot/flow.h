/* The flow of control in one nmethod: its instructions, the edges between them, and its loops.
 *
 * An edge that leads back to an instruction on the way from the entry closes a loop, which is known
 * by that instruction, its head. */
#pragma once

#include "unwind/runtimes/hotspot/scan.h"

struct flow_step {
    uint32_t offset;
    enum traced_kind kind;
    struct register_use use;
    uint32_t scope; /* of a call, a poll, or a check: a branch that leads straight to a call */
    bool is_poll;

    /* An edge's number is twice that of its step, plus its place in `to`. Missing is NO_ID. */
    uint32_t to[2];                /* the next instruction, and a jump's target */
    uint32_t first_in, next_in[2]; /* a list of the edges that lead here */

    uint32_t entered, left; /* when a search from the entry did so; above 0 */
    uint32_t loop;          /* the head of the innermost loop around it, or NO_ID */
    uint32_t outer;         /* in a head, that of the next loop around, or NO_ID */
};

typedef VEC(struct flow_step) flow_steps;

/* Leaves it empty if the code is too large, or cannot be read. */
MUST_CHECK struct error *flow_read(flow_steps *flow, const struct vm *vm, const struct code *code,
                                   uint64_t entry);

#define flow_for_each_edge_to(edge, flow, step)                                                    \
    for (uint32_t edge = (flow)->at[step].first_in; (edge) != NO_ID;                               \
         (edge) = (flow)->at[(edge) / 2].next_in[(edge) % 2])

bool flow_closes_loop(const flow_steps *flow, uint32_t from, uint32_t to);
/* Whether the step is in that loop, or in one inside it. */
bool flow_is_within(const flow_steps *flow, uint32_t step, uint32_t head);

/* Stores the nearest step with a scope on a way to the instruction at `offset`, or NULL; and how
 * many steps lie between. */
MUST_CHECK struct error *flow_scope_before(const flow_steps *flow, uint32_t offset,
                                           const struct flow_step **found, size_t *distance);
