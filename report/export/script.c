#include "report/export/script.h"

#include "base/text.h"
#include "report/export/dump.h"
#include "report/export/export.h"
#include "report/text/header.h"

#include <inttypes.h>

enum { NAME_COLUMNS = 16 };

/* In the order of their bits. */
static const char *const field_names[] = {"comm",  "pid", "tid", "cpu", "time",   "period",
                                          "event", "ip",  "sym", "dso", "srcline"};

/* Fields that perf shows by default. A recording has neither a tracepoint's data nor the addresses
 * at which functions start, and readers of this text expect either to be absent at times. */
static bool adds_nothing(const char *name)
{
    return strcasecmp(name, "trace") == 0 || strcasecmp(name, "symoff") == 0;
}

struct error *script_fields_parse(const char *text, unsigned *fields)
{
    /* perf's "sw:" and "hw:" say which events the list is for; here one event is shown. */
    AUTO_FREE char *copy =
        strdup(text + (starts_with(text, "sw:") || starts_with(text, "hw:") ? 3 : 0));
    TRY_ALLOC(copy);
    *fields = *copy == '+' || *copy == '-' ? *fields : 0;
    for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
        const char *name = word + (*word == '+' || *word == '-');
        size_t bit = 0;
        while (bit < ARRAY_SIZE(field_names) && strcasecmp(name, field_names[bit]) != 0)
            bit++;
        if (bit < ARRAY_SIZE(field_names))
            *fields = *word == '-' ? *fields & ~(1U << bit) : *fields | 1U << bit;
        else if (*word && *word != '-' && !adds_nothing(name))
            return error_new(ERROR_USAGE,
                             "prof has no field '%s'\nIt has comm, pid, tid, cpu, time, period, "
                             "event, ip, sym, dso and srcline.",
                             name);
    }
    if ((*fields & (FIELD_SYM | FIELD_DSO | FIELD_SRCLINE)) && !(*fields & FIELD_IP) &&
        !strchr(text, '-'))
        *fields |= FIELD_IP;
    return *fields ? NULL
                   : error_new(ERROR_USAGE, "no field is left to show\nName one such as comm or "
                                            "sym; trace and symoff are always empty.");
}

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

static bool is_one_line(const struct script_options *options)
{
    return options->hide_chains || !(options->fields & FIELD_IP);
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
    unsigned fields = options->fields;
    buffer_add_text(text, options->dump ? "PERF_RECORD_SAMPLE: " : "");
    if (fields & FIELD_COMM)
        buffer_printf(text, "%*s ", is_one_line(options) ? NAME_COLUMNS : 0,
                      buffer_text(&script->name));
    if ((fields & FIELD_PID) && (fields & FIELD_TID))
        buffer_printf(text, "%5d/%-5d ", (int)thread->pid, (int)thread->tid);
    else if (fields & (FIELD_PID | FIELD_TID))
        buffer_printf(text, "%5d ", (int)(fields & FIELD_PID ? thread->pid : thread->tid));
    if ((fields & FIELD_CPU) && sample->cpu != NO_CPU)
        buffer_printf(text, "[%03d] ", sample->cpu);
    if (fields & FIELD_TIME)
        buffer_printf(text, "%5" PRIu64 ".%0*" PRIu64 ": ", sample->time / NS_PER_S,
                      options->nanoseconds ? 9 : 6,
                      sample->time % NS_PER_S / (options->nanoseconds ? 1 : NS_PER_US));
    if (fields & FIELD_PERIOD)
        buffer_printf(text, "%10" PRIu64 " ", sample->weight);
    if (fields & FIELD_EVENT) {
        text_escape(text, profile_string(profile, profile->events.at[sample->event].name), " ");
        buffer_add_text(text, ": ");
    }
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
    unsigned fields = script->options->fields;
    struct buffer *lines = &script->name;
    size_t count;
    const struct frame *frames = call_graph_frames(view->graph, id, &count);
    count = leaf_only ? 1 : count;
    lines->len = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_printf(lines, "%s%16" PRIx64, leaf_only ? " " : "\n\t",
                      location_known_address(location));
        if (fields & FIELD_SYM)
            buffer_printf(
                lines, " %s",
                script->names.of_frame.at[view->graph->routine_of_function.at[frames[i].function]]);
        if (i + 1 < count) {
            buffer_add_text(lines, " (inlined)");
        } else if (fields & FIELD_DSO) {
            buffer_add_text(lines, " (");
            add_object(view->profile, location->object, lines);
            buffer_add_text(lines, ")");
        }
        if (fields & FIELD_SRCLINE) {
            buffer_add_text(lines, "\n  ");
            text_escape(lines,
                        frames[i].file ? base_name(profile_string(view->profile, frames[i].file))
                                       : "??",
                        "");
            buffer_printf(lines, ":%u", frames[i].line);
        }
    }
    return strings_intern(&script->lines, buffer_text(lines), &script->lines_of_location.at[id]);
}

static void add_marker(struct script *script, const char *name)
{
    unsigned fields = script->options->fields;
    buffer_printf(&script->text, "%s%16x", script->options->hide_chains ? " " : "\n\t", 0);
    if (fields & FIELD_SYM)
        buffer_printf(&script->text, " %s", name);
    if (fields & FIELD_DSO)
        buffer_printf(&script->text, " (%s)", name);
}

static struct error *add_frames(struct script *script, uint32_t stack)
{
    const struct profile *profile = script->view->profile;
    bool leaf_only = script->options->hide_chains;
    uint64_t left = leaf_only                      ? 1
                    : script->options->most_frames ? script->options->most_frames
                                                   : UINT64_MAX;
    if (stack < STACK_ROOTS)
        add_marker(script, "[unknown]");
    for (; stack >= STACK_ROOTS && left;
         stack = call_graph_calling_stack(script->view->graph, stack), left--) {
        uint32_t location = profile->stacks.at[stack].location;
        if (script->lines_of_location.at[location] == NO_ID)
            TRY(describe_location(script, location));
        buffer_add_text(&script->text,
                        strings_get(&script->lines, script->lines_of_location.at[location]));
    }
    if (!leaf_only && (stack >= STACK_ROOTS || stack_end_is_cut(stack)))
        add_marker(script, "[cut]");
    return buffer_check(&script->name);
}

struct error *script_write(const struct view *view, const struct script_options *options, FILE *out)
{
    CLEANUP(script_deinit) struct script script = {view, options};
    AUTO_VEC id_vec places = {0};
    if (options->header || options->header_only)
        TRY(header_describe(view->profile, "# ", &script.text));
    fputs(buffer_text(&script.text), out);
    if (options->header_only)
        return NULL;
    TRY(export_names_init(&script.names, view, EXPORT_BARE, ""));
    TRY(vec_extend(&script.lines_of_location, view->profile->locations.len, FILL_NO_ID));
    TRY(export_samples(view, &places));
    if (options->dump)
        TRY(dump_description(view, out));
    for (size_t i = 0; i < places.len && !ferror(out); i++) {
        const struct sample *sample = &view->graph->aggregate->samples.at[places.at[i]];
        script.text.len = 0;
        add_heading(&script, sample);
        if (options->fields & FIELD_IP)
            TRY(add_frames(&script, sample->stack));
        buffer_add_text(&script.text, is_one_line(options) ? "\n" : "\n\n");
        TRY(buffer_check(&script.text));
        fwrite(script.text.at, 1, script.text.len, out);
    }
    return options->dump ? dump_counts(view, out) : NULL;
}
