#include "ingest/pipeline.h"

#include "ingest/generated.h"
#include "ingest/interpreted_names.h"
#include "ingest/moved_text.h"
#include "ingest/proc_resync.h"
#include "ingest/sample_frames.h"
#include "ingest/stack_ids.h"
#include "profile/stack_edits.h"

struct pipeline {
    struct pipeline_options options;
    struct pipeline_output output;
    struct threads threads;
    struct modules *modules;
    struct resync resync;
    struct runtimes runtimes;
    struct generated generated;
    struct forgotten forgotten;
    struct moved_text moved_text;
    struct unwinder unwinder;
    struct stack_ids stack_ids;
    struct sample_totals totals;
    uint32_t last_stack;
    bool last_was_held;
    struct last_dropped {
        uint32_t tid, stack;
    } last_dropped[64]; /* by tid */
};

struct error *pipeline_create(const struct pipeline_options *options, struct pipeline **result)
{
    AUTO_FREE struct pipeline *pipeline = calloc(1, sizeof(*pipeline));
    TRY_ALLOC(pipeline);
    pipeline->options = *options;
    pipeline->threads.ignores_births = options->ignores_births;
    TRY(modules_create(&pipeline->options.host, options->warnings, &pipeline->modules));
    pipeline->generated =
        (struct generated){.host = options->host.jit_source ? &pipeline->options.host : NULL,
                           .modules = pipeline->modules,
                           .forgotten = &pipeline->forgotten,
                           .warnings = options->warnings,
                           .time_offset = options->time_offset};
    pipeline->resync = (struct resync){.host = &pipeline->options.host,
                                       .table = &pipeline->threads,
                                       .modules = pipeline->modules,
                                       .generated = &pipeline->generated,
                                       .time_offset = options->time_offset};
    bool native = options->native || !options->host.late_memory;
    pipeline->runtimes = (struct runtimes){.host = native ? NULL : &pipeline->options.host,
                                           .modules = pipeline->modules,
                                           .warnings = options->warnings};
    pipeline->unwinder = (struct unwinder){.kernel = modules_kernel(pipeline->modules),
                                           .unknown = modules_unknown(pipeline->modules)};
    *result = TAKE(pipeline);
    return NULL;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    stack_ids_deinit(&pipeline->stack_ids);
    unwinder_deinit(&pipeline->unwinder);
    vec_free(&pipeline->moved_text.suspects);
    runtimes_deinit(&pipeline->runtimes);
    generated_deinit(&pipeline->generated);
    forgotten_deinit(&pipeline->forgotten);
    resync_deinit(&pipeline->resync);
    threads_deinit(&pipeline->threads);
    modules_destroy(pipeline->modules);
    free(pipeline);
}

/* Interns the stack as if it had just been unwound, so that the new profile holds its files too. */
static struct error *carry_frames(struct pipeline *pipeline, const struct profile *old,
                                  const module_list *module_of_object, uint32_t *stack)
{
    struct unwound *unwound = &pipeline->unwinder.result;
    unwound->frames.len = 0;
    unwound->callers = NULL;
    unwound->end = old->stacks.at[*stack].end;
    for (uint32_t id = *stack; id >= STACK_ROOTS; id = old->stacks.at[id].parent) {
        const struct location *location = &old->locations.at[old->stacks.at[id].location];
        TRY(vec_push(&unwound->frames,
                     (struct unwound_frame){.module = module_of_object->at[location->object],
                                            .address = location->address,
                                            .provenance = old->stacks.at[id].provenance}));
    }
    uint32_t old_stack = *stack;
    TRY(stack_ids_find(&pipeline->stack_ids, 0, NULL, unwound, stack));
    return interpreted_carry_names(pipeline->output.profile, *stack, old, old_stack);
}

/* A stack may end in markers, which are objects without a module. */
// NOLINTNEXTLINE(misc-no-recursion): once for each marker
static struct error *carry_stack(struct pipeline *pipeline, const struct profile *old,
                                 const module_list *module_of_object, uint32_t *stack)
{
    if (*stack < STACK_ROOTS)
        return NULL;
    const struct stack *leaf = &old->stacks.at[*stack];
    uint32_t object = old->locations.at[leaf->location].object;
    if (object < module_of_object->len && module_of_object->at[object])
        return carry_frames(pipeline, old, module_of_object, stack);
    *stack = leaf->parent;
    TRY(carry_stack(pipeline, old, module_of_object, stack));
    return pipeline_add_marker(pipeline, profile_string(old, old->objects.at[object].path), stack);
}

