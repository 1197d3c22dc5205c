#include "ingest/generated.h"

#define LONGEST_WAIT (10 * NS_PER_S)
/* Records of a process, and samples from before the present, may come for this long. */
#define STRAGGLING (2 * NS_PER_S)

enum { MOST_WAITING = 1 << 20 };

/* A location that waits for a name, perhaps for longer than the profile remembers it. */
struct unnamed {
    uint32_t object; /* in `forgotten` */
    uint64_t address;
    uint64_t time; /* of its first sample */
};

struct generator {
    uint32_t pid;
    uint64_t since, ended; /* the second is 0 while it runs */
    struct jit_log *log;
    bool maps_unknown_files;
    VEC(struct unnamed) unnamed;
    struct id_map is_unnamed; /* by location_key() */
};

static void forget_unnamed(struct generator *generator)
{
    vec_free(&generator->unnamed);
    id_map_deinit(&generator->is_unnamed);
}

static void generator_destroy(struct generator *generator)
{
    jit_log_destroy(generator->log);
    forget_unnamed(generator);
    free(generator);
}

void generated_deinit(struct generated *generated)
{
    vec_for_each (generator, &generated->generators)
        generator_destroy(*generator);
    vec_free(&generated->generators);
    id_map_deinit(&generated->generator_of_pid);
    jit_namer_deinit(&generated->namer);
    vec_free(&generated->renamed);
    vec_free(&generated->path);
    vec_free(&generated->waiting);
}

void generated_set_output(struct generated *generated, struct profile *profile,
                          struct profile_sink sink)
{
    vec_for_each (generator, &generated->generators)
        forget_unnamed(*generator);
    jit_namer_deinit(&generated->namer);
    generated->namer = (struct jit_namer){.profile = profile, .warnings = generated->warnings};
    generated->sink = sink;
    generated_forget_stacks(generated);
}

void generated_forget_stacks(struct generated *generated)
{
    vec_free(&generated->renamed);
}

void generated_forget_profile(struct generated *generated)
{
    jit_namer_deinit(&generated->namer);
}

static struct generator *find_generator(const struct generated *generated, uint32_t pid)
{
    uint32_t at = generated->generators.len ? id_map_get(&generated->generator_of_pid, pid) : NO_ID;
    return at == NO_ID ? NULL : generated->generators.at[at];
}

static uint64_t now(const struct generated *generated)
{
    return generated->host->now() + generated->time_offset;
}

/* ---- Names ---- */

static uint64_t location_key(const struct profile *profile, uint32_t id)
{
    const struct location *location = &profile->locations.at[id];
    const struct object *object = &profile->objects.at[location->object];
    return hash_mix(hash_mix(location->address, object->load_stamp), object->generated_at);
}

static bool is_unnamed(const struct generator *generator, const struct profile *profile,
                       uint32_t location)
{
    return generator->unnamed.len &&
           id_map_get(&generator->is_unnamed, location_key(profile, location)) != NO_ID;
}

static struct error *name_late(struct generated *generated, struct generator *generator,
                               struct unnamed unnamed, struct jit_answer answer)
{
    struct profile *profile = generated->namer.profile;
    uint32_t location;
    TRY(forgotten_recall_object(generated->forgotten, profile, &unnamed.object));
    TRY(profile_add_location(profile, unnamed.object, unnamed.address, &location));
    id_map_remove(&generator->is_unnamed, location_key(profile, location));
    return jit_name_location(&generated->namer, location, answer);
}

static struct error *name_unnamed(struct generated *generated, struct generator *generator,
                                  bool last_chance)
{
    size_t kept = 0;
    vec_for_each (unnamed, &generator->unnamed) {
        struct jit_answer answer =
            jit_log_find(generator->log, unnamed->address, unnamed->time, last_chance);
        if (answer.code)
            TRY(name_late(generated, generator, *unnamed, answer));
        else
            generator->unnamed.at[kept++] = *unnamed;
    }
    generator->unnamed.len = kept;
    if (!last_chance || !kept)
        return NULL;
    return warnings_add(generated->warnings, WARNING_NAMES_MISSING, JIT_NO_NAMES_WARNING);
}

