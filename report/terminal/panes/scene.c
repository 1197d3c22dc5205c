#include "report/terminal/panes/scene.h"

static void forget_rollup(struct scene *scene)
{
    rollup_deinit(&scene->rollup);
    scene->rollup = (struct rollup){0};
    for (size_t i = 0; i < ARRAY_SIZE(scene->trees); i++) {
        tree_deinit(&scene->trees[i].tree);
        vec_free(&scene->trees[i].keys);
        scene->trees[i] = (struct keyed_tree){0};
    }
}

static void forget_view(struct scene *scene)
{
    forget_rollup(scene);
    narrowed_deinit(&scene->narrowed);
    scene->narrowed = (struct narrowed){0};
    scene->view = NULL;
    scene->generation++;
}

/* They are numbered anew at each load. */
static void forget_routines(struct scene *scene)
{
    vec_free(&scene->routine_keys);
    vec_free(&scene->found);
}

void scene_forget(struct scene *scene)
{
    forget_view(scene);
    forget_routines(scene);
    for (enum weighting weighting = 0; weighting < WEIGHTINGS; weighting++)
        background_load_deinit(&scene->weighed[weighting]);
}

void scene_deinit(struct scene *scene)
{
    scene_forget(scene);
    vec_free(&scene->history);
    vec_free(&scene->ignored);
    strings_deinit(&scene->texts);
    buffer_deinit(&scene->message);
    id_map_deinit(&scene->opened);
}

bool questions_equal(const struct question *a, const struct question *b)
{
    return a->event == b->event && a->time == b->time && a->focus == b->focus &&
           a->ignore == b->ignore && a->object == b->object && a->tid == b->tid &&
           a->weighting == b->weighting;
}

static const char *event_asked(const struct scene *scene)
{
    return scene->asked.event ? scene->asked.event : scene->options->view.event;
}

struct error *scene_weigh(struct scene *scene, enum weighting weighting)
{
    struct background_load *weighed = &scene->weighed[weighting];
    if (background_load_is_started(weighed) && weighed->options.view.event == event_asked(scene))
        return NULL;
    background_load_deinit(weighed);
    struct load_options options = *scene->options;
    options.weighting = weighting;
    options.view.event = event_asked(scene);
    return background_load_start(weighed, scene->reloader, &options);
}

static struct error *make_view(struct scene *scene)
{
    if (scene->asked.weighting || scene->place.question.weighting)
        forget_routines(scene);
    scene->asked = scene->place.question;
    struct question *question = &scene->asked;
    if (questions_equal(question, &(struct question){0})) {
        scene->view = &scene->loaded->view;
        return NULL;
    }
    struct view_options options = scene->options->view;
    struct filter *filter = &options.filter;
    options.warnings = NULL;
    options.event = event_asked(scene);
    if (question->focus)
        filter->focus = (string_vec){.at = &question->focus, .len = 1};
    scene->ignored.len = 0;
    vec_for_each (pattern, &filter->ignore)
        TRY(vec_push(&scene->ignored, *pattern));
    if (question->ignore)
        TRY(vec_push(&scene->ignored, question->ignore));
    filter->ignore = scene->ignored;
    scene->thread = (struct number_range){question->tid, question->tid};
    if (question->tid)
        filter->tids = (number_set){.at = &scene->thread, .len = 1};
    if (question->object)
        filter->dsos = (string_vec){.at = &question->object, .len = 1};
    if (question->time)
        TRY(time_window_parse(question->time, &filter->time));
    const struct loaded *loaded = scene->loaded;
    if (question->weighting) {
        TRY(scene_weigh(scene, question->weighting));
        TRY(background_load_finish(&scene->weighed[question->weighting]));
        loaded = &scene->weighed[question->weighting].loaded;
        options.event = weighting_event_name(question->weighting);
    }
    TRY(narrowed_init(&scene->narrowed, loaded, &options));
    scene->view = &scene->narrowed.view;
    return NULL;
}

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static struct error *make_routine_keys(struct scene *scene)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): narrowed_init() has set the graph
    vec_for_each (routine, &scene->view->graph->routines) {
        uint64_t origin = hash_text(routine->object) << 32 |
                          hash_text(routine->has_namesake ? routine->path : "");
        uint64_t name = hash_text(routine->name) << 32 | strlen(routine->name);
        TRY(vec_push(&scene->routine_keys,
                     hash_mix(hash_mix(name, origin), position_key(routine->position))));
    }
    return NULL;
}

bool scene_finds(const struct scene *scene, const char *text)
{
    const char *search = scene->place.search;
    if (!search)
        return false;
    for (const char *at = search; *at; at++) {
        if (*at >= 'A' && *at <= 'Z')
            return strstr(text, search);
    }
    return strcasestr(text, search);
}

struct error *scene_update(struct scene *scene)
{
    if (!scene->view || !questions_equal(&scene->asked, &scene->place.question)) {
        forget_view(scene);
        TRY(make_view(scene));
    }
    if (scene->rolled_up != scene->place.parent)
        forget_rollup(scene);
    scene->rolled_up = scene->place.parent;
    if (!scene->routine_keys.len)
        TRY(make_routine_keys(scene));
    if (scene->searched != scene->place.search || !scene->found.len) {
        scene->searched = scene->place.search;
        scene->found.len = 0;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): narrowed_init() has set the graph
        vec_for_each (routine, &scene->view->graph->routines)
            TRY(vec_push(&scene->found, scene_finds(scene, routine->label)));
    }
    return NULL;
}

