/* What the engines that put meters on threads have in common. An account is a thread's meter. A
 * family's meter is inherited, so it also holds all that the thread starts later; it makes a row
 * only if the thread has started nothing. The totals are the sum of the meters, because a second
 * set of counters would take the PMU's room from the first. */
#pragma once

#include "record/sources/counts/counts.h"
#include "record/sources/counts/counter_set.h"

struct account {
    struct meter *meter; /* NULL if it could not be opened */
    pid_t tid;
    uint32_t thread; /* NO_ID until the start */
    bool family;
    bool shared;   /* its meter has held other threads too */
    bool in_use;   /* one of those lives */
    bool has_rows; /* from earlier intervals */
    enum count_status status;
    /* By event; these two lie after `readings`. */
    struct reading *seen;      /* all that it had counted when it was last read */
    struct reading *told;      /* how much of that is in earlier intervals */
    struct reading readings[]; /* those of its earlier meters */
};

/* The state of such an engine. */
struct accounts {
    struct meter_plan plan;
    VEC(struct account *) all;
    struct id_map single_at; /* the tid of an account that is no family's, to its place */
    size_t escaped, strays;  /* threads under no meter: those that have ended, and the others */
    id_vec remarked;         /* for the engine: what it has told already */
};

/* Opens an account for each watched task. */
MUST_CHECK struct error *accounts_open(struct counts *counts, bool families);
MUST_CHECK struct error *accounts_start(struct counts *counts);
void accounts_enable(struct counts *counts, bool enable);
MUST_CHECK struct error *accounts_read(struct counts *counts);
MUST_CHECK struct error *accounts_review(struct counts *counts, thread_set *needed);
MUST_CHECK struct error *accounts_cut(struct counts *counts);
MUST_CHECK struct error *accounts_follow_threads(struct counts *counts, const id_vec *new_ids);
MUST_CHECK struct error *accounts_finish(struct counts *counts);
void accounts_close(struct counts *counts);

/* Adds an account with no meter yet. */
MUST_CHECK struct error *accounts_add(struct counts *counts, pid_t tid, uint32_t thread,
                                      struct account **account);
/* Gives an account a new meter, and keeps what the old one has counted. */
MUST_CHECK struct error *accounts_install(struct counts *counts, struct account *account,
                                          bool family, enum meter_start start);
/* NULL if there is none, or it is a family's. */
struct account *accounts_find(const struct counts *counts, pid_t tid);
MUST_CHECK struct error *accounts_renumber(struct counts *counts, struct account *account,
                                           pid_t tid);
/* Turns the account of a thread that has exited into its row, and frees it. */
MUST_CHECK struct error *accounts_settle(struct counts *counts, struct account *account);
