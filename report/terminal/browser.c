#include "report/terminal/browser.h"

#include "report/terminal/command_line.h"
#include "report/terminal/event_choice.h"
#include "report/terminal/heading.h"
#include "report/terminal/help.h"
#include "report/terminal/page.h"
#include "report/terminal/prompt.h"
#include "report/terminal/time_strip.h"
#include "report/text/summary.h"

/* A pane's state, and what it was made from. */
struct made_pane {
    void *state; /* NULL until it is needed */
    uint64_t generation;
    struct place place;
};

struct browser {
    struct browser_options options;
    FILE *out;
    struct terminal *terminal;
    struct scene scene;
    struct place drawn; /* the last that could be shown */
    const struct pane *panes[PANES];
    struct made_pane made[PANES];
    int tab_ends[PANES];
    struct time_strip strip;
    struct prompt prompt;
    struct page page;
    struct buffer status, command;
    struct area screen; /* as it was last drawn */
    bool afresh;
};

static void drop_pane(struct browser *browser, enum pane_id id)
{
    AUTO_FREE void *state = TAKE(browser->made[id].state);
    if (state)
        browser->panes[id]->deinit(state);
}

static void drop_panes(struct browser *browser)
{
    for (enum pane_id id = 0; id < PANES; id++)
        drop_pane(browser, id);
}

static bool is_current(const struct browser *browser, enum pane_id id)
{
    const struct made_pane *made = &browser->made[id];
    const struct place *now = &browser->scene.place;
    unsigned on = browser->panes[id]->dependencies;
    return made->generation == browser->scene.generation &&
           (!(on & ON_PARENT) || made->place.parent == now->parent) &&
           (!(on & ON_RANKING) || made->place.by_total == now->by_total) &&
           (!(on & ON_FUNCTION) || (made->place.function == now->function &&
                                    made->place.function_key == now->function_key));
}

/* Brings the scene and the present pane up to date. */
static struct error *prepare(struct browser *browser, void **state)
{
    struct scene *scene = &browser->scene;
    TRY(scene_update(scene));
    for (enum pane_id id = 0; id < PANES; id++) {
        if (browser->made[id].state && !is_current(browser, id))
            drop_pane(browser, id);
    }
    enum pane_id id = scene->place.pane;
    if (!(*state = browser->made[id].state)) {
        TRY_ALLOC(*state = calloc(1, browser->panes[id]->size));
        browser->made[id] = (struct made_pane){*state, scene->generation, scene->place};
        return browser->panes[id]->build(*state, scene);
    }
    return NULL;
}

static void draw_last_row(struct browser *browser, struct pen pen)
{
    struct scene *scene = &browser->scene;
    const char *last = scene->is_live       ? "f freeze  S save  ? help"
                       : scene->history.len ? "Esc back  ? help"
                                            : "q quit  ? help";
    if (browser->prompt.kind)
        prompt_draw(&browser->prompt, scene, pen);
    else if (scene->message.len)
        pen_text(&pen, STYLE_YELLOW, "%s", buffer_text(&scene->message));
    else
        heading_draw_hints(scene->loaded ? browser->panes[scene->place.pane]->hints : "", last,
                           pen);
}

static struct error *draw(struct browser *browser)
{
    enum { LEAST_WITH_STRIP = 16 };
    struct scene *scene = &browser->scene;
    struct terminal *terminal = browser->terminal;
    struct area screen = browser->screen = terminal_begin(terminal);
    if (browser->page.text)
        return page_draw(&browser->page, terminal, screen);
    struct pen top = pen_at(terminal, screen, 0);
    if (scene->loaded) {
        void *state;
        TRY(prepare(browser, &state));
        const struct pane *pane = browser->panes[scene->place.pane];
        int row = 2;
        TRY(heading_draw_title(scene, buffer_text(&browser->status), top));
        heading_draw_tabs(scene, browser->panes, pen_at(terminal, screen, 1), browser->tab_ends);
        browser->strip.area.rows = 0;
        if (time_strip_applies(scene) && screen.rows >= LEAST_WITH_STRIP)
            TRY(time_strip_draw(&browser->strip, scene, pen_at(terminal, screen, row++)));
        row += heading_draw_filters(scene, pane, pen_at(terminal, screen, row));
        TRY(pane->draw(state, scene, terminal,
                       (struct area){row, 0, MAX(screen.rows - row - 1, 0), screen.columns}));
        browser->drawn = scene->place;
    } else {
        pen_text(&top, STYLE_PLAIN, "%s", buffer_text(&browser->status));
    }
    draw_last_row(browser, pen_at(terminal, screen, screen.rows - 1));
    return NULL;
}

