#include "record/pipeline.h"

struct error *pipeline_init(struct pipeline *pipeline, struct profile *profile, uint32_t source,
                            struct sample_sink sink)
{
    *pipeline = (struct pipeline){
        .profile = profile,
        .sink = sink,
        .tasks = {.profile = profile, .source = source},
    };
    pipeline->unwinder.modules = &pipeline->modules;
    return modules_init(&pipeline->modules, profile);
}

void pipeline_deinit(struct pipeline *pipeline)
{
    unwinder_deinit(&pipeline->unwinder);
    modules_deinit(&pipeline->modules);
    tasks_deinit(&pipeline->tasks);
}

static struct error *add_mapping(struct pipeline *pipeline, const struct record *record)
{
    const struct mapping_record *mapped = &record->mapping;
    if (!mapped->executable)
        return NULL;
    struct mapping mapping = {.start = mapped->start, .end = mapped->start + mapped->size};
    TRY(modules_find(&pipeline->modules, record->pid, mapped, &mapping.module));
    mapping.bias = module_bias(mapping.module, mapped);
    struct process *process;
    TRY(tasks_process(&pipeline->tasks, record->pid, &process));
    return space_map(&process->space, &mapping);
}

static struct error *intern_stack(struct pipeline *pipeline, const struct unwound *unwound,
                                  uint32_t *stack)
{
    *stack = unwound->end;
    for (size_t i = unwound->frames.len; i-- > 0;) {
        const struct unwound_frame *frame = &unwound->frames.at[i];
        uint32_t location;
        TRY(modules_locate(&pipeline->modules, frame->module, frame->address, &location));
        TRY(profile_add_stack(pipeline->profile, *stack, location, frame->inferred, stack));
    }
    return NULL;
}

static struct error *add_sample(struct pipeline *pipeline, uint32_t event,
                                const struct record *record, uint64_t time)
{
    struct sample sample = {time, record->sample.period, event, .cpu = record->cpu};
    uint32_t thread;
    struct process *process;
    TRY(tasks_thread(&pipeline->tasks, record->pid, record->tid, time, &thread));
    TRY(tasks_task(&pipeline->tasks, thread, &sample.task));
    TRY(tasks_process(&pipeline->tasks, record->pid, &process));

    const struct unwound *unwound = &pipeline->unwinder.result;
    TRY(unwind_sample(&pipeline->unwinder, &process->space, record));
    TRY(intern_stack(pipeline, unwound, &sample.stack));
    pipeline->totals.samples++;
    pipeline->totals.ends[unwound->end]++;
    return pipeline->sink.add(pipeline->sink.context, &sample);
}

struct error *pipeline_handle(void *context, uint32_t event, const struct record *record)
{
    struct pipeline *pipeline = context;
    struct tasks *tasks = &pipeline->tasks;
    uint64_t time = record->time + pipeline->time_offset;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return add_sample(pipeline, event, record, time);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return add_mapping(pipeline, record);
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            TRY(tasks_exec(tasks, record->pid, time));
        return tasks_rename(tasks, record->pid, record->tid, record->name, time);
    case PERF_RECORD_FORK:
        return tasks_fork(tasks, record->pid, record->tid, record->parent.pid, record->parent.tid,
                          time);
    case PERF_RECORD_EXIT:
        return tasks_exit(tasks, record->pid, record->tid, time);
    case PERF_RECORD_THROTTLE:
        pipeline->profile->losses[LOSS_THROTTLES]++;
        return NULL;
    default:
        return NULL;
    }
}
