/* `prof annotate`: a function's cost by source line and by instruction. As with --parent, a sample
 * belongs to the innermost frame that matches, and may be in the function or in what it calls. */
#pragma once

#include "analysis/annotate/source_files.h"
#include "analysis/view.h"
#include "symbols/symbolize.h"

struct annotate_options {
    const char *pattern; /* NULL for the functions with the most cost of their own */
    const struct symbolize_options *symbols;
    string_vec source_directories;
    bool intel_syntax, all, show_samples;
};

struct split_cost {
    struct cost self; /* with what was inlined there */
    struct cost calls;
};

static inline void split_cost_add(struct split_cost *sum, const struct split_cost *cost)
{
    cost_add(&sum->self, &cost->self);
    cost_add(&sum->calls, &cost->calls);
}

/* A sampled instruction of the function. */
struct spot {
    const struct location *location;
    const struct frame *own, *innermost; /* they differ in code that was inlined into it */
    struct split_cost cost;
    uint32_t inlined_routine; /* that of `innermost` */
};

/* All strings below are raw text. */
struct annotated_line {
    const char *file; /* "" if unknown */
    uint32_t line;
    const char *text;    /* NULL without the source */
    const char *inlined; /* if set, this is that function's part of the line before */
    struct split_cost cost;
};

struct annotated_instruction {
    uint64_t address;
    const char *text, *file; /* "" if unknown */
    uint32_t line;
    const char *inlined; /* the innermost function, if it is another; or NULL */
    const char *host;    /* the function that the code lies in, if it is another; or NULL */
    const char *callee;  /* the function that it calls or jumps to directly; or NULL */
    uint64_t jumps_to;   /* the address, for a direct jump; or 0 */
    bool follows;        /* it starts where the one before it ends */
    struct split_cost cost;
};

struct annotated_function {
    const struct routine *routine;
    struct split_cost cost;
    VEC(struct spot) spots;
    VEC(struct annotated_line) lines;
    VEC(struct annotated_instruction) instructions;
    const char *stale_source; /* a file that is newer than the program, or NULL */
};

struct annotation {
    const struct view *view;
    const struct annotate_options *options;
    struct warnings *warnings;
    VEC(struct annotated_function) functions; /* costliest first */
    struct source_files sources;
    struct strings texts;
    VEC(struct opened_code) codes; /* by object */
};

/* Fails if no sampled function matches. Deinit is safe on a zeroed annotation, and after that. */
MUST_CHECK struct error *annotation_init(struct annotation *annotation, const struct view *view,
                                         const struct annotate_options *options,
                                         struct warnings *warnings);
void annotation_deinit(struct annotation *annotation);

/* Without the program's file or a disassembler, these are the sampled addresses alone. */
MUST_CHECK struct error *annotate_instructions(struct annotation *annotation,
                                               struct annotated_function *function);
void annotate_close_code(struct annotation *annotation);