struct error *pipeline_set_output(struct pipeline *pipeline, const struct pipeline_output *output,
                                  const stack_refs *carried)
{
    const struct profile *old = pipeline->output.profile;
    AUTO_VEC module_list module_of_object = {0};
    pipeline->output = *output;
    TRY(modules_set_output(pipeline->modules, output->profile,
                           output->profile->sources.at[output->source].start, &module_of_object));
    stack_ids_set_output(&pipeline->stack_ids, pipeline->modules, output->profile);
    generated_set_output(&pipeline->generated, output->profile, output->sink);
    runtimes_set_output(&pipeline->runtimes, output->profile);
    for (size_t i = 0; carried && i < carried->len; i++)
        TRY(carry_stack(pipeline, old, &module_of_object, carried->at[i]));
    return threads_set_output(&pipeline->threads, output->profile, output->source, output->sink);
}

struct error *pipeline_flush(struct pipeline *pipeline)
{
    TRY(generated_flush(&pipeline->generated));
    return threads_flush(&pipeline->threads);
}

bool pipeline_holds_samples(const struct pipeline *pipeline)
{
    return pipeline->generated.waiting.len > pipeline->generated.first_waiting;
}

void pipeline_forget_caches(struct pipeline *pipeline)
{
    pipeline->last_stack = STACK_WHOLE;
    stack_ids_set_output(&pipeline->stack_ids, pipeline->modules, pipeline->output.profile);
    generated_forget_stacks(&pipeline->generated);
    modules_forget_code(pipeline->modules);
}

struct error *pipeline_forget_profile(struct pipeline *pipeline)
{
    AUTO_VEC module_list module_of_object = {0};
    TRY(modules_forget_objects(pipeline->modules, &module_of_object));
    TRY(forgotten_keep_unnamed(&pipeline->forgotten, pipeline->output.profile, &module_of_object));
    generated_forget_profile(&pipeline->generated);
    return threads_forget_strings(&pipeline->threads);
}

struct error *pipeline_end_output(struct pipeline *pipeline)
{
    TRY(generated_finish(&pipeline->generated));
    return forgotten_recall_all(&pipeline->forgotten, pipeline->modules, pipeline->output.profile);
}

struct error *pipeline_list_held(const struct pipeline *pipeline, held_list *held)
{
    return modules_list_held(pipeline->modules, held);
}

static struct error *resync_sample(struct pipeline *pipeline, const struct record *record,
                                   bool *lacks_mappings)
{
    bool mapped;
    struct process *process;
    TRY(threads_process(&pipeline->threads, record->pid, &process));
    size_t known = process->space.len;
    TRY(resync_see_sample(&pipeline->resync, record, &mapped));
    TRY(threads_process(&pipeline->threads, record->pid, &process));
    for (size_t i = 0; process->space.len != known && i < process->space.len; i++)
        TRY(runtimes_see_mapping(&pipeline->runtimes, record->pid, &process->space.at[i]));
    *lacks_mappings = !mapped;
    if (mapped || warnings_have(pipeline->options.warnings, WARNING_MAPPINGS_LOST))
        return NULL;
    return warnings_add(pipeline->options.warnings, WARNING_MAPPINGS_LOST,
                        "mapping records came faster than prof could read them, so some "
                        "samples have no names or callers; /proc gave those of later ones");
}

/* The stack is NO_ID if the runtime knows no frame. */
static struct error *find_dropped_stack(struct pipeline *pipeline,
                                        const struct sample_context *context,
                                        const struct record *record, struct found_stack *found)
{
    struct unwound *unwound = &pipeline->unwinder.result;
    found->stack = NO_ID;
    TRY(unwind_dropped_sample(&pipeline->unwinder, context, record));
    if (!unwound->frames.len)
        return NULL;
    found->end = unwound->end;
    TRY(stack_ids_find(&pipeline->stack_ids, found->thread, context->space, unwound,
                       &found->stack));
    return pipeline_add_marker(pipeline, "[kernel]", &found->stack);
}