static struct error *read_up_to(struct generated *generated, struct generator *generator,
                                uint64_t time)
{
    if (generator->ended || time <= generator->log->looked)
        return NULL;
    bool grew;
    TRY(jit_log_read(generator->log, now(generated), &grew, generated->warnings));
    generated->version += grew;
    return grew ? name_unnamed(generated, generator, false) : NULL;
}

static bool is_generated(const struct profile *profile, uint32_t location)
{
    const struct object *object = &profile->objects.at[profile->locations.at[location].object];
    return object->kind == OBJECT_ANONYMOUS && !object->generated_at;
}

static struct error *rename_location(struct generated *generated, struct generator *generator,
                                     uint64_t time, uint32_t *location)
{
    struct jit_namer *namer = &generated->namer;
    uint64_t address = namer->profile->locations.at[*location].address;
    struct jit_answer answer = jit_log_find(generator->log, address, time, generator->ended);
    /* Samples in code that had no name must not get that of later code. */
    if (!is_unnamed(generator, namer->profile, *location))
        TRY(jit_name_location(namer, *location, answer));
    TRY(jit_choose_location(namer, answer, generator->since, location));
    if (answer.code || is_unnamed(generator, namer->profile, *location))
        return NULL;
    struct unnamed unnamed = {
        .object = namer->profile->locations.at[*location].object, .address = address, .time = time};
    TRY(forgotten_keep_object(generated->forgotten, namer->profile, &unnamed.object));
    TRY(vec_push(&generator->unnamed, unnamed));
    return id_map_put(&generator->is_unnamed, location_key(namer->profile, *location), 0);
}

static struct error *rename_stack(struct generated *generated, struct generator *generator,
                                  uint64_t time, uint32_t *stack)
{
    struct profile *profile = generated->namer.profile;
    const bool lasting = time >= jit_log_last_change(generator->log);
    TRY(vec_extend(&generated->renamed, profile->stacks.len, 0));
    generated->path.len = 0;
    uint32_t id = *stack;
    for (; id >= STACK_ROOTS; id = profile->stacks.at[id].parent) {
        if (lasting && generated->renamed.at[id].version == generated->version)
            break;
        TRY(vec_push(&generated->path, id));
    }
    *stack = id < STACK_ROOTS ? id : generated->renamed.at[id].stack;
    while (generated->path.len) {
        id = generated->path.at[--generated->path.len];
        const struct stack old = profile->stacks.at[id];
        uint32_t location = old.location;
        if (is_generated(profile, location))
            TRY(rename_location(generated, generator, time, &location));
        if (*stack == old.parent && location == old.location)
            *stack = id;
        else
            TRY(profile_add_stack(profile, *stack, location, old.provenance, stack));
        if (lasting)
            generated->renamed.at[id] =
                (struct renamed_stack){.stack = *stack, .version = generated->version};
    }
    return NULL;
}

struct error *generated_rename(struct generated *generated, uint32_t pid, uint64_t time,
                               uint32_t *stack)
{
    struct generator *generator = find_generator(generated, pid);
    if (!generator)
        return NULL;
    TRY(read_up_to(generated, generator, time));
    return rename_stack(generated, generator, time, stack);
}

/* ---- Samples that wait for a jitdump ---- */

static bool must_wait(const struct generated *generated, const struct generator *generator,
                      const struct sample *sample)
{
    const struct jitdump *dump = &generator->log->dump;
    if (generator->ended || dump->fd < 0 || !jitdump_lags(dump, sample->time))
        return false;
    const struct profile *profile = generated->namer.profile;
    for (uint32_t id = sample->stack; id >= STACK_ROOTS; id = profile->stacks.at[id].parent) {
        if (is_generated(profile, profile->stacks.at[id].location))
            return true;
    }
    return false;
}

/* Those from before `overdue` go in any case. */
static struct error *pass_on(struct generated *generated, uint64_t overdue)
{
    for (; generated->first_waiting < generated->waiting.len; generated->first_waiting++) {
        struct waiting_sample *first = &generated->waiting.at[generated->first_waiting];
        struct sample *sample = &first->sample;
        if (first->generator) {
            if (sample->time >= overdue && must_wait(generated, first->generator, sample) &&
                generated->waiting.len - generated->first_waiting < MOST_WAITING)
                break;
            TRY(rename_stack(generated, first->generator, sample->time, &sample->stack));
        }
        TRY(generated->sink.add_sample(generated->sink.context, sample));
    }
    size_t left = generated->waiting.len - generated->first_waiting;
    if (left < generated->first_waiting) {
        memmove(generated->waiting.at, generated->waiting.at + generated->first_waiting,
                left * sizeof(*generated->waiting.at));
        generated->waiting.len = left;
        generated->first_waiting = 0;
    }
    return NULL;
}