/* A step that fails is taken back, and the last row says why. Consumes the error. */
static void recover(struct browser *browser, struct error *error)
{
    struct scene *scene = &browser->scene;
    const char *message = error->message, *remedy = strchr(message, '\n');
    scene_say(scene, "%.*s%s%s", (int)strcspn(message, "\n"), message, remedy ? ". " : "",
              remedy ? remedy + 1 : "");
    error_destroy(error);
    drop_panes(browser);
    scene_forget(scene);
    scene->place = browser->drawn;
}

/* That is the one step which can take as long as a report. */
static void announce_weighing(struct browser *browser)
{
    const struct scene *scene = &browser->scene;
    const struct question *next = &scene->place.question;
    if (!next->weighting || next->weighting == scene->asked.weighting)
        return;
    struct pen pen = pen_at(browser->terminal, browser->screen, browser->screen.rows - 1);
    pen_text(&pen, STYLE_YELLOW, "Weighing the samples…");
    pen_skip(&pen, pen.end);
    terminal_show(browser->terminal, false);
}

static struct error *show(struct browser *browser)
{
    announce_weighing(browser);
    struct error *error = draw(browser);
    if (error) {
        recover(browser, error);
        TRY(draw(browser));
    }
    terminal_show(browser->terminal, browser->afresh);
    browser->afresh = false;
    if (browser->options.weighs_ahead)
        prepare_next_weighting(&browser->scene);
    return NULL;
}

static struct error *open_help(struct browser *browser)
{
    AUTO_FREE char *text =
        text_format("%s%s", browser->scene.is_live ? live_keys : "", browser_keys);
    TRY_ALLOC(text);
    return page_open(&browser->page, text);
}

static struct error *open_facts(struct browser *browser)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(summarize_view(browser->scene.view, &text));
    return page_open(&browser->page, buffer_text(&text));
}

static struct error *open_command(struct browser *browser)
{
    struct scene *scene = &browser->scene;
    browser->command.len = 0;
    command_line_describe(scene, browser->panes[scene->place.pane], browser->options.inputs,
                          &browser->command);
    AUTO_FREE char *text = text_format(
        "The same figures as text%s:\n\n%s\n\nIt will be printed when you quit.",
        scene->is_live ? ", from a file that S saves" : "", buffer_text(&browser->command));
    TRY_ALLOC(text);
    return page_open(&browser->page, text);
}

static struct error *clear_filters(struct scene *scene)
{
    struct place *place = &scene->place;
    TRY(scene_remember(scene));
    place->question =
        (struct question){.event = place->question.event, .weighting = place->question.weighting};
    place->parent = place->search = NULL;
    place->zoom = 0;
    place->pane = place->pane == PANE_ROLLUP ? PANE_FUNCTIONS : place->pane;
    return NULL;
}

/* The same key on the same thing takes the filter off again. */
static struct error *toggle_filter(struct scene *scene, const char **filter, const char *text)
{
    const char *kept;
    TRY(scene_keep(scene, text, &kept));
    TRY(scene_remember(scene));
    *filter = *filter == kept ? NULL : kept;
    if (scene->place.search && scene->place.pane == PANE_FUNCTIONS)
        scene->place.search = NULL;
    return NULL;
}

static struct error *act_on_function(struct scene *scene, uint32_t key, uint32_t id)
{
    struct question *question = &scene->place.question;
    if (id == NO_ID) {
        scene_say(scene, "Select a function first.");
        return NULL;
    }
    const struct routine *routine = scene_routine(scene, id);
    switch (key) {
    case 'a':
        return scene_annotate(scene, routine->label, scene->routine_keys.at[id]);
    case 'z':
        return toggle_filter(scene, &question->focus, routine->label);
    case 'x':
        return toggle_filter(scene, &question->ignore, routine->label);
    case 'd':
        return toggle_filter(scene, &question->object, routine->object);
    default:
        return scene_roll_up(scene, routine->label);
    }
}

