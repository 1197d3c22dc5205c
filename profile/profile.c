#include "profile/profile.h"

const char *stack_end_reason(enum stack_end end)
{
    switch (end) {
    case STACK_CUT_COPY:
        return "deeper than the stack copy";
    case STACK_CUT_EMPTY_COPY:
        return "in execve or on a new page of stack";
    case STACK_CUT_NO_TABLE:
        return "at code without unwind tables";
    case STACK_CUT_NO_MAPPING:
        return "at an address in no known mapping";
    case STACK_CUT_BAD_FRAME:
        return "at a frame that does not fit its unwind rule";
    case STACK_CUT_DEPTH:
        return "over the limit on frames";
    case STACK_CUT_NO_REGISTERS:
        return "without user registers";
    case STACK_CUT_ABI:
        return "in a 32-bit program";
    case STACK_CUT_NOT_RECORDED:
        return "recorded without call chains";
    case STACK_CUT_DAMAGED:
        return "in a damaged part of the file";
    case STACK_CUT_FRAME_POINTERS:
        return "where frame pointers cannot be trusted";
    case STACK_CUT_INTERPRETER:
        return "where an interpreter's frames could not be read";
    case STACK_CUT_WAIT_UNSEEN:
        return "in waits whose start was lost or not seen";
    default:
        return "for an unrecorded reason";
    }
}

const char *count_status_name(enum count_status status)
{
    static const char *const names[] = {"exact", "estimated", "incomplete", "unavailable"};
    return names[status];
}

const char *loss_kind_name(enum loss_kind kind)
{
    static const char *const names[LOSS_KINDS] = {
        [LOSS_SAMPLES] = "samples lost",
        [LOSS_TASK_RECORDS] = "mapping and thread records lost",
        [LOSS_COUNT_RECORDS] = "count records lost",
        [LOSS_THROTTLES] = "throttlings by the kernel",
        [LOSS_SWITCHES] = "switch records lost",
        [LOSS_WAIT_STACKS] = "stacks of waits lost",
    };
    return names[kind];
}

struct error *profile_init(struct profile *profile)
{
    *profile = (struct profile){0};
    for (unsigned end = 0; end < STACK_ROOTS; end++)
        TRY(vec_push(&profile->stacks,
                     (struct stack){.parent = NO_ID, .location = NO_ID, .end = (uint8_t)end}));
    return vec_push(&profile->wakers, (struct waker){.task = NO_ID, .stack = NO_ID});
}

void profile_deinit(struct profile *profile)
{
    strings_deinit(&profile->strings);
    vec_free(&profile->sources);
    vec_free(&profile->labels);
    vec_free(&profile->pauses);
    vec_free(&profile->events);
    vec_free(&profile->objects);
    vec_free(&profile->functions);
    vec_free(&profile->frames);
    vec_free(&profile->locations);
    vec_free(&profile->stacks);
    vec_free(&profile->threads);
    vec_free(&profile->tasks);
    vec_free(&profile->counts);
    vec_free(&profile->rests);
    vec_free(&profile->waits);
    generated_codes_deinit(&profile->codes);
    vec_free(&profile->wakers);
    warnings_deinit(&profile->warnings);
    index_deinit(&profile->object_index);
    index_deinit(&profile->function_index);
    index_deinit(&profile->location_index);
    index_deinit(&profile->stack_index);
    index_deinit(&profile->thread_index);
    index_deinit(&profile->task_index);
    index_deinit(&profile->waker_index);
}

struct error *profile_intern(struct profile *profile, const char *text, uint32_t *id)
{
    return strings_intern(&profile->strings, text, id);
}

static bool same_object(const struct object *a, const struct object *b)
{
    return a->kind == b->kind && a->path == b->path && a->pid == b->pid &&
           a->boot_stamp == b->boot_stamp && a->load_stamp == b->load_stamp &&
           a->generated_at == b->generated_at &&
           build_id_equal(&a->file.build_id, &b->file.build_id) &&
           (a->file.build_id.size ||
            (a->file.size == b->file.size && a->file.modified == b->file.modified));
}

struct error *profile_add_object(struct profile *profile, const struct object *object, uint32_t *id)
{
    const struct build_id *build = &object->file.build_id;
    uint64_t identity = build->size ? hash_bytes(build->bytes, build->size)
                                    : hash_mix(object->file.size, object->file.modified);
    identity ^= hash_mix(object->boot_stamp, object->load_stamp ^ object->generated_at);
    uint32_t hash = hash_pair(pair_key(object->path, object->pid), identity);
    return index_intern(&profile->object_index, &profile->objects, hash, id, known,
                        same_object(known, object), *object);
}