struct error *pipeline_find_stack(struct pipeline *pipeline, const struct record *record,
                                  enum sample_origin origin, struct found_stack *found)
{
    const struct host *host = &pipeline->options.host;
    found->lacks_mappings = false;
    if (pipeline->resync.gap_end)
        TRY(resync_sample(pipeline, record, &found->lacks_mappings));
    struct process *process;
    TRY(threads_get(&pipeline->threads, record->pid, record->tid,
                    record->time + pipeline->options.time_offset, &found->thread));
    TRY(threads_process(&pipeline->threads, record->pid, &process));

    TRY(moved_text_settle(&pipeline->moved_text, host, &process->space, record->pid));

    struct sample_context context = {
        .space = &process->space,
        .memory = host->late_memory ? host->late_memory(record->pid) : (struct memory_reader){0},
        .foreign = pipeline->options.foreign,
        .loading = process->loading,
        .paths = &pipeline->stack_ids.paths,
        .runtime = runtimes_find(&pipeline->runtimes, record->pid),
    };
    if (record->sample.was_dropped)
        return find_dropped_stack(pipeline, &context, record, found);
    TRY(unwind_sample(&pipeline->unwinder, &context, record));
    struct unwound *unwound = &pipeline->unwinder.result;
    process->loading &= vec_last(&unwound->frames)->module == pipeline->unwinder.kernel;
    if (host->see_stack && origin == SAMPLE_ON_CPU)
        TRY(host->see_stack(host->context, record, unwound));
    /* /proc gives only two registers, so the reason for a cut would mislead. */
    if (record->sample.lacks_registers && stack_end_is_cut(unwound->end))
        unwound->end = STACK_CUT_WAIT_UNSEEN;
    if (unwound->end == STACK_CUT_COPY && !record->sample.stack_size)
        unwound->end = STACK_CUT_EMPTY_COPY;
    found->end = unwound->end;
    TRY(generated_claim_frames(&pipeline->generated, &process->space, record->pid,
                               record->time + pipeline->options.time_offset, unwound));
    return stack_ids_find(&pipeline->stack_ids, found->thread, &process->space, unwound,
                          &found->stack);
}

struct error *pipeline_add_marker(struct pipeline *pipeline, const char *name, uint32_t *stack)
{
    return stack_add_marker(pipeline->output.profile, name, stack);
}

uint32_t pipeline_trim_kernel(const struct pipeline *pipeline, uint32_t stack, uint64_t start,
                              uint64_t end)
{
    return stack_trim_kernel(pipeline->output.profile, stack, start, end);
}

struct error *pipeline_add_sample(struct pipeline *pipeline, uint32_t thread, struct sample sample)
{
    TRY(threads_task(&pipeline->threads, thread, &sample.task));
    return generated_add_sample(&pipeline->generated, pipeline_thread(pipeline, thread)->pid,
                                sample);
}

struct error *pipeline_add_count(struct pipeline *pipeline, struct count count)
{
    if (count.owner == COUNT_OF_THREAD)
        count.id = pipeline->threads.all.at[count.id].number;
    return pipeline->output.sink.add_count(pipeline->output.sink.context, &count);
}

struct error *pipeline_add_rest(struct pipeline *pipeline, struct thread_rest rest)
{
    rest.thread = pipeline->threads.all.at[rest.thread].number;
    return pipeline->output.sink.add_rest(pipeline->output.sink.context, &rest);
}

struct error *pipeline_add_wait(struct pipeline *pipeline, uint32_t thread, struct wait wait)
{
    TRY(threads_task(&pipeline->threads, thread, &wait.task));
    TRY(generated_rename(&pipeline->generated, pipeline_thread(pipeline, thread)->pid, wait.from,
                         &wait.stack));
    return pipeline->output.sink.add_wait(pipeline->output.sink.context, &wait);
}

struct error *pipeline_add_waker(struct pipeline *pipeline, uint32_t thread, uint32_t stack,
                                 uint32_t *waker)
{
    struct waker added = {.stack = stack};
    TRY(threads_task(&pipeline->threads, thread, &added.task));
    TRY(generated_rename(&pipeline->generated, pipeline_thread(pipeline, thread)->pid,
                         pipeline->generated.latest, &added.stack));
    return profile_add_waker(pipeline->output.profile, added, waker);
}

