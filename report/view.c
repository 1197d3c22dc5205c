#include "report/view.h"

static struct error *choose_event(struct view *view)
{
    const struct profile *profile = view->profile;
    const char *wanted = view->options.event;
    AUTO_BUFFER struct buffer sampled = {0};
    for (view->event = 0; view->event < profile->events.len; view->event++) {
        const struct event *event = &profile->events.at[view->event];
        const char *name = profile_string(profile, event->name);
        if (!(event->flags & EVENT_SAMPLED))
            continue;
        if (!wanted || strcasecmp(wanted, name) == 0)
            return NULL;
        buffer_printf(&sampled, sampled.len ? ", %s" : "%s", name);
    }
    view->event = NO_ID;
    if (!wanted)
        return NULL;
    return error_new(ERROR_NOT_FOUND, "%s was not sampled\nThe sampled events are: %s.", wanted,
                     sampled.len ? buffer_text(&sampled) : "none");
}

static struct error *keep_name(struct view *view, const char *text, uint32_t *id)
{
    return strings_intern(&view->names, text, id);
}

/* The functions that share a shown name and an object. */
struct namesakes {
    uint32_t name, object;
    uint32_t file;   /* the first that one of them has */
    bool many_files; /* so the file is needed to tell them apart */
};

typedef VEC(struct namesakes) namesakes_vec;

static struct error *group_functions(struct view *view, namesakes_vec *groups)
{
    const struct profile *profile = view->profile;
    CLEANUP(id_map_deinit) struct id_map group_of = {0};
    AUTO_BUFFER struct buffer name = {0};
    vec_for_each (function, &profile->functions) {
        struct namesakes key = {0};
        name.len = 0;
        demangle(profile_string(profile, function->name), view->options.style, &name);
        TRY(keep_name(view, buffer_text(&name), &key.name));
        TRY(keep_name(view, profile_object_name(profile, function->object), &key.object));
        struct namesakes *group;
        TRY(id_map_item(&group_of, groups, pair_key(key.name, key.object), &group, key));
        if (!group->file)
            group->file = function->file;
        group->many_files |= function->file && function->file != group->file;
        TRY(vec_push(&view->routine_of_function, (uint32_t)(group - groups->at)));
    }
    return buffer_check(&name);
}

static struct error *make_routines(struct view *view)
{
    const struct profile *profile = view->profile;
    AUTO_VEC namesakes_vec groups = {0};
    CLEANUP(id_map_deinit) struct id_map routine_of = {0};
    TRY(vec_reserve(&groups, profile->functions.len));
    TRY(group_functions(view, &groups));
    for (size_t i = 0; i < view->routine_of_function.len; i++) {
        const struct function *function = &profile->functions.at[i];
        uint32_t *id = &view->routine_of_function.at[i];
        const struct namesakes *group = &groups.at[*id];
        uint32_t file = group->many_files ? function->file : 0;
        uint64_t key = pair_key(*id, file);
        *id = id_map_get(&routine_of, key);
        if (*id != NO_ID)
            continue;
        *id = (uint32_t)view->routines.len;
        TRY(id_map_put(&routine_of, key, *id));
        TRY(vec_push(&view->routines,
                     (struct routine){
                         .name = strings_get(&view->names, group->name),
                         .object = strings_get(&view->names, group->object),
                         .file = profile_string(profile, file),
                         .kernel = profile->objects.at[function->object].kind == OBJECT_KERNEL,
                     }));
    }
    return NULL;
}

const struct frame *view_frames(const struct view *view, uint32_t location, size_t *count)
{
    const struct location *at = &view->profile->locations.at[location];
    *count = view->options.no_inline ? 1 : at->frame_count;
    return &view->profile->frames.at[at->first_frame + at->frame_count - *count];
}

static struct error *add_call(struct view *view, struct call call, uint32_t *id)
{
    uint32_t hash =
        hash_pair(pair_key(call.parent, call.routine), call.inlined * 2U + call.inferred);
    return index_intern(&view->call_index, &view->calls, hash, id, known,
                        known->parent == call.parent && known->routine == call.routine &&
                            known->inlined == call.inlined && known->inferred == call.inferred,
                        call);
}

static struct error *make_calls(struct view *view)
{
    TRY(vec_reserve(&view->call_of_stack, view->profile->stacks.len));
    vec_for_each (stack, &view->profile->stacks) {
        uint32_t id = (uint32_t)view->calls.len;
        if (stack->parent == NO_ID) {
            TRY(vec_push(&view->calls, (struct call){NO_ID, NO_ID, stack->end, false, false}));
        } else {
            size_t count;
            const struct frame *frames = view_frames(view, stack->location, &count);
            id = view->call_of_stack.at[stack->parent];
            for (size_t i = count; i-- > 0;) {
                struct call call = {id, view->routine_of_function.at[frames[i].function],
                                    stack->end, i + 1 < count, stack->inferred};
                TRY(add_call(view, call, &id));
            }
        }
        TRY(vec_push(&view->call_of_stack, id));
    }
    return NULL;
}

/* A sample whose stack was lost has no frame, and every output needs a leaf. */
static struct error *give_leaves_to_roots(struct view *view)
{
    uint32_t unknown = (uint32_t)view->routines.len;
    vec_for_each (entry, &view->tally->entries) {
        if (entry->stack >= STACK_ROOTS)
            continue;
        if (unknown == view->routines.len)
            TRY(vec_push(&view->routines, (struct routine){"[unknown]", "[unknown]", "", false}));
        struct call call = {entry->stack, unknown, (uint8_t)entry->stack, false, false};
        TRY(add_call(view, call, &view->call_of_stack.at[entry->stack]));
    }
    return NULL;
}

bool view_has_sample(const struct view *view, const struct sample *sample)
{
    return sample->event == view->event;
}

static struct error *make_entries(struct view *view)
{
    vec_for_each (entry, &view->tally->entries) {
        if (entry->event != view->event)
            continue;
        uint32_t call = view->call_of_stack.at[entry->stack];
        TRY(vec_push(&view->entries, (struct view_entry){entry->task, entry->cpu, entry->stack,
                                                         call, entry->cost}));
        cost_add(&view->total, &entry->cost);
        cost_add(&view->ends[view->calls.at[call].end], &entry->cost);
    }
    return NULL;
}

struct error *view_init(struct view *view, const struct profile *profile, const struct tally *tally,
                        const struct view_options *options)
{
    *view = (struct view){.profile = profile, .tally = tally, .options = *options};
    TRY(choose_event(view));
    TRY(make_routines(view));
    TRY(make_calls(view));
    TRY(give_leaves_to_roots(view));
    return make_entries(view);
}

void view_deinit(struct view *view)
{
    vec_free(&view->routines);
    vec_free(&view->calls);
    vec_free(&view->entries);
    vec_free(&view->routine_of_function);
    vec_free(&view->call_of_stack);
    strings_deinit(&view->names);
    index_deinit(&view->call_index);
}

const struct thread *view_thread_of(const struct view *view, uint32_t task)
{
    return &view->profile->threads.at[view->profile->tasks.at[task].thread];
}

const char *view_event_name(const struct view *view)
{
    if (view->event == NO_ID)
        return "";
    return profile_string(view->profile, view->profile->events.at[view->event].name);
}

struct cost view_cut(const struct view *view)
{
    struct cost cut = {0};
    for (unsigned end = STACK_CUT; end < STACK_ROOTS; end++)
        cost_add(&cut, &view->ends[end]);
    return cut;
}
