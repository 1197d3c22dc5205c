#include "ingest/runtimes.h"

#include "ingest/interpreted_names.h"
#include "ingest/known_runtimes.h"

struct process_runtime {
    struct runtime_process process; /* first, so that either pointer gives the other */
    const struct runtime *runtime;
    void *state; /* NULL for a version that cannot be read */
    struct runtimes *table;
    struct unwind_module *module; /* of its frames; NULL until the present profile has one */
};

static void destroy(struct process_runtime *entry)
{
    if (entry->state)
        entry->runtime->destroy(entry->state);
    free(entry);
}

void runtimes_deinit(struct runtimes *runtimes)
{
    vec_for_each (entry, &runtimes->all)
        destroy(*entry);
    vec_free(&runtimes->all);
    id_map_deinit(&runtimes->of_pid);
    vec_free(&runtimes->walked);
}

void runtimes_set_output(struct runtimes *runtimes, struct profile *profile)
{
    runtimes->profile = profile;
    vec_for_each (entry, &runtimes->all)
        (*entry)->module = NULL;
}

static struct process_runtime *entry_of(const struct runtimes *runtimes, uint32_t pid)
{
    uint32_t at = runtimes->all.len ? id_map_get(&runtimes->of_pid, pid) : NO_ID;
    return at == NO_ID ? NULL : runtimes->all.at[at];
}

struct process_runtime *runtimes_find(const struct runtimes *runtimes, uint32_t pid)
{
    struct process_runtime *entry = entry_of(runtimes, pid);
    return entry && entry->state ? entry : NULL;
}

static struct error *set_capture(const struct runtime_process *process,
                                 const struct capture *capture)
{
    const struct host *host = ((const struct process_runtime *)process)->table->host;
    return host->set_capture ? host->set_capture(host->context, process->pid, capture) : NULL;
}

struct error *runtimes_see_mapping(struct runtimes *runtimes, uint32_t pid,
                                   const struct mapping *mapping)
{
    const struct runtime *runtime =
        runtimes->host && mapping ? runtime_of_module(mapping->module) : NULL;
    if (!runtime || entry_of(runtimes, pid))
        return NULL;
    TRY(vec_reserve(&runtimes->all, runtimes->all.len + 1));
    struct process_runtime *entry = malloc(sizeof(*entry));
    TRY_ALLOC(entry);
    *entry = (struct process_runtime){.process = {.pid = pid,
                                                  .mapping = *mapping,
                                                  .memory = runtimes->host->late_memory(pid),
                                                  .warnings = runtimes->warnings,
                                                  .now = runtimes->host->now,
                                                  .set_capture = set_capture},
                                      .runtime = runtime,
                                      .table = runtimes};
    snprintf(entry->process.file_name, sizeof(entry->process.file_name), "%s",
             base_name(modules_path(runtimes->modules, mapping->module)));
    runtimes->all.at[runtimes->all.len++] = entry;
    TRY(id_map_put(&runtimes->of_pid, pid, (uint32_t)runtimes->all.len - 1));
    return runtime->create(&entry->process, &entry->state);
}

struct error *runtimes_fork(struct runtimes *runtimes, uint32_t pid, uint32_t parent)
{
    TRY(runtimes_end(runtimes, pid)); /* in case an exit was lost */
    const struct process_runtime *entry = runtimes_find(runtimes, parent);
    return entry ? runtimes_see_mapping(runtimes, pid, &entry->process.mapping) : NULL;
}

struct error *runtimes_end(struct runtimes *runtimes, uint32_t pid)
{
    struct process_runtime *entry = entry_of(runtimes, pid);
    if (!entry)
        return NULL;
    TRY(set_capture(&entry->process, NULL));
    uint32_t at = id_map_get(&runtimes->of_pid, pid);
    id_map_remove(&runtimes->of_pid, pid);
    runtimes->all.at[at] = runtimes->all.at[--runtimes->all.len];
    destroy(entry);
    if (at == runtimes->all.len)
        return NULL;
    return id_map_put(&runtimes->of_pid, runtimes->all.at[at]->process.pid, at);
}

struct error *runtimes_end_all(struct runtimes *runtimes)
{
    while (runtimes->all.len)
        TRY(runtimes_end(runtimes, (*vec_last(&runtimes->all))->process.pid));
    return NULL;
}

