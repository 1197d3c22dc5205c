/* What a frame's colour and marks mean. The scripts get the palette and the legend from here;
 * report/flamegraph/web/paint.js chooses among them by the same rules. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/tree.h"
#include "base/json.h"

enum paint_id {
    PAINT_USER,
    PAINT_INLINED,
    PAINT_KERNEL,
    PAINT_INFERRED,
    PAINT_TAIL_CALL,
    PAINT_CUT,
    PAINT_GROUP,  /* "all", and threads */
    PAINT_NARROW, /* a run of frames that are too narrow to draw */
    PAINT_SAME,
    PAINT_GREW_NOISE,
    PAINT_GREW,
    PAINT_GREW_MUCH,
    PAINT_SHRANK_NOISE,
    PAINT_SHRANK,
    PAINT_SHRANK_MUCH,
};

struct look {
    enum paint_id paint;
    bool italic, dashed;
};

struct legend_item {
    const char *label; /* NULL ends the legend */
    struct look look;
};

/* A frame looks like the kind that most of its weight was. */
struct look look_of_node(const struct node *node);
/* By the verdict on a frame's two weights, and by how far its share moved. */
enum paint_id paint_of_change(const struct diff *diff, const uint64_t weights[SIDES]);
/* Neighbours of one paint differ slightly, and a name keeps its shade everywhere. */
unsigned shade_of(const char *name);
/* The label where the whole name does not fit: what follows its namespaces and classes. */
const char *unqualified_name(const char *name);
const char *paint_colour(enum paint_id paint, unsigned shade);
const struct legend_item *legend_for(bool diff);
/* Adds the keys "palette" and "legend" to an open object. */
void paint_json(bool diff, struct json *json);
