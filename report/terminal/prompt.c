#include "report/terminal/prompt.h"

#include <utf8proc.h>

#include "analysis/pattern.h"
#include "report/text/width.h"

struct error *prompt_open(struct prompt *prompt, struct scene *scene, enum prompt_kind kind)
{
    prompt->kind = kind;
    prompt->text.len = 0;
    return kind == PROMPT_SEARCH ? scene_remember(scene) : NULL;
}

void prompt_draw(struct prompt *prompt, struct scene *scene, struct pen pen)
{
    static const char *const labels[] = {
        "", "/", "Roll up by name or regular expression: ", "Seconds FROM,TO (empty for all): "};
    pen_text(&pen, STYLE_BOLD, "%s", labels[prompt->kind]);
    const char *text = buffer_text(&prompt->text);
    size_t width = text_width(text), room = (size_t)MAX(pen_room(&pen), 3) - 2;
    pen_text(&pen, STYLE_PLAIN, "%s", text + (width > room ? text_fit(text, width - room) : 0));
    pen_fill(&pen, (struct ink){.selected = true}, pen.column + 1, " ");
    pen_text(&pen, STYLE_DIM, "  %s", buffer_text(&scene->message));
}

static struct error *accept_text(enum prompt_kind kind, struct scene *scene, const char *text)
{
    if (kind == PROMPT_PATTERN && *text) {
        AUTO_VEC flag_vec matches = {0};
        TRY(pattern_require(scene->view->graph, text, &matches));
        return scene_roll_up(scene, text);
    }
    if (kind != PROMPT_TIME)
        return NULL;
    if (*text)
        TRY(time_window_parse(text, &(struct time_window){0}));
    TRY(scene_remember(scene));
    return scene_keep(scene, text, &scene->place.question.time);
}

/* False if the key is none that edits. */
static bool edit(struct buffer *text, uint32_t key)
{
    enum { CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };
    utf8proc_uint8_t bytes[4];
    if (key == CONTROL('U') || key == CONTROL('W')) {
        text->len = 0;
    } else if (key == PRESS_BACKSPACE) {
        while (text->len && (text->at[--text->len] & CONTINUATION_MASK) == CONTINUATION)
            continue;
    } else if (key >= ' ' && key < PRESS_UP) {
        buffer_add(text, bytes, (size_t)utf8proc_encode_char((utf8proc_int32_t)key, bytes));
    } else {
        return false;
    }
    return true;
}

struct error *prompt_press(struct prompt *prompt, struct scene *scene, struct press *press)
{
    enum prompt_kind kind = prompt->kind;
    uint32_t key = press->key;
    bool cancels = key == PRESS_ESCAPE || (key == PRESS_BACKSPACE && !prompt->text.len);
    if (kind == PROMPT_SEARCH && (key == PRESS_UP || key == PRESS_DOWN))
        return NULL;
    press->key = PRESS_NONE;
    if (cancels || key == PRESS_ENTER)
        prompt->kind = PROMPT_NONE;
    if (cancels && kind == PROMPT_SEARCH)
        scene_go_back(scene);
    if (key == PRESS_ENTER)
        return accept_text(kind, scene, buffer_text(&prompt->text));
    if (cancels || !edit(&prompt->text, key) || kind != PROMPT_SEARCH)
        return NULL;
    press->key = PRESS_SEARCH;
    return scene_keep(scene, buffer_text(&prompt->text), &scene->place.search);
}