struct error *generated_add_sample(struct generated *generated, uint32_t pid, struct sample sample)
{
    struct generator *generator = find_generator(generated, pid);
    if (!generator && !generated->waiting.len)
        return generated->sink.add_sample(generated->sink.context, &sample);
    if (generator)
        TRY(read_up_to(generated, generator, sample.time));
    TRY(vec_push(&generated->waiting,
                 (struct waiting_sample){.sample = sample, .generator = generator}));
    return pass_on(generated, 0);
}

/* ---- Processes ---- */

static struct error *end_generator(struct generated *generated, struct generator *generator)
{
    if (generator->ended)
        return NULL;
    TRY(read_up_to(generated, generator, UINT64_MAX));
    generator->ended = now(generated);
    generated->version++;
    jit_source_deinit(&generator->log->source);
    return name_unnamed(generated, generator, true);
}

struct error *generated_end(struct generated *generated, uint32_t pid)
{
    struct generator *generator = find_generator(generated, pid);
    return generator ? end_generator(generated, generator) : NULL;
}

static struct error *remove_generator(struct generated *generated, struct generator *generator)
{
    TRY(end_generator(generated, generator));
    for (size_t i = generated->first_waiting; i < generated->waiting.len; i++) {
        struct waiting_sample *waiting = &generated->waiting.at[i];
        if (waiting->generator == generator)
            TRY(rename_stack(generated, TAKE(waiting->generator), waiting->sample.time,
                             &waiting->sample.stack));
    }
    uint32_t at = id_map_get(&generated->generator_of_pid, generator->pid);
    id_map_remove(&generated->generator_of_pid, generator->pid);
    generator_destroy(generator);
    struct generator *last = generated->generators.at[--generated->generators.len];
    if (at == generated->generators.len)
        return NULL;
    generated->generators.at[at] = last;
    return id_map_put(&generated->generator_of_pid, last->pid, at);
}

/* `parent` may be NULL. */
static struct error *add_generator(struct generated *generated, uint32_t pid, uint64_t time,
                                   const struct generator *parent, struct generator **result)
{
    struct generator *old = find_generator(generated, pid);
    if (old)
        TRY(remove_generator(generated, old));
    TRY(vec_reserve(&generated->generators, generated->generators.len + 1));
    AUTO_FREE struct generator *generator = malloc(sizeof(*generator));
    TRY_ALLOC(generator);
    *generator = (struct generator){
        .pid = pid, .since = time, .maps_unknown_files = parent && parent->maps_unknown_files};
    TRY(jit_log_create(generated->host->jit_source(pid, time), parent ? parent->log : NULL, time,
                       &generator->log));
    *result = generated->generators.at[generated->generators.len++] = TAKE(generator);
    generated->version++;
    return id_map_put(&generated->generator_of_pid, pid, (uint32_t)generated->generators.len - 1);
}

/* `mapping` is a copy, since the space changes. */
static struct error *make_anonymous(struct generated *generated, address_space *space, uint32_t pid,
                                    struct mapping mapping, uint64_t time)
{
    const struct mapping_record anonymous = {.start = mapping.start,
                                             .size = mapping.end - mapping.start,
                                             .path = "//anon",
                                             .executable = true};
    return modules_map(generated->modules, space, pid, &anonymous, time);
}

static bool holds_only_data(const struct mapping *mapping, const struct mapping_record *mapped)
{
    const struct elf_file *file = mapping->module->file;
    if (file)
        return mapped->changeable && !elf_file_has_code(file, mapped->offset, mapped->size);
    return modules_kind(mapping->module) == OBJECT_OFFSETS && mapped->changeable &&
           !mapped->build_id.size;
}