struct error *pipeline_set_parent(struct pipeline *pipeline, uint32_t pid, uint32_t parent)
{
    struct process *process;
    TRY(threads_process(&pipeline->threads, pid, &process));
    process->ppid = parent;
    return NULL;
}

struct error *pipeline_set_command(struct pipeline *pipeline, uint32_t pid, const char *command)
{
    return threads_set_command(&pipeline->threads, pid, command);
}

/* A dropped sample comes a little out of order, and so perhaps after its thread's end or file's. */
static bool is_overtaken(const struct pipeline *pipeline, const struct record *record)
{
    const struct pipeline_output *output = &pipeline->output;
    uint32_t thread = pipeline_find_thread(pipeline, record->tid);
    return thread == NO_ID || pipeline_thread(pipeline, thread)->end ||
           record->time + pipeline->options.time_offset <
               output->profile->sources.at[output->source].start;
}

/* The gap was in the kernel, but in which call is known only if it is the same at both ends. */
static uint64_t weight_of_dropped(struct pipeline *pipeline, const struct record *record,
                                  uint32_t stack)
{
    struct last_dropped *last =
        &pipeline->last_dropped[record->tid % ARRAY_SIZE(pipeline->last_dropped)];
    bool same_call = last->tid == record->tid && last->stack == stack;
    *last = (struct last_dropped){.tid = record->tid, .stack = stack};
    return record->sample.period + (same_call ? record->sample.gap : 0);
}

static struct error *handle_sample(struct pipeline *pipeline, uint32_t event,
                                   const struct record *record)
{
    if (record->sample.was_dropped && is_overtaken(pipeline, record))
        return NULL;
    struct found_stack found;
    TRY(pipeline_find_stack(pipeline, record, SAMPLE_ON_CPU, &found));
    if (found.stack == NO_ID)
        return NULL;
    struct sample sample = {.time = record->time + pipeline->options.time_offset,
                            .weight = record->sample.period,
                            .stack = found.stack,
                            .event = (uint16_t)event,
                            .cpu = sample_cpu(record->cpu),
                            .burst_part = record->sample.burst_part,
                            .burst = record->sample.burst};
    if (record->sample.was_dropped)
        sample.weight = weight_of_dropped(pipeline, record, found.stack);
    pipeline->last_stack = found.stack;
    pipeline->last_was_held = record->sample.snapshot && !record->sample.was_dropped;
    pipeline->totals.samples++;
    const struct unwound *unwound = &pipeline->unwinder.result;
    pipeline->totals.frames +=
        unwound->frames.len + (unwound->callers ? unwound->callers->count : 0);
    pipeline->totals.ends[found.end]++;
    if (pipeline->options.see_sample)
        TRY(pipeline->options.see_sample(pipeline->options.context, found.thread, &sample));
    return pipeline_add_sample(pipeline, found.thread, sample);
}

const struct profile *pipeline_profile(const struct pipeline *pipeline)
{
    return pipeline->output.profile;
}

uint32_t pipeline_last_callers(const struct pipeline *pipeline)
{
    uint32_t stack = pipeline_trim_kernel(pipeline, pipeline->last_stack, 0, UINT64_MAX);
    return stack < STACK_ROOTS ? stack : pipeline->output.profile->stacks.at[stack].parent;
}

bool pipeline_last_was_held(const struct pipeline *pipeline)
{
    return pipeline->last_was_held;
}

static struct error *end_program(struct pipeline *pipeline, uint32_t pid)
{
    moved_text_forget(&pipeline->moved_text, pid);
    TRY(generated_end(&pipeline->generated, pid));
    return runtimes_end(&pipeline->runtimes, pid);
}

static struct error *handle_fork(struct pipeline *pipeline, const struct record *record,
                                 uint64_t time)
{
    struct threads *threads = &pipeline->threads;
    TRY(threads_fork(threads, record->pid, record->tid, record->parent.pid, record->parent.tid,
                     time));
    if (record->pid == record->parent.pid || threads->ignores_births)
        return NULL;
    struct process *child;
    TRY(threads_process(threads, record->pid, &child));
    TRY(generated_fork(&pipeline->generated, &child->space, record->pid, record->parent.pid, time));
    return runtimes_fork(&pipeline->runtimes, record->pid, record->parent.pid);
}

