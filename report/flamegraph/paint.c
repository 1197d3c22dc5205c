#include "report/flamegraph/paint.h"

#include <math.h>

enum { SHADES = 5 };
#define SMALLEST_CHANGE 0.00005 /* any less reads as 0.00 points */
#define LARGE_RATIO 1.5

/* Dark text is legible on each, so light and dark pages share them. */
static const struct paint {
    const char *name, *colours[SHADES];
} palette[] = {
    [PAINT_USER] = {"user", {"#f7a862", "#f9b872", "#f59b66", "#fac57c", "#f38f6b"}},
    [PAINT_INLINED] = {"inlined", {"#f3e3a1", "#efdc8f", "#f6e9b4", "#eadf9a", "#f4dfa8"}},
    [PAINT_KERNEL] = {"kernel", {"#86c5e8", "#9bd0ec", "#79b9e3", "#8fcbdf", "#a3cdf2"}},
    [PAINT_INFERRED] = {"inferred", {"#cfe3c4"}},
    [PAINT_TAIL_CALL] = {"tailCall", {"#fbd9c0"}},
    [PAINT_CUT] = {"cut", {"#b9a3dc"}},
    [PAINT_GROUP] = {"group", {"#cdd3dc"}},
    [PAINT_NARROW] = {"narrow", {"#b3aaa0"}},
    [PAINT_SAME] = {"same", {"#e2e2e2"}},
    [PAINT_GREW_NOISE] = {"grewNoise", {"#f0dcd8"}},
    [PAINT_GREW] = {"grew", {"#f7a99b"}},
    [PAINT_GREW_MUCH] = {"grewMuch", {"#f0766a"}},
    [PAINT_SHRANK_NOISE] = {"shrankNoise", {"#d9e3ee"}},
    [PAINT_SHRANK] = {"shrank", {"#9cc5f0"}},
    [PAINT_SHRANK_MUCH] = {"shrankMuch", {"#62a2ea"}},
};

static const struct legend_item kinds[] = {
    {"user", {PAINT_USER}},
    {"inlined", {PAINT_INLINED, .italic = true}},
    {"kernel", {PAINT_KERNEL}},
    {"inferred", {PAINT_INFERRED, .dashed = true}},
    {"tail call", {PAINT_TAIL_CALL, .dashed = true}},
    {"cut stack", {PAINT_CUT}},
    {"too narrow", {PAINT_NARROW}},
    {0},
};

static const struct legend_item changes[] = {
    {"share grew by half", {PAINT_GREW_MUCH}},
    {"grew", {PAINT_GREW}},
    {"", {PAINT_GREW_NOISE}},
    {"noise or displaced", {PAINT_SHRANK_NOISE}},
    {"shrank", {PAINT_SHRANK}},
    {"shrank by a third", {PAINT_SHRANK_MUCH}},
    {"inlined", {PAINT_SAME, .italic = true}},
    {"[k] kernel", {PAINT_SAME}},
    {"inferred, tail call", {PAINT_SAME, .dashed = true}},
    {"cut stack", {PAINT_CUT}},
    {0},
};

struct look look_of_node(const struct node *node)
{
    uint64_t half = node->total.weight / 2;
    struct look look = {PAINT_USER, node->inlined > half, node->inferred + node->tail_call > half};
    if (node->kind == NODE_CUT)
        look.paint = PAINT_CUT;
    else if (node->kind != NODE_FUNCTION || node->parent == NO_ID)
        look.paint = PAINT_GROUP;
    else if (look.dashed)
        look.paint = node->inferred > node->tail_call ? PAINT_INFERRED : PAINT_TAIL_CALL;
    else if (node->kernel > half)
        look.paint = PAINT_KERNEL;
    else if (look.italic)
        look.paint = PAINT_INLINED;
    return look;
}

enum paint_id paint_of_change(const struct diff *diff, const uint64_t weights[SIDES])
{
    double now = share_of(weights[SIDE_NEW], diff->views[SIDE_NEW]->total.weight) / 100;
    double then = share_of(weights[SIDE_OLD], diff->views[SIDE_OLD]->total.weight) / 100;
    if (fabs(now - then) < SMALLEST_CHANGE)
        return PAINT_SAME;
    enum verdict verdict = diff_verdict_of_part(diff, weights);
    if (verdict == VERDICT_NOISE || verdict == VERDICT_DISPLACED)
        return now > then ? PAINT_GREW_NOISE : PAINT_SHRANK_NOISE;
    if (now > then)
        return now >= LARGE_RATIO * then ? PAINT_GREW_MUCH : PAINT_GREW;
    return then >= LARGE_RATIO * now ? PAINT_SHRANK_MUCH : PAINT_SHRANK;
}

unsigned shade_of(const char *name)
{
    unsigned hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    return hash % SHADES;
}

const char *unqualified_name(const char *name)
{
    const char *last = name;
    int nesting = 0;
    for (const char *at = name; *at && !starts_with(last, "operator"); at++) {
        nesting += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        /* "{lambda}" or "{closure}" alone would say too little. */
        if (nesting == 0 && starts_with(at, "::") && at[2] && at[2] != '{')
            last = at + 2;
    }
    return last;
}

const char *paint_colour(enum paint_id paint, unsigned shade)
{
    const char *const *colours = palette[paint].colours;
    return colours[shade] ? colours[shade] : colours[0];
}

const struct legend_item *legend_for(bool diff)
{
    return diff ? changes : kinds;
}

void paint_json(bool diff, struct json *json)
{
    json_begin_object(json, "palette");
    for (unsigned paint = 0; paint < ARRAY_SIZE(palette); paint++) {
        json_begin_array(json, palette[paint].name);
        for (unsigned shade = 0; shade < SHADES; shade++)
            json_string(json, NULL, paint_colour(paint, shade));
        json_end_array(json);
    }
    json_end_object(json);
    json_begin_array(json, "legend");
    for (const struct legend_item *item = legend_for(diff); item->label; item++) {
        json_begin_object(json, NULL);
        json_string(json, "label", item->label);
        json_string(json, "colour", paint_colour(item->look.paint, 0));
        json_bool(json, "italic", item->look.italic);
        json_bool(json, "dashed", item->look.dashed);
        json_end_object(json);
    }
    json_end_array(json);
}