void runtimes_mark_used(const struct runtimes *runtimes)
{
    vec_for_each (entry, &runtimes->all)
        modules_mark_used(&(address_space){.at = &(*entry)->process.mapping, .len = 1});
}

static struct error *add_frame(const struct runtime_sample *sample,
                               const struct interpreted_frame *frame, struct unwound *out)
{
    struct process_runtime *entry = sample->context;
    const struct runtimes *table = entry->table;
    if (!entry->module)
        TRY(modules_interpreted(table->modules, entry->runtime->object, &entry->module));
    struct unwound_frame added = {.module = entry->module};
    TRY(interpreted_name(table->modules, table->profile, entry->module, frame, &added.address));
    return vec_push(&out->frames, added);
}

struct runtime_walk {
    struct process_runtime *entry;
    struct runtime_sample sample;
    size_t first;              /* the place of the first user frame */
    struct walked_frame place; /* the registers at the last step */
};

/* Frames that were added since the last step have that step's registers. */
static struct error *note_walked(struct runtime_walk *walk, const struct unwound *out)
{
    walked_frames *walked = &walk->entry->table->walked;
    walked->len = MIN(walked->len, out->frames.len - walk->first);
    while (walk->first + walked->len < out->frames.len) {
        walk->place.frame = out->frames.at[walk->first + walked->len];
        TRY(vec_push(walked, walk->place));
    }
    return NULL;
}

static struct error *take_step(void *context, struct step *step)
{
    struct runtime_walk *walk = context;
    const struct runtime *runtime = walk->entry->runtime;
    if (runtime->rewrite) {
        TRY(note_walked(walk, step->out));
        walk->place = (struct walked_frame){.ip = step->ip, .sp = step->sp, .fp = step->fp};
    }
    return runtime->step ? runtime->step(walk->entry->state, &walk->sample, step) : NULL;
}

static struct error *rewrite(struct runtime_walk *walk, struct unwound *out)
{
    struct process_runtime *entry = walk->entry;
    TRY(note_walked(walk, out));
    out->frames.len = walk->first;
    TRY(entry->runtime->rewrite(entry->state, &walk->sample, &entry->table->walked, out));
    /* What a native frame called may be glue that the runtime has left out on purpose. */
    for (size_t i = walk->first + 1; i < out->frames.len; i++)
        out->frames.at[i].in_call &= out->frames.at[i - 1].module->file != NULL;
    return NULL;
}

struct error *runtime_find_start(struct process_runtime *entry, struct user_state *state)
{
    if (entry->runtime->find_registers)
        TRY(entry->runtime->find_registers(entry->state, state->snapshot, &state->registers));
    uint64_t sp = state->registers.at[host_arch.sp];
    struct memory_bytes part = snapshot_find_longest(state->snapshot, sp);
    if (part.at) {
        state->stack = part.at + (sp - part.start);
        state->stack_size = part.size - (sp - part.start);
    }
    return NULL;
}

struct error *runtime_walk(struct process_runtime *entry, struct walker *walker,
                           const struct user_state *state, const struct record *record,
                           struct unwound *out)
{
    struct runtime_walk walk = {
        .entry = entry,
        .sample = {.tid = record->tid,
                   .time = record->time,
                   .space = state->space,
                   .registers = &state->registers,
                   .copy = {.at = state->stack,
                            .start = state->registers.at[host_arch.sp],
                            .size = state->stack_size},
                   .snapshot = record->sample.snapshot,
                   .add_frame = add_frame,
                   .context = entry},
        .first = out->frames.len,
    };
    struct user_state stepped = *state;
    stepped.stepper = &(struct step_hook){.step = take_step, .context = &walk};
    stepped.chain = (struct fp_chain){0};
    entry->table->walked.len = 0;
    TRY(walk_stack(walker, &stepped, out));
    if (entry->runtime->rewrite)
        TRY(rewrite(&walk, out));
    if (out->frames.len > MAX_STACK_DEPTH) {
        out->frames.len = MAX_STACK_DEPTH;
        out->end = STACK_CUT_DEPTH;
    }
    return NULL;
}