struct error *generated_see_mapping(struct generated *generated, address_space *space, uint32_t pid,
                                    const struct mapping_record *mapped, uint64_t time)
{
    const struct mapping *mapping = address_space_find(space, mapped->start);
    if (mapping && holds_only_data(mapping, mapped)) {
        TRY(make_anonymous(generated, space, pid, *mapping, time));
        mapping = address_space_find(space, mapped->start);
    }
    if (!generated->host || !mapping || mapping->module->file ||
        strcmp(mapped->path, "[vsyscall]") == 0)
        return NULL;

    struct generator *generator = find_generator(generated, pid);
    if (!generator || generator->ended)
        TRY(add_generator(generated, pid, time, NULL, &generator));
    if (!jit_is_dump(mapped->path)) {
        generator->maps_unknown_files |= modules_kind(mapping->module) == OBJECT_OFFSETS;
        return NULL;
    }
    AUTO_CLOSE int fd = jit_open_dump(pid, mapped->path, mapped->inode);
    if (fd >= 0)
        return jit_log_set_dump(generator->log, &fd, mapped->path, generated->time_offset);
    return warnings_add(generated->warnings, WARNING_NAMES_MISSING,
                        "%s has gone or cannot be read, so generated code lacks names",
                        mapped->path);
}

struct error *generated_fork(struct generated *generated, address_space *space, uint32_t pid,
                             uint32_t parent_pid, uint64_t time)
{
    TRY(generated_end(generated, pid)); /* in case the exit of an earlier one was lost */
    struct generator *parent = find_generator(generated, parent_pid), *child;
    if (!parent || parent->ended)
        return NULL;
    TRY(read_up_to(generated, parent, time));
    TRY(add_generator(generated, pid, time, parent, &child));
    for (size_t i = 0; i < space->len; i++) {
        if (modules_kind(space->at[i].module) == OBJECT_ANONYMOUS)
            TRY(make_anonymous(generated, space, pid, space->at[i], time));
    }
    return NULL;
}

static const struct mapping *mapping_of(const address_space *space,
                                        const struct unwound_frame *frame)
{
    vec_for_each (mapping, space) {
        if (mapping->module == frame->module &&
            frame->address + mapping->bias - mapping->start < mapping->end - mapping->start)
            return mapping;
    }
    return NULL;
}

struct error *generated_claim_frames(struct generated *generated, address_space *space,
                                     uint32_t pid, uint64_t time, struct unwound *stack)
{
    generated->latest = time;
    struct generator *generator = find_generator(generated, pid);
    if (!generator || !generator->maps_unknown_files)
        return NULL;
    TRY(read_up_to(generated, generator, time));
    if (!jit_log_has_code(generator->log))
        return NULL;
    vec_for_each (frame, &stack->frames) {
        const struct mapping *found =
            modules_kind(frame->module) == OBJECT_OFFSETS ? mapping_of(space, frame) : NULL;
        if (!found || !jit_log_find(generator->log, frame->address + found->bias, time, false).code)
            continue;
        const struct mapping old = *found;
        TRY(make_anonymous(generated, space, pid, old, time));
        vec_for_each (inside, &stack->frames) {
            uint64_t address = inside->address + old.bias;
            if (inside->module == old.module && address - old.start < old.end - old.start) {
                inside->module = address_space_find(space, address)->module;
                inside->address = address;
            }
        }
    }
    return NULL;
}

struct error *generated_flush(struct generated *generated)
{
    if (!generated->generators.len && !generated->waiting.len)
        return NULL;
    const uint64_t time = now(generated);
    for (size_t at = generated->generators.len; at-- > 0;) {
        struct generator *generator = generated->generators.at[at];
        if (generator->ended && generator->ended + STRAGGLING < time)
            TRY(remove_generator(generated, generator));
        else if (generator->unnamed.len || jit_log_has_code(generator->log))
            TRY(read_up_to(generated, generator, time));
    }
    TRY(pass_on(generated, time - LONGEST_WAIT));
    uint64_t oldest = generated->first_waiting < generated->waiting.len
                          ? generated->waiting.at[generated->first_waiting].sample.time
                          : time;
    vec_for_each (generator, &generated->generators)
        TRY(jit_log_prune((*generator)->log, oldest - STRAGGLING));
    return NULL;
}

struct error *generated_finish(struct generated *generated)
{
    vec_for_each (generator, &generated->generators)
        TRY(read_up_to(generated, *generator, UINT64_MAX));
    TRY(pass_on(generated, UINT64_MAX));
    vec_for_each (generator, &generated->generators)
        TRY(name_unnamed(generated, *generator, true));
    return NULL;
}