/* The panes of one function take the selected one, unless they have one already. */
static struct error *choose_pane(struct browser *browser, enum pane_id id, uint32_t routine)
{
    struct scene *scene = &browser->scene;
    if (!browser->panes[id] || id == scene->place.pane)
        return NULL;
    if (routine != NO_ID && (id == PANE_SOURCE || (id == PANE_ROLLUP && !scene->place.parent)))
        return act_on_function(scene, id == PANE_SOURCE ? 'a' : 'p', routine);
    TRY(scene_remember(scene));
    scene->place.pane = id;
    return NULL;
}

/* Tab passes over the pane that would start a rollup, and so change what the trees show. */
static enum pane_id pane_beside(const struct browser *browser, int step)
{
    enum pane_id id = browser->scene.place.pane;
    do
        id = (id + PANES + step) % PANES;
    while (!browser->panes[id] || (id == PANE_ROLLUP && !browser->scene.place.parent));
    return id;
}

static struct error *choose_thread(struct browser *browser, uint32_t tid)
{
    struct scene *scene = &browser->scene;
    if (tid || scene->place.question.tid)
        return scene_choose_thread(scene, tid == scene->place.question.tid ? 0 : tid);
    return choose_pane(browser, PANE_THREADS, NO_ID);
}

static struct error *ask_for_time(struct browser *browser)
{
    if (time_strip_applies(&browser->scene))
        return prompt_open(&browser->prompt, &browser->scene, PROMPT_TIME);
    scene_say(&browser->scene, browser->scene.is_live
                                   ? "Save with S, and choose a time in `prof view`."
                                   : "These samples have no times.");
    return NULL;
}

/* The keys that mean the same in every pane. */
static struct error *obey(struct browser *browser, const struct press *press,
                          struct selection selection)
{
    struct scene *scene = &browser->scene;
    uint32_t key = press->key;
    for (enum pane_id id = 0; id < PANES; id++) {
        if (key == '1' + id ||
            (key == PRESS_CLICK && press->row == 1 && press->column < browser->tab_ends[id]))
            return choose_pane(browser, id, selection.routine);
    }
    switch (key) {
    case '\t':
    case PRESS_BACK_TAB:
        return choose_pane(browser, pane_beside(browser, key == '\t' ? 1 : -1), selection.routine);
    case PRESS_ESCAPE:
    case PRESS_BACKSPACE:
    case PRESS_LEFT:
        if (!scene_go_back(scene))
            scene_say(scene, "This is where you began; q quits.");
        return NULL;
    case PRESS_ENTER:
    case 'p':
    case 'a':
    case 'z':
    case 'x':
    case 'd':
        return act_on_function(scene, key, selection.routine);
    case 't':
        return choose_thread(browser, selection.tid);
    case '/':
    case 'P':
        return prompt_open(&browser->prompt, scene, key == '/' ? PROMPT_SEARCH : PROMPT_PATTERN);
    case 'r':
        return ask_for_time(browser);
    case 'e':
        return choose_next_event(scene);
    case 'w':
        return choose_next_weighting(scene);
    case 'u':
        return clear_filters(scene);
    case 'c':
        return open_command(browser);
    case 'i':
        return open_facts(browser);
    default:
        return NULL;
    }
}

/* The prompt, the strip and the pane each get the key in turn, until one has used it. */
static struct error *offer(struct browser *browser, struct press *press)
{
    struct scene *scene = &browser->scene;
    void *state;
    if (browser->prompt.kind)
        TRY(prompt_press(&browser->prompt, scene, press));
    TRY(time_strip_press(&browser->strip, scene, press));
    if (!press->key)
        return NULL;
    TRY(prepare(browser, &state));
    const struct pane *pane = browser->panes[scene->place.pane];
    TRY(pane->press(state, scene, press));
    return press->key ? obey(browser, press, pane->selected(state, scene)) : NULL;
}

