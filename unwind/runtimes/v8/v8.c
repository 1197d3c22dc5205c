#include "unwind/runtimes/v8/v8.h"

#include "unwind/runtimes/v8/frames.h"

static void destroy(void *walker)
{
    v8_walker_deinit(walker);
    free(walker);
}

static struct error *create(const struct runtime_process *process, void **state)
{
    struct v8_layout layout;
    const char *obstacle = v8_read_layout(process->mapping.module->file, &layout);
    *state = NULL;
    if (obstacle)
        return warnings_add(process->warnings, WARNING_NAMES_MISSING,
                            "JavaScript in V8 %d.%d has only native frames, because %s; node "
                            "--perf-basic-prof names its compiled functions",
                            layout.offsets.major, layout.offsets.minor, obstacle);
    struct v8_walker *walker = malloc(sizeof(*walker));
    TRY_ALLOC(walker);
    *walker =
        (struct v8_walker){.module = process->mapping.module,
                           .cache = {.reader.heap = {.memory = process->memory, .layout = layout},
                                     .now = process->now}};
    *state = walker;
    return NULL;
}

/* Most children of a fork call exec before they run any JavaScript, so this waits for a sample. */
static struct error *survey(struct v8_walker *walker)
{
    walker->surveyed = true;
    TRY(v8_builtins_init(&walker->builtins, walker->module->file));
    walker->cache.reader.instruction_sizes = walker->builtins.instruction_sizes;
    walker->cache.reader.instruction_count = walker->builtins.instruction_count;
    return NULL;
}

static struct error *take_step(void *state, const struct runtime_sample *sample, struct step *step)
{
    struct v8_walker *walker = state;
    if (!walker->surveyed)
        TRY(survey(walker));
    return v8_step(walker, sample, step);
}

const struct runtime v8_runtime = {.object = "[javascript]",
                                   .recognizes = v8_is_in,
                                   .create = create,
                                   .destroy = destroy,
                                   .step = take_step};