struct error *profile_add_function(struct profile *profile, const struct function *function,
                                   uint32_t *id)
{
    const bool by_start = profile->objects.at[function->object].kind == OBJECT_INTERPRETED;
    const uint64_t start = by_start ? position_key(function->start) : 0;
    uint32_t hash =
        hash_pair(pair_key(function->name, function->object), hash_mix(function->file, start));
    return index_intern(&profile->function_index, &profile->functions, hash, id, known,
                        known->name == function->name && known->object == function->object &&
                            known->file == function->file &&
                            (!by_start || position_key(known->start) == start),
                        *function);
}

struct error *profile_add_location(struct profile *profile, uint32_t object, uint64_t address,
                                   uint32_t *id)
{
    uint32_t hash = hash_pair(address, object);
    return index_intern(&profile->location_index, &profile->locations, hash, id, known,
                        known->address == address && known->object == object,
                        (struct location){.address = address, .object = object});
}

void profile_expect_location(const struct profile *profile, uint32_t object, uint64_t address)
{
    const struct index *index = &profile->location_index;
    if (index->slots)
        __builtin_prefetch(&index->slots[hash_pair(address, object) & index->mask]);
}

static bool same_stack(const struct stack *a, const struct stack *b)
{
    return a->parent == b->parent && a->location == b->location && a->provenance == b->provenance;
}

/* New frames come in chains, so most lie right after their parent. Those need no index. */
struct error *profile_add_stack(struct profile *profile, uint32_t parent, uint32_t location,
                                enum provenance provenance, uint32_t *id)
{
    const struct stack *above = &profile->stacks.at[parent];
    const struct stack wanted = {.parent = parent,
                                 .location = location,
                                 .depth = (uint16_t)(above->depth + 1),
                                 .end = above->end,
                                 .provenance = (uint8_t)provenance};
    if (provenance == FRAME_TAIL_CALL)
        profile->locations.at[location].restored = true;
    *id = parent + 1;
    if (*id == profile->stacks.len)
        return vec_push(&profile->stacks, wanted);
    if (same_stack(above + 1, &wanted))
        return NULL;
    uint32_t hash = hash_pair(pair_key(parent, location), provenance);
    return index_intern(&profile->stack_index, &profile->stacks, hash, id, known,
                        same_stack(known, &wanted), wanted);
}

struct error *profile_forget(struct profile *profile)
{
    CLEANUP(profile_deinit) struct profile old = *profile;
    TRY(profile_init(profile));
    memcpy(profile->losses, old.losses, sizeof(old.losses));
    profile->pauses = old.pauses;
    profile->warnings = old.warnings;
    old.pauses.at = NULL;
    old.warnings = (struct warnings){0};
    return profile_copy_description(profile, &old);
}

struct error *profile_add_thread(struct profile *profile, const struct thread *thread, uint32_t *id)
{
    uint32_t hash =
        hash_pair(hash_mix(pair_key(thread->pid, thread->tid), thread->host), thread->start);
    return index_intern(&profile->thread_index, &profile->threads, hash, id, known,
                        known->pid == thread->pid && known->tid == thread->tid &&
                            known->host == thread->host && known->start == thread->start,
                        *thread);
}

struct error *profile_add_task(struct profile *profile, const struct task *task, uint32_t *id)
{
    uint32_t hash = hash_pair(pair_key(task->thread, task->name), task->source);
    return index_intern(&profile->task_index, &profile->tasks, hash, id, known,
                        known->thread == task->thread && known->name == task->name &&
                            known->source == task->source,
                        *task);
}

struct error *profile_add_waker(struct profile *profile, struct waker waker, uint32_t *id)
{
    uint32_t hash = hash_pair(waker.task, waker.stack);
    return index_intern(&profile->waker_index, &profile->wakers, hash, id, known,
                        known->task == waker.task && known->stack == waker.stack, waker);
}

static bool unlike(const struct event *a, const struct event *b, uint32_t use, uint32_t scope)
{
    return (a->flags & b->flags & use) && ((a->flags ^ b->flags) & scope);
}

