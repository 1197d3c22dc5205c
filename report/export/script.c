#include "report/export/script.h"

#include "base/text.h"
#include "report/export/dump.h"
#include "report/export/export.h"

#include <inttypes.h>

enum { NAME_COLUMNS = 16 };

struct script {
    const struct view *view;
    const struct script_options *options;
    struct export_names names;
    struct buffer text, name;
    struct strings lines; /* the frames of a location, as they are printed */
    id_vec lines_of_location;
};

static void script_deinit(struct script *script)
{
    export_names_deinit(&script->names);
    buffer_deinit(&script->text);
    buffer_deinit(&script->name);
    strings_deinit(&script->lines);
    vec_free(&script->lines_of_location);
}

static void add_heading(struct script *script, const struct sample *sample)
{
    const struct profile *profile = script->view->profile;
    const struct script_options *options = script->options;
    const struct task *task = &profile->tasks.at[sample->task];
    const struct thread *thread = &profile->threads.at[task->thread];
    struct buffer *text = &script->text;
    script->name.len = 0;
    escape_line_start(&script->name, profile_string(profile, task->name), "");
    if (!script->name.len)
        buffer_printf(&script->name, ":%d", (int)thread->tid);
    buffer_printf(text, "%s%*s ", options->dump ? "PERF_RECORD_SAMPLE: " : "",
                  options->hide_chains ? NAME_COLUMNS : 0, buffer_text(&script->name));
    if (options->show_pid)
        buffer_printf(text, "%5d/%-5d ", (int)thread->pid, (int)thread->tid);
    else
        buffer_printf(text, "%5d ", (int)thread->tid);
    if (sample->cpu != NO_CPU)
        buffer_printf(text, "[%03d] ", sample->cpu);
    buffer_printf(text, "%5" PRIu64 ".%0*" PRIu64 ": %10" PRIu64 " ", sample->time / NS_PER_S,
                  options->nanoseconds ? 9 : 6,
                  sample->time % NS_PER_S / (options->nanoseconds ? 1 : NS_PER_US), sample->weight);
    text_escape(text, profile_string(profile, profile->events.at[sample->event].name), " ");
    buffer_add_text(text, ": ");
}

/* Readers know the kernel by perf's name for it, and take an object's name to end at a space. */
static void add_object(const struct profile *profile, uint32_t object, struct buffer *out)
{
    const char *path = profile_string(profile, profile->objects.at[object].path);
    text_escape(out, strcmp(path, "[kernel]") == 0 ? "[kernel.kallsyms]" : path, " ");
}

/* Without chains only the innermost frame is shown, and with its object even if it was inlined. */
static struct error *describe_location(struct script *script, uint32_t id)
{
    const struct view *view = script->view;
    const struct location *location = &view->profile->locations.at[id];
    bool leaf_only = script->options->hide_chains;
    struct buffer *lines = &script->name;
    size_t count;
    const struct frame *frames = call_graph_frames(view->graph, id, &count);
    count = leaf_only ? 1 : count;
    lines->len = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_printf(
            lines, "%s%16" PRIx64 " %s (", leaf_only ? " " : "\n\t", location->address,
            script->names.of_frame.at[view->graph->routine_of_function.at[frames[i].function]]);
        if (i + 1 < count)
            buffer_add_text(lines, "inlined");
        else
            add_object(view->profile, location->object, lines);
        buffer_add_text(lines, ")");
    }
    return strings_intern(&script->lines, buffer_text(lines), &script->lines_of_location.at[id]);
}

static struct error *add_frames(struct script *script, uint32_t stack)
{
    const struct profile *profile = script->view->profile;
    bool leaf_only = script->options->hide_chains;
    struct buffer *text = &script->text;
    if (stack < STACK_ROOTS)
        buffer_printf(text, "%s%16x [unknown] ([unknown])", leaf_only ? " " : "\n\t", 0);
    for (; stack >= STACK_ROOTS; stack = profile->stacks.at[stack].parent) {
        uint32_t location = profile->stacks.at[stack].location;
        if (script->lines_of_location.at[location] == NO_ID)
            TRY(describe_location(script, location));
        buffer_add_text(text, strings_get(&script->lines, script->lines_of_location.at[location]));
        if (leaf_only)
            break;
    }
    if (!leaf_only && stack_end_is_cut(stack))
        buffer_printf(text, "\n\t%16x [cut] ([cut])", 0);
    buffer_add_text(text, leaf_only ? "\n" : "\n\n");
    return buffer_check(&script->name);
}

struct error *script_write(const struct view *view, const struct script_options *options, FILE *out)
{
    CLEANUP(script_deinit) struct script script = {view, options};
    AUTO_VEC id_vec places = {0};
    TRY(export_names_init(&script.names, view, ""));
    TRY(vec_extend(&script.lines_of_location, view->profile->locations.len, FILL_NO_ID));
    TRY(export_samples(view, &places));
    if (options->dump)
        TRY(dump_description(view, out));
    for (size_t i = 0; i < places.len && !ferror(out); i++) {
        const struct sample *sample = &view->graph->aggregate->samples.at[places.at[i]];
        script.text.len = 0;
        add_heading(&script, sample);
        TRY(add_frames(&script, sample->stack));
        TRY(buffer_check(&script.text));
        fwrite(script.text.at, 1, script.text.len, out);
    }
    return options->dump ? dump_counts(view, out) : NULL;
}
