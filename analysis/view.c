#include "analysis/view.h"

#include "analysis/pattern.h"

/* Whether `name` is `stem` with modifiers or terms after it. */
static bool has_stem(const char *name, const char *stem)
{
    size_t length = strlen(stem);
    return strncasecmp(name, stem, length) == 0 && (name[length] == ':' || name[length] == '/');
}

uint32_t find_event(const struct profile *profile, const char *name, enum event_flag use)
{
    uint32_t near = NO_ID, near_count = 0;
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

static struct error *choose_event(struct view *view)
{
    const struct profile *profile = view->profile;
    const char *wanted = view->options.event;
    view->event = find_event(profile, wanted, EVENT_SAMPLED);
    if (view->event != NO_ID || !wanted)
        return NULL;
    if (view->options.event_may_be_counted && find_event(profile, wanted, EVENT_COUNTED) != NO_ID) {
        view->event = find_event(profile, NULL, EVENT_SAMPLED);
        return NULL;
    }
    if (strcasecmp(wanted, "off-cpu") == 0 || strcasecmp(wanted, "wall") == 0)
        return error_new(ERROR_NOT_FOUND,
                         "%s was not recorded\nIt needs prof record --off-cpu, without -n, as root "
                         "or with kernel.perf_event_paranoid=1.",
                         wanted);
    AUTO_BUFFER struct buffer sampled = {0};
    vec_for_each (event, &profile->events) {
        if (event->flags & EVENT_SAMPLED)
            buffer_printf(&sampled, sampled.len ? ", %s" : "%s",
                          profile_string(profile, event->name));
    }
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

/* Inline frames multiply the stacks, so a small file could otherwise ask for all of memory. */
static struct error *check_expansion(const struct view *view)
{
    enum { FREE_FRAMES = 1 << 22, FRAMES_FOR_A_STACK = 16 };
    const struct profile *profile = view->profile;
    size_t frames = 0, count;
    for (size_t id = STACK_ROOTS; id < profile->stacks.len; id++) {
        view_frames(view, profile->stacks.at[id].location, &count);
        frames += count;
    }
    if (frames <= FREE_FRAMES + FRAMES_FOR_A_STACK * profile->stacks.len)
        return NULL;
    return error_new(ERROR_BAD_DATA,
                     "the stacks hold %zu inline frames, which is too many\nUse --no-inline.",
                     frames);
}

static struct error *make_calls(struct view *view)
{
    TRY(check_expansion(view));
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
    vec_for_each (entry, &view->aggregate->entries) {
        if (entry->stack >= STACK_ROOTS)
            continue;
        if (unknown == view->routines.len)
            TRY(vec_push(&view->routines, (struct routine){"[unknown]", "[unknown]", "", false}));
        struct call call = {entry->stack, unknown, (uint8_t)entry->stack, false, false};
        TRY(add_call(view, call, &view->call_of_stack.at[entry->stack]));
    }
    return NULL;
}

static struct error *filter_tasks(struct view *view)
{
    const struct profile *profile = view->profile;
    const struct filter *filter = &view->options.filter;
    TRY(vec_reserve(&view->thread_kept, profile->threads.len));
    vec_for_each (thread, &profile->threads)
        TRY(vec_push(&view->thread_kept,
                     number_set_has(&filter->pids, thread->pid) &&
                         number_set_has(&filter->tids, thread->tid) &&
                         name_list_has(&filter->comms, profile_string(profile, thread->name))));
    vec_for_each (task, &profile->tasks) {
        const struct thread *thread = &profile->threads.at[task->thread];
        bool kept = number_set_has(&filter->pids, thread->pid) &&
                    number_set_has(&filter->tids, thread->tid) &&
                    name_list_has(&filter->comms, profile_string(profile, task->name));
        view->thread_kept.at[task->thread] |= kept;
        TRY(vec_push(&view->task_kept, kept));
    }
    return NULL;
}

/* Keeps only the calls whose stack has a match, or only those whose stack has none. */
static struct error *filter_by_pattern(struct view *view, const char *pattern, bool keep_matches)
{
    AUTO_VEC flag_vec matches = {0};
    AUTO_VEC flag_vec inside = {0};
    TRY(pattern_match(view, pattern, &matches, view->options.notes));
    TRY(vec_extend(&inside, view->calls.len, 0));
    for (size_t id = STACK_ROOTS; id < view->calls.len; id++) {
        const struct call *call = &view->calls.at[id];
        inside.at[id] = inside.at[call->parent] || matches.at[call->routine];
        view->call_kept.at[id] &= inside.at[id] == keep_matches;
    }
    return NULL;
}

static struct error *filter_by_object(struct view *view)
{
    const struct profile *profile = view->profile;
    const string_vec *dsos = &view->options.filter.dsos;
    AUTO_VEC flag_vec kept = {0};
    TRY(vec_extend(&kept, view->routines.len, 0));
    for (size_t id = 0; id < kept.len; id++)
        kept.at[id] = name_list_has(dsos, view->routines.at[id].object);
    for (size_t id = 0; id < profile->functions.len; id++) {
        uint32_t path = profile->objects.at[profile->functions.at[id].object].path;
        kept.at[view->routine_of_function.at[id]] |=
            name_list_has(dsos, profile_string(profile, path));
    }
    for (size_t id = STACK_ROOTS; id < view->calls.len; id++)
        view->call_kept.at[id] &= kept.at[view->calls.at[id].routine];
    return NULL;
}

static struct error *filter_calls(struct view *view)
{
    const struct filter *filter = &view->options.filter;
    TRY(vec_extend(&view->call_kept, view->calls.len, true));
    if (filter->focus)
        TRY(filter_by_pattern(view, filter->focus, true));
    if (filter->ignore)
        TRY(filter_by_pattern(view, filter->ignore, false));
    return filter->dsos.len ? filter_by_object(view) : NULL;
}

bool view_filters_pass(const struct view *view, const struct sample *sample)
{
    return view->task_kept.at[sample->task] &&
           view->call_kept.at[view->call_of_stack.at[sample->stack]];
}

bool view_has_sample(const struct view *view, const struct sample *sample)
{
    return sample->event == view->event && view_filters_pass(view, sample);
}

bool view_has_thread(const struct view *view, uint32_t thread)
{
    return view->thread_kept.at[thread];
}

static struct error *make_entries(struct view *view)
{
    if (view->event < view->aggregate->dropped.len)
        view->unfiltered = view->aggregate->dropped.at[view->event];
    vec_for_each (entry, &view->aggregate->entries) {
        if (entry->event != view->event)
            continue;
        if (view->unfiltered.weight + entry->cost.weight < entry->cost.weight)
            return weights_overflow();
        cost_add(&view->unfiltered, &entry->cost);
        uint32_t call = view->call_of_stack.at[entry->stack];
        if (!view->task_kept.at[entry->task] || !view->call_kept.at[call])
            continue;
        TRY(vec_push(&view->entries, (struct view_entry){entry->task, entry->cpu, entry->stack,
                                                         call, entry->cost}));
        cost_add(&view->total, &entry->cost);
        cost_add(&view->ends[view->calls.at[call].end], &entry->cost);
    }
    return NULL;
}

struct error *view_init(struct view *view, const struct profile *profile,
                        const struct aggregate *aggregate, const struct view_options *options)
{
    *view = (struct view){.profile = profile, .aggregate = aggregate, .options = *options};
    TRY(choose_event(view));
    TRY(make_routines(view));
    TRY(make_calls(view));
    TRY(give_leaves_to_roots(view));
    TRY(filter_tasks(view));
    TRY(filter_calls(view));
    return make_entries(view);
}

void view_deinit(struct view *view)
{
    vec_free(&view->routines);
    vec_free(&view->calls);
    vec_free(&view->entries);
    vec_free(&view->routine_of_function);
    vec_free(&view->call_of_stack);
    vec_free(&view->task_kept);
    vec_free(&view->thread_kept);
    vec_free(&view->call_kept);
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

bool view_event_is(const struct view *view, enum event_flag flag)
{
    return view->event != NO_ID && (view->profile->events.at[view->event].flags & flag);
}

double view_margin(const struct view *view, uint64_t weight, const struct cost *whole)
{
    return view_event_is(view, EVENT_TIMED) ? 0 : share_margin(weight, whole);
}

struct short_text view_weight_text(const struct view *view, uint64_t weight)
{
    return view_event_is(view, EVENT_CLOCK) ? text_duration(weight) : text_count(weight);
}

struct cost view_cut(const struct view *view)
{
    struct cost cut = {0};
    for (unsigned end = STACK_CUT; end < STACK_ROOTS; end++)
        cost_add(&cut, &view->ends[end]);
    return cut;
}
