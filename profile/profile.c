#include "profile/profile.h"

#include <stdarg.h>

const char *stack_end_reason(enum stack_end end)
{
    switch (end) {
    case STACK_CUT_COPY:
        return "deeper than the stack copy";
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
    return NULL;
}

void profile_deinit(struct profile *profile)
{
    strings_deinit(&profile->strings);
    vec_free(&profile->sources);
    vec_free(&profile->labels);
    vec_free(&profile->events);
    vec_free(&profile->objects);
    vec_free(&profile->functions);
    vec_free(&profile->frames);
    vec_free(&profile->locations);
    vec_free(&profile->stacks);
    vec_free(&profile->threads);
    vec_free(&profile->tasks);
    vec_free(&profile->counts);
    vec_free(&profile->remarks);
    index_deinit(&profile->object_index);
    index_deinit(&profile->function_index);
    index_deinit(&profile->location_index);
    index_deinit(&profile->stack_index);
    index_deinit(&profile->thread_index);
    index_deinit(&profile->task_index);
}

struct error *profile_intern(struct profile *profile, const char *text, uint32_t *id)
{
    return strings_intern(&profile->strings, text, id);
}

static bool same_object(const struct object *a, const struct object *b)
{
    return a->kind == b->kind && a->path == b->path && a->pid == b->pid &&
           build_id_equal(&a->build_id, &b->build_id) &&
           (a->build_id.size || (a->size == b->size && a->modified == b->modified));
}

struct error *profile_add_object(struct profile *profile, const struct object *object, uint32_t *id)
{
    const struct build_id *build = &object->build_id;
    uint64_t identity = build->size ? hash_bytes(build->bytes, build->size)
                                    : hash_mix(object->size, object->modified);
    uint32_t hash = hash_pair(pair_key(object->path, object->pid), identity);
    return index_intern(&profile->object_index, &profile->objects, hash, id, known,
                        same_object(known, object), *object);
}

struct error *profile_add_function(struct profile *profile, const struct function *function,
                                   uint32_t *id)
{
    uint32_t hash = hash_pair(pair_key(function->name, function->object), function->file);
    return index_intern(&profile->function_index, &profile->functions, hash, id, known,
                        known->name == function->name && known->object == function->object &&
                            known->file == function->file,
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

struct error *profile_add_stack(struct profile *profile, uint32_t parent, uint32_t location,
                                bool inferred, uint32_t *id)
{
    const struct stack *above = &profile->stacks.at[parent];
    uint32_t hash = hash_pair(pair_key(parent, location), inferred);
    return index_intern(
        &profile->stack_index, &profile->stacks, hash, id, known,
        known->parent == parent && known->location == location && known->inferred == inferred,
        (struct stack){parent, location, (uint16_t)(above->depth + 1), above->end, inferred});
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

static bool unlike(const struct event *a, const struct event *b, uint32_t use, uint32_t scope)
{
    return (a->flags & b->flags & use) && ((a->flags ^ b->flags) & (scope | EVENT_CLOCK));
}

struct error *profile_add_event(struct profile *profile, const struct event *event, uint32_t *id)
{
    const char *name = profile_string(profile, event->name);
    *id = profile_find_event(profile, name);
    if (*id == NO_ID) {
        *id = (uint32_t)profile->events.len;
        return vec_push(&profile->events, *event);
    }
    struct event *known = &profile->events.at[*id];
    if (unlike(known, event, EVENT_SAMPLED, EVENT_USER_SAMPLES) ||
        unlike(known, event, EVENT_COUNTED, EVENT_USER_COUNTS))
        return error_new(ERROR_FAILED,
                         "%s includes the kernel in one recording and not in another, so they "
                         "cannot be added\nRecord both with the same privilege, or with -e %s:u.",
                         name, name);
    known->flags |= event->flags;
    return NULL;
}

struct error *profile_add_remark(struct profile *profile, const char *format, ...)
{
    char text[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    uint32_t id;
    TRY(profile_intern(profile, text, &id));
    vec_for_each (known, &profile->remarks) {
        if (*known == id)
            return NULL;
    }
    return vec_push(&profile->remarks, id);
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

const char *profile_object_name(const struct profile *profile, uint32_t object)
{
    return base_name(profile_string(profile, profile->objects.at[object].path));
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
