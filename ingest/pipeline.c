#include "ingest/pipeline.h"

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
    live_deinit(&pipeline->live);
    stack_ids_clear(&pipeline->stack_ids);
    unwinder_deinit(&pipeline->unwinder);
    modules_deinit(&pipeline->modules);
    tasks_deinit(&pipeline->tasks);
    repair_deinit(&pipeline->repair);
}

struct error *pipeline_read_stacks(struct pipeline *pipeline, uint64_t stack_copy, int epoll_fd)
{
    pipeline->stack_copy = stack_copy;
    return live_start(&pipeline->live, epoll_fd);
}

void pipeline_drained(struct pipeline *pipeline)
{
    live_arm(&pipeline->live);
}

bool pipeline_remark_passes(const struct pipeline *pipeline, uint32_t remark)
{
    return pipeline->repair.told && remark == pipeline->repair_remark;
}

struct error *pipeline_start_afresh(struct pipeline *pipeline, held_list *old)
{
    pipeline->repair.told = false;
    stack_ids_clear(&pipeline->stack_ids);
    return modules_switch_profile(&pipeline->modules, pipeline->profile, old);
}

static struct error *mend(struct pipeline *pipeline, const struct record *record, bool *usable)
{
    bool told = pipeline->repair.told;
    TRY(repair_see(pipeline, &pipeline->repair, record, usable));
    if (pipeline->repair.told && !told)
        pipeline->repair_remark = *vec_last(&pipeline->profile->remarks);
    return NULL;
}

static struct error *add_mapping(struct pipeline *pipeline, const struct record *record)
{
    const struct mapping_record *mapped = &record->mapping;
    if (!mapped->executable)
        return NULL;
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        return modules_map_kernel(&pipeline->modules, mapped);
    struct mapping mapping = {.start = mapped->start, .end = mapped->start + mapped->size};
    pipeline->modules.time = record->time + pipeline->time_offset;
    TRY(modules_find(&pipeline->modules, record->pid, mapped, &mapping.module));
    mapping.bias = module_bias(mapping.module, mapped);
    struct process *process;
    TRY(tasks_process(&pipeline->tasks, record->pid, &process));
    return address_space_map(&process->space, &mapping);
}

static struct error *unwind(struct pipeline *pipeline, struct process *process,
                            const struct record *record)
{
    struct live_stacks *live = &pipeline->live;
    struct sample_context context = {&process->space, live_begin(live, record->tid, record->time),
                                     pipeline->foreign, process->loading};
    TRY(unwind_sample(&pipeline->unwinder, &context, record));
    struct unwound *unwound = &pipeline->unwinder.result;
    process->loading &= vec_last(&unwound->frames)->module == pipeline->modules.kernel;
    TRY(live_end(live, unwound->stack_used > pipeline->stack_copy / 4 * 3, unwound));
    if (!live->refusal || pipeline->told_refusal)
        return NULL;
    pipeline->told_refusal = true;
    return profile_add_remark(pipeline->profile,
                              "stacks deeper than the copy are cut, since prof may not read the "
                              "target's memory (%s); start the target from prof, or run as root",
                              strerror(live->refusal));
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
    TRY(unwind(pipeline, process, record));
    TRY(stack_ids_find(&pipeline->stack_ids, &pipeline->modules, thread, unwound, &sample.stack));
    pipeline->totals.samples++;
    pipeline->totals.ends[unwound->end]++;
    return pipeline->sink.add(pipeline->sink.context, &sample);
}

struct error *pipeline_handle(void *context, uint32_t event, const struct record *record)
{
    struct pipeline *pipeline = context;
    struct tasks *tasks = &pipeline->tasks;
    uint64_t time = record->time + pipeline->time_offset;
    bool usable = true;
    if (pipeline->repair.doubt_until || record->type == RECORD_GAP)
        TRY(mend(pipeline, record, &usable));
    if (!usable)
        return NULL;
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
