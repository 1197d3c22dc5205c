/* The screens of `prof view` and `prof top`. They draw what analysis/ computes for `prof report`,
 * so the figures are the same. */
#pragma once

#include "report/terminal/panes/scene.h"

struct browser_options {
    const struct load_options *load; /* its time and weighting are left to the first place */
    struct reloader reloader;
    const struct annotate_options *annotate;
    const string_vec *inputs, *parents; /* as -i and --parent gave them */
    struct place first;                 /* only its pane, ranking, time and weighting count */
    bool is_live, colour;
    bool weighs_ahead; /* loads the weighting that `w` leads to, before it is asked for */
};

/* Why browser_run() has returned. All but the first are for a live browser. */
enum browser_request {
    BROWSER_QUIT,
    BROWSER_FD_READY,
    BROWSER_FREEZE, /* or thaw */
    BROWSER_SAVE,
    BROWSER_OUTPUT, /* show what the command has printed */
};

struct browser;

/* Takes over the terminal. What the options point to must outlive the browser. */
MUST_CHECK struct error *browser_open(const struct browser_options *options, FILE *out,
                                      struct browser **browser);
/* Gives the terminal back, and there prints the last command that the user asked to see. */
void browser_close(struct browser **pointer);

/* Goes on with another recording, or with NULL none. The one before may then be freed. */
void browser_show(struct browser *browser, const struct loaded *loaded);
/* Draws and obeys keys, until there is something for the caller to do. `fd` may be -1. */
MUST_CHECK struct error *browser_run(struct browser *browser, int fd,
                                     enum browser_request *request);

/* A few words for the top right corner. */
void browser_set_status(struct browser *browser, const char *text);
/* A line for the last row. */
void browser_say(struct browser *browser, const char *text);
/* Covers the screen with lines of raw text, scrolled to their end. */
MUST_CHECK struct error *browser_page(struct browser *browser, const char *text);
