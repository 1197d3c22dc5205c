#include "unwind/runtimes/hotspot/hotspot.h"

#include "symbols/elf/named_symbol.h"
#include "unwind/runtimes/hotspot/java_frames.h"

/* Code and classes that the JVM has freed are never asked for again, so nothing would tell that
 * their entries can go. Everything is forgotten now and then, and what is hot is read anew. */
#define CACHE_LIFETIME (20 * NS_PER_S)
enum { MOST_CACHED_BYTES = 64 * MIB };

struct jvm {
    const struct runtime_process *process;
    struct vm_symbols symbols;
    enum vm_status status;
    uint64_t first_tried, tried; /* when the layout was found unreadable */
    bool warned;
    uint64_t cleared; /* when the metadata were last forgotten */
    struct metadata metadata;
};

static bool recognizes(const struct elf_file *file)
{
    return elf_file_find_export(file, "gHotSpotVMStructs").address != 0;
}

static uint64_t find_symbol(const void *context, const char *name)
{
    const struct mapping *mapping = context;
    uint64_t address = elf_file_find_symbol(mapping->module->file, name).address;
    return address ? address + mapping->bias : 0;
}

struct error *hotspot_create(const struct runtime_process *process, struct vm_symbols symbols,
                             void **state)
{
    struct jvm *jvm = malloc(sizeof(*jvm));
    TRY_ALLOC(jvm);
    *jvm = (struct jvm){
        .process = process,
        .symbols = symbols,
        .metadata = {.vm = {.memory = process->memory}, .history = {.clock = process->now}}};
    *state = jvm;
    return NULL;
}

static struct error *create(const struct runtime_process *process, void **state)
{
    *state = NULL;
    if (!arch_can_trace)
        return warnings_add(process->warnings, WARNING_NAMES_MISSING,
                            "prof reads Java's frames on x86-64 only, so process %u has native "
                            "frames alone",
                            process->pid);
    return hotspot_create(
        process, (struct vm_symbols){.find = find_symbol, .context = &process->mapping}, state);
}

static void destroy(void *state)
{
    struct jvm *jvm = state;
    metadata_clear(&jvm->metadata);
    free(jvm);
}

/* Comes when generated code has run, and so after the JVM has filled in its tables. */
static struct error *read_layout(struct jvm *jvm)
{
    struct vm *vm = &jvm->metadata.vm;
    jvm->tried = jvm->process->now();
    jvm->status = vm_read_layout(vm, &jvm->symbols);
    if (!jvm->first_tried)
        jvm->first_tried = jvm->tried;
    /* A process that still gives samples after a failed read has not simply exited. */
    if (jvm->status == VM_UNREADABLE && jvm->tried - jvm->first_tried > NS_PER_S / 10 &&
        !jvm->warned) {
        jvm->warned = true;
        return warnings_add(jvm->process->warnings, WARNING_NAMES_MISSING,
                            "prof may not read the memory of the JVM in process %u, so it has "
                            "native frames alone; start it under prof, or run prof as root",
                            jvm->process->pid);
    }
    if (jvm->status != VM_UNKNOWN)
        return NULL;
    return warnings_add(jvm->process->warnings, WARNING_NAMES_MISSING,
                        "process %u runs a JVM of version %u that prof cannot read, so it has "
                        "native frames alone; prof reads HotSpot 17, 21 and 25",
                        jvm->process->pid, vm->version);
}

static void begin_sample(struct jvm *jvm, uint64_t time)
{
    struct metadata *metadata = &jvm->metadata;
    history_begin_sample(&metadata->history, &metadata->vm, time);
    if (metadata->history.now - jvm->cleared < CACHE_LIFETIME &&
        metadata->code.bytes + metadata->methods.bytes < MOST_CACHED_BYTES)
        return;
    metadata_clear(metadata);
    jvm->cleared = metadata->history.now;
}

static struct error *take_step(void *state, const struct runtime_sample *sample, struct step *step)
{
    struct jvm *jvm = state;
    struct metadata *metadata = &jvm->metadata;
    bool in_file = step->mapping && step->mapping->module->file;
    if (jvm->status == VM_UNREADABLE && step->mapping && !in_file && sample->time > jvm->tried)
        TRY(read_layout(jvm));
    if (jvm->status != VM_KNOWN)
        return NULL;
    /* Also for the collector's samples, which show soonest when classes were unloaded. */
    if (sample->time != metadata->history.sampled)
        begin_sample(jvm, sample->time);
    step->out->reads_late = true;
    if (in_file || !code_cache_heap(&metadata->code, &metadata->vm, step->ip))
        return NULL;
    return step_java_frame(metadata, sample, step);
}

const struct runtime hotspot_runtime = {
    .object = "[java]",
    .recognizes = recognizes,
    .create = create,
    .destroy = destroy,
    .step = take_step,
};