struct error *scene_keep(struct scene *scene, const char *text, const char **kept)
{
    uint32_t id;
    TRY(strings_intern(&scene->texts, text, &id));
    *kept = id ? strings_get(&scene->texts, id) : NULL;
    return NULL;
}

struct error *scene_remember(struct scene *scene)
{
    enum { MOST_PLACES = 1000 };
    struct place *places = scene->history.at;
    if (scene->history.len == MOST_PLACES) /* the first stays, so that going back ends there */
        memmove(places + 1, places + 2, (--scene->history.len - 1) * sizeof(*places));
    return vec_push(&scene->history, scene->place);
}

bool scene_go_back(struct scene *scene)
{
    if (!scene->history.len)
        return false;
    scene->place = scene->history.at[--scene->history.len];
    return true;
}

void scene_say(struct scene *scene, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    scene->message.len = 0;
    buffer_vprintf(&scene->message, format, arguments);
    va_end(arguments);
}

struct error *scene_roll_up(struct scene *scene, const char *pattern)
{
    struct place *place = &scene->place;
    TRY(scene_remember(scene));
    place->pane = PANE_ROLLUP;
    place->search = NULL;
    place->zoom = 0;
    place->positions[PANE_ROLLUP] = place->positions[PANE_CALLS] = place->positions[PANE_CALLERS] =
        place->positions[PANE_FLAME] = (struct position){0};
    return scene_keep(scene, pattern, &place->parent);
}

struct error *scene_annotate(struct scene *scene, const char *function, uint64_t key)
{
    TRY(scene_remember(scene));
    scene->place.pane = PANE_SOURCE;
    scene->place.search = NULL;
    scene->place.instructions = false;
    scene->place.function_key = key;
    *scene_position(scene) = (struct position){0};
    return scene_keep(scene, function, &scene->place.function);
}

struct error *scene_choose_thread(struct scene *scene, uint32_t tid)
{
    TRY(scene_remember(scene));
    scene->place.question.tid = tid;
    if (scene->place.pane == PANE_THREADS) {
        scene->place.pane = PANE_FUNCTIONS;
        scene->place.search = NULL;
        *scene_position(scene) = (struct position){0};
    }
    return NULL;
}

string_vec scene_parents(struct scene *scene)
{
    if (scene->place.parent && scene->place.parent == scene->given_parent)
        return *scene->given_parents;
    return (string_vec){.at = &scene->place.parent, .len = scene->place.parent != NULL};
}

struct error *scene_rollup(struct scene *scene, const struct rollup **rollup)
{
    *rollup = &scene->rollup;
    if (scene->rollup.parents.len)
        return NULL;
    string_vec patterns = scene_parents(scene);
    struct error *error = rollup_init(&scene->rollup, scene->view, &patterns, NULL);
    if (error)
        forget_rollup(scene);
    return error;
}

static struct error *make_tree(struct scene *scene, bool reverse, struct keyed_tree *keyed)
{
    /* From the leaves, every stack is a branch of its own in the end, so the lightest are left. */
    enum { LIGHTEST_PART = 1000 };
    struct tree_options options = {.reverse = reverse, .by_weight = true, .fold_recursion = true};
    keyed->whole = scene->view->total.weight;
    if (scene->place.parent) {
        const struct rollup *rollup;
        TRY(scene_rollup(scene, &rollup));
        options.match_of_call = rollup->match_of_call.at;
        vec_for_each (parent, &rollup->parents)
            keyed->whole -= parent->routine == NO_ID ? parent->cost.weight : 0;
    }
    options.least_weight = keyed->whole / LIGHTEST_PART;
    TRY(tree_init(&keyed->tree, scene->view, &options));
    TRY(vec_reserve(&keyed->keys, keyed->tree.nodes.len));
    vec_for_each (node, &keyed->tree.nodes) {
        uint64_t above = node->parent == NO_ID ? reverse : keyed->keys.at[node->parent];
        uint64_t own =
            node->routine == NO_ID ? hash_text(node->name) : scene->routine_keys.at[node->routine];
        keyed->keys.at[keyed->keys.len++] = hash_mix(above, own);
    }
    return NULL;
}

struct error *scene_tree(struct scene *scene, bool reverse, const struct keyed_tree **tree)
{
    *tree = &scene->trees[reverse];
    struct error *error =
        (*tree)->keys.len ? NULL : make_tree(scene, reverse, &scene->trees[reverse]);
    if (error)
        forget_rollup(scene);
    return error;
}

void scene_skip_trunk(struct scene *scene, const struct keyed_tree *tree)
{
    enum { TRUNK_SHARE = 90, SHORTEST_SKIPPED = 8, ROWS_ABOVE = 2 };
    const struct node *nodes = tree->tree.nodes.at;
    struct position *position = scene_position(scene);
    uint32_t id = 0;
    while (nodes[id].first_child != NO_ID &&
           share_of(nodes[nodes[id].first_child].total.weight, tree->whole) >= TRUNK_SHARE)
        id = nodes[id].first_child;
    if (!position->is_placed && !position->key && nodes[id].depth >= SHORTEST_SKIPPED)
        *position =
            (struct position){.key = tree->keys.at[id], .top = nodes[id].depth - ROWS_ABOVE};
    position->is_placed = true;
}
