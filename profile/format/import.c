#include "profile/format/import.h"

struct error *import_source(struct profile *profile, const struct input *input, uint32_t *source)
{
    struct source added = {.finished = true, .imported = true};
    TRY(profile_intern(profile, input->name, &added.command));
    *source = (uint32_t)profile->sources.len;
    return vec_push(&profile->sources, added);
}

struct error *import_event(struct profile *profile, const char *name, struct event event,
                           uint16_t *id)
{
    uint32_t added;
    event.flags |= EVENT_SAMPLED;
    TRY(profile_intern(profile, name, &event.name));
    TRY(profile_add_event(profile, &event, &added));
    *id = (uint16_t)added;
    if (!(event.flags & EVENT_UNCOUNTED))
        return NULL;
    return warnings_add(
        &profile->warnings, WARNING_INPUT_LIMITED,
        "the input has weights without a usable number of samples, so each stack of "
        "the event %s is listed as one sample, and its shares have no margins",
        name);
}

struct error *import_object(struct profile *profile, const char *path, uint32_t *id)
{
    struct object object = {.kind = path ? OBJECT_UNKNOWN : OBJECT_KERNEL};
    TRY(profile_intern(profile, path ? path : "[kernel]", &object.path));
    return profile_add_object(profile, &object, id);
}

struct error *import_task(struct profile *profile, const struct thread *thread, uint32_t source,
                          uint32_t *id)
{
    struct task task = {.name = thread->name, .source = source};
    TRY(profile_add_thread(profile, thread, &task.thread));
    profile->threads.at[task.thread].name = thread->name;
    return profile_add_task(profile, &task, id);
}

/* Names the location if it is new, and stores whether it now has these frames. */
static struct error *place(struct profile *profile, uint32_t id, const struct frame *frames,
                           size_t count, bool *placed)
{
    const struct location *known = &profile->locations.at[id];
    *placed = known->naming == NAMING_NONE ||
              (known->frame_count == count && memcmp(&profile->frames.at[known->first_frame],
                                                     frames, count * sizeof(*frames)) == 0);
    if (known->naming != NAMING_NONE)
        return NULL;
    return profile_name_location(profile, id, NAMING_DEBUG, frames, count);
}

struct error *import_location(struct profile *profile, uint32_t object, uint64_t address,
                              const struct frame *frames, size_t count, uint32_t *id)
{
    bool placed = false;
    if (address) {
        TRY(profile_add_location(profile, object, address, id));
        TRY(place(profile, *id, frames, count, &placed));
    }
    if (placed)
        return NULL;
    /* The frames are interned as text, whose id is the address: equal ones meet across files. */
    AUTO_BUFFER struct buffer key = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&key, "%x:%x:%x;", frames[i].function, frames[i].file, frames[i].line);
    uint32_t number;
    TRY(profile_intern(profile, buffer_text(&key), &number));
    TRY(buffer_check(&key));
    TRY(profile_add_location(profile, object, made_up_address(number), id));
    return place(profile, *id, frames, count, &placed);
}

struct error *import_stack(struct profile *profile, enum stack_end end, const id_vec *locations,
                           uint32_t *id)
{
    *id = end;
    for (size_t i = locations->len; i-- > 0;)
        TRY(profile_add_stack(profile, *id, locations->at[i], FRAME_SEEN, id));
    return NULL;
}

struct error *import_samples(const struct sample_sink *sink, struct sample sample, uint64_t count)
{
    for (uint64_t left = sample.weight; left; left -= sample.weight, count--) {
        sample.weight = count > 1 ? MAX(left / count, 1) : left;
        TRY(sink->add(sink->context, &sample));
    }
    return NULL;
}