static struct error *handle_task_record(struct pipeline *pipeline, const struct record *record)
{
    struct threads *threads = &pipeline->threads;
    uint64_t time = record->time + pipeline->options.time_offset;
    struct process *process;
    uint32_t thread;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (!record->mapping.executable)
            return NULL;
        TRY(threads_process(threads, record->pid, &process));
        if (pipeline->options.host.late_memory)
            TRY(moved_text_see_mapping(&pipeline->moved_text, &process->space, record->pid,
                                       &record->mapping));
        TRY(modules_map(pipeline->modules, &process->space, record->pid, &record->mapping, time));
        TRY(generated_see_mapping(&pipeline->generated, &process->space, record->pid,
                                  &record->mapping, time));
        return runtimes_see_mapping(&pipeline->runtimes, record->pid,
                                    address_space_find(&process->space, record->mapping.start));
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
            TRY(threads_exec(threads, record->pid, time));
            TRY(end_program(pipeline, record->pid));
        }
        return threads_rename(threads, record->pid, record->tid, record->name, time);
    case PERF_RECORD_FORK:
        return handle_fork(pipeline, record, time);
    case PERF_RECORD_EXIT:
        TRY(threads_get(threads, record->pid, record->tid, time, &thread));
        TRY(threads_end(threads, thread, time));
        TRY(threads_process(threads, record->pid, &process));
        return process->living ? NULL : end_program(pipeline, record->pid);
    default:
        return NULL;
    }
}

struct error *pipeline_handle(void *context, uint32_t event, const struct record *record)
{
    struct pipeline *pipeline = context;
    if (record->type == PERF_RECORD_SAMPLE)
        return handle_sample(pipeline, event, record);
    pipeline->totals.throttles += record->type == PERF_RECORD_THROTTLE;
    /* A file can hold a record of any type, and has no /proc to fill a gap from. */
    if (record->type == RECORD_GAP && pipeline->options.host.read_mappings) {
        resync_open_gap(&pipeline->resync, record->gap_end);
        TRY(runtimes_end_all(&pipeline->runtimes));
    }
    bool usable = true;
    if (pipeline->resync.gap_end)
        TRY(resync_see_task_record(&pipeline->resync, record, &usable));
    return usable ? handle_task_record(pipeline, record) : NULL;
}

const struct sample_totals *pipeline_totals(const struct pipeline *pipeline)
{
    return &pipeline->totals;
}

const id_vec *pipeline_threads(const struct pipeline *pipeline)
{
    return &pipeline->threads.by_birth;
}

const struct thread_info *pipeline_thread(const struct pipeline *pipeline, uint32_t thread)
{
    return &pipeline->threads.all.at[thread].info;
}

uint32_t pipeline_find_thread(const struct pipeline *pipeline, uint32_t tid)
{
    return threads_find(&pipeline->threads, tid);
}

struct error *pipeline_get_thread(struct pipeline *pipeline, uint32_t pid, uint32_t tid,
                                  uint64_t time, uint32_t *thread)
{
    return threads_get(&pipeline->threads, pid, tid, time, thread);
}

uint32_t pipeline_present_tid(const struct pipeline *pipeline, uint32_t thread)
{
    return threads_present_tid(&pipeline->threads, thread);
}

struct error *pipeline_end_thread(struct pipeline *pipeline, uint32_t thread, uint64_t time)
{
    return threads_end(&pipeline->threads, thread, time);
}

struct error *pipeline_find_needed(const struct pipeline *pipeline, thread_set *needed)
{
    return threads_find_needed(&pipeline->threads, needed);
}

struct error *pipeline_drop_threads(struct pipeline *pipeline, const thread_set *needed)
{
    return threads_drop(&pipeline->threads, needed);
}

struct error *pipeline_release_files(struct pipeline *pipeline, uint64_t named)
{
    vec_for_each (process, &pipeline->threads.processes)
        modules_mark_used(&process->space);
    runtimes_mark_used(&pipeline->runtimes);
    moved_text_mark_used(&pipeline->moved_text);
    return modules_release_idle(pipeline->modules, named);
}