struct error *profile_add_event(struct profile *profile, const struct event *event, uint32_t *id)
{
    const char *name = profile_string(profile, event->name);
    *id = profile_find_event(profile, name);
    if (*id == NO_ID && profile->events.len > UINT16_MAX)
        return error_new(ERROR_FAILED,
                         "these recordings have more than %d events\nRead fewer at once.",
                         UINT16_MAX);
    if (*id == NO_ID) {
        *id = (uint32_t)profile->events.len;
        return vec_push(&profile->events, *event);
    }
    struct event *known = &profile->events.at[*id];
    if (known->unit != event->unit)
        return error_new(ERROR_FAILED,
                         "%s has different units in two recordings, so they cannot be "
                         "added\nReport on each by itself.",
                         name);
    if (unlike(known, event, EVENT_SAMPLED, EVENT_USER_SAMPLES) ||
        unlike(known, event, EVENT_COUNTED, EVENT_USER_COUNTS))
        return error_new(
            ERROR_FAILED,
            "%s includes the kernel in one recording and not in another, so they "
            "cannot be added\nRecord both with the same privilege, or with --all-user.",
            name);
    known->flags |= event->flags;
    return NULL;
}

struct error *profile_copy_string(struct profile *to, const struct profile *from, uint32_t *id)
{
    return profile_intern(to, profile_string(from, *id), id);
}

struct error *profile_copy_description(struct profile *to, const struct profile *from)
{
    struct source source = from->sources.at[0];
    uint32_t *texts[] = {&source.command, &source.host, &source.arch, &source.kernel,
                         &source.engine};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        TRY(profile_copy_string(to, from, texts[i]));
    TRY(vec_push(&to->sources, source));
    vec_for_each (label, &from->labels) {
        TRY(vec_push(&to->labels, *label));
        TRY(profile_copy_string(to, from, &vec_last(&to->labels)->key));
        TRY(profile_copy_string(to, from, &vec_last(&to->labels)->value));
    }
    vec_for_each (event, &from->events) {
        TRY(vec_push(&to->events, *event));
        TRY(profile_copy_string(to, from, &vec_last(&to->events)->name));
    }
    return NULL;
}

struct error *profile_name_location(struct profile *profile, uint32_t location, enum naming naming,
                                    const struct frame *frames, size_t count)
{
    size_t first = profile->frames.len;
    TRY(vec_extend(&profile->frames, first + count, 0));
    memcpy(profile->frames.at + first, frames, count * sizeof(*frames));
    struct location *named = &profile->locations.at[location];
    named->first_frame = (uint32_t)first;
    named->frame_count = (uint16_t)count;
    named->naming = (uint8_t)naming;
    return NULL;
}

uint32_t profile_find_event(const struct profile *profile, const char *name)
{
    for (uint32_t id = 0; id < profile->events.len; id++) {
        if (strcmp(profile_string(profile, profile->events.at[id].name), name) == 0)
            return id;
    }
    return NO_ID;
}

/* Whether `name` is `stem` with modifiers or terms after it. */
static bool has_stem(const char *name, const char *stem)
{
    size_t length = strlen(stem);
    return strncasecmp(name, stem, length) == 0 && (name[length] == ':' || name[length] == '/');
}

uint32_t profile_choose_event(const struct profile *profile, const char *name, enum event_flag use)
{
    uint32_t near = NO_ID, near_count = 0;
    for (uint32_t id = 0; !name && id < profile->events.len; id++) {
        if ((profile->events.at[id].flags & use) &&
            (profile->events.at[id].flags & EVENT_PREFERRED))
            return id;
    }
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        const char *known = profile_string(profile, event->name);
        if (!(event->flags & use))
            continue;
        if (!name || strcasecmp(name, known) == 0)
            return id;
        bool as_shown = (event->flags & EVENT_NARROWED) && has_stem(name, known) &&
                        strcmp(name + strlen(known), ":u") == 0;
        if (as_shown || has_stem(known, name)) {
            near = id;
            near_count++;
        }
    }
    return near_count == 1 ? near : NO_ID;
}

const char *profile_object_name(const struct profile *profile, uint32_t object)
{
    return base_name(profile_string(profile, profile->objects.at[object].path));
}

size_t profile_totals_of(const struct profile *profile, uint32_t event)
{
    size_t totals = 0;
    vec_for_each (count, &profile->counts)
        totals += count->owner == COUNT_OF_TOTAL && count->event == event;
    return totals;
}

bool profile_finished(const struct profile *profile)
{
    vec_for_each (source, &profile->sources) {
        if (!source->finished)
            return false;
    }
    return true;
}

bool profile_damaged(const struct profile *profile)
{
    vec_for_each (source, &profile->sources) {
        if (source->damaged)
            return true;
    }
    return false;
}