/* Returns whether it is the caller's turn. */
static bool take_key(struct browser *browser, struct press press, enum browser_request *request)
{
    struct scene *scene = &browser->scene;
    uint32_t key = press.key, command = browser->prompt.kind ? PRESS_NONE : key;
    browser->afresh |= key == CONTROL('L');
    if (key == PRESS_RESIZE || key == CONTROL('L'))
        return false;
    if (browser->page.text) {
        page_press(&browser->page, key);
        return false;
    }
    /* What a search has found stays in view when it is accepted. */
    if (key != PRESS_RELEASE && !(browser->prompt.kind && key == PRESS_ENTER))
        scene->message.len = 0;
    *request = command == 'f'   ? BROWSER_FREEZE
               : command == 'S' ? BROWSER_SAVE
               : command == 'o' ? BROWSER_OUTPUT
                                : BROWSER_QUIT;
    if (command == 'q' || command == 'Q' || (scene->is_live && *request != BROWSER_QUIT))
        return true;
    bool help = command == '?' || command == 'h' || command == PRESS_HELP;
    struct error *error = help ? open_help(browser) : scene->loaded ? offer(browser, &press) : NULL;
    if (error)
        recover(browser, error);
    return false;
}

struct error *browser_run(struct browser *browser, int fd, enum browser_request *request)
{
    for (bool changed = true, ready = false; !ready;) {
        if (changed)
            TRY(show(browser));
        struct press press = terminal_read(browser->terminal);
        changed = press.key != PRESS_NONE;
        if (!changed)
            TRY(terminal_wait(browser->terminal, fd, &ready));
        else if (take_key(browser, press, request))
            return NULL;
    }
    *request = BROWSER_FD_READY;
    return NULL;
}

void browser_show(struct browser *browser, const struct loaded *loaded)
{
    static const struct pane *const all[PANES] = {&functions_pane, &calls_pane,   &callers_pane,
                                                  &flame_pane,     &threads_pane, &rollup_pane,
                                                  &source_pane,    &waits_pane};
    drop_panes(browser);
    scene_forget(&browser->scene);
    browser->scene.loaded = loaded;
    memcpy(browser->panes, all, sizeof(all));
}

void browser_set_status(struct browser *browser, const char *text)
{
    browser->status.len = 0;
    buffer_add_text(&browser->status, text);
}

void browser_say(struct browser *browser, const char *text)
{
    scene_say(&browser->scene, "%s", text);
}

struct error *browser_page(struct browser *browser, const char *text)
{
    TRY(page_open(&browser->page, text));
    browser->page.top = INT32_MAX;
    return NULL;
}

struct error *browser_open(const struct browser_options *options, FILE *out,
                           struct browser **result)
{
    CLEANUP(browser_close) struct browser *browser = malloc(sizeof(*browser));
    TRY_ALLOC(browser);
    *browser = (struct browser){
        .options = *options,
        .out = out,
        .scene = {.reloader = options->reloader,
                  .options = options->load,
                  .annotate = options->annotate,
                  .given_parents = options->parents,
                  .is_live = options->is_live},
    };
    struct scene *scene = &browser->scene;
    const struct place *first = &options->first;
    /* Going back from the first place leads to the plain table. */
    if (options->parents->len || first->pane != PANE_FUNCTIONS)
        TRY(scene_remember(scene));
    scene->place.pane = first->pane;
    scene->place.by_total = first->by_total;
    scene->place.question.weighting = first->question.weighting;
    AUTO_BUFFER struct buffer parents = {0};
    vec_for_each (pattern, options->parents)
        buffer_printf(&parents, "%s%s", parents.len ? " and " : "", *pattern);
    TRY(scene_keep(scene, buffer_text(&parents), &scene->given_parent));
    scene->place.parent = scene->given_parent;
    TRY(scene_keep(scene, first->question.time, &scene->place.question.time));
    TRY(terminal_open(out, options->colour, &browser->terminal));
    *result = TAKE(browser);
    return NULL;
}

void browser_close(struct browser **pointer)
{
    AUTO_FREE struct browser *browser = TAKE(*pointer);
    if (!browser)
        return;
    terminal_close(browser->terminal);
    if (browser->command.len)
        fprintf(browser->out, "%s\n", buffer_text(&browser->command));
    drop_panes(browser);
    scene_deinit(&browser->scene);
    vec_free(&browser->strip.weights);
    buffer_deinit(&browser->prompt.text);
    page_close(&browser->page);
    buffer_deinit(&browser->status);
    buffer_deinit(&browser->command);
}
