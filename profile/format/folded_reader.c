#include "profile/format/folded_reader.h"

#include "base/text.h"
#include "profile/format/import.h"
#include "profile/format/text_lines.h"

#include <math.h>

enum {
    SHORTEST_PERIOD = 10000, /* so a lighter line shows that weights count samples */
    MOST_LINES = 50000000,
    LINES_TO_SHOW_A_PERIOD = 10,
};

struct weight {
    uint64_t whole;
    double fraction;
};

struct weighted_stack {
    uint32_t stack;
    struct weight weight;
};

/* "1.234" and "1 234" are a thousand and more in much of the world. The first line that could be
 * meant so is refused, unless another line shows that this file does not group digits. */
struct grouping {
    size_t dotted_line, spaced_line;
    bool has_plain, ungrouped, dot_is_decimal, names_end_in_numbers;
};

struct folded_reader {
    struct text_lines lines;
    struct profile *profile;
    struct warnings *warnings;
    uint32_t user_code, kernel;
    VEC(struct weighted_stack) stacks;
    struct grouping grouping;
    size_t lines_with_frames, lines_with_two_numbers;
    bool fractional, told_of_hash;
};

static void folded_reader_deinit(struct folded_reader *reader)
{
    text_lines_deinit(&reader->lines);
    vec_free(&reader->stacks);
}

static struct error *bad_line(const struct folded_reader *reader, const char *fault)
{
    const char *name = reader->lines.input->name;
    if (reader->lines_with_frames)
        return error_new(ERROR_BAD_DATA,
                         "line %zu of %s %s\nWrite it as `main;parse;read 25`, or start it with # "
                         "and a space.",
                         reader->lines.number, name, fault);
    return error_new(ERROR_BAD_DATA,
                     "%s is not a recording, a pprof file, perf script's text or folded text: line "
                     "%zu %s\nMake one with `prof record COMMAND`, or name another with -i. "
                     "A folded line is like `main;parse;read 25`.",
                     name, reader->lines.number, fault);
}

static char *last_word(char *text)
{
    char *word = text + strlen(text);
    while (word > text && !strchr(BLANKS, word[-1]))
        word--;
    return word;
}

/* "25", "2.5" or, as awk prints large sums, "2.5e+06". */
static bool parse_weight(const char *word, struct weight *weight)
{
    *weight = (struct weight){0};
    if (!*word || !strchr(DIGITS ".", *word) || word[strspn(word, DIGITS ".eE+-")])
        return false;
    char *end;
    long double value = strtold(word, &end); /* exact for any 64-bit integer */
    if (*end)
        return false;
    value = MIN(value, 0x1p63L); /* which parse_line() refuses */
    weight->whole = (uint64_t)value;
    weight->fraction = (double)(value - (long double)weight->whole);
    return true;
}

/* The marks that collapsers append: kernel, inlined, waker, and the tiers of a JIT. */
static bool cut_annotation(char *name, char *mark)
{
    size_t length = strlen(name);
    if (length < 5 || !starts_with(name + length - 4, "_[") || name[length - 1] != ']' ||
        !strchr("kiwj01", name[length - 2]))
        return false;
    *mark = name[length - 2];
    name[length - 4] = 0;
    return true;
}

/* The id of the name serves as an address, so that equal names meet across files. */
static struct error *locate(struct folded_reader *reader, char *name, uint32_t *location)
{
    struct profile *profile = reader->profile;
    char mark;
    bool kernel = cut_annotation(name, &mark) && mark == 'k';
    if (kernel && reader->kernel == NO_ID)
        TRY(import_object(profile, NULL, &reader->kernel));
    struct function function = {.object = kernel ? reader->kernel : reader->user_code};
    struct frame frame = {0};
    TRY(profile_intern(profile, name, &function.name));
    TRY(profile_add_location(profile, function.object, made_up_address(function.name), location));
    if (profile->locations.at[*location].naming != NAMING_NONE)
        return NULL;
    TRY(profile_add_function(profile, &function, &frame.function));
    return profile_name_location(profile, *location, NAMING_DEBUG, &frame, 1);
}

static struct error *parse_stack(struct folded_reader *reader, char *frames, uint32_t *stack)
{
    *stack = STACK_WHOLE;
    for (size_t depth = 0; frames;) {
        char *name = trim_blanks(strsep(&frames, ";"));
        if (!*name)
            continue;
        if (*stack == STACK_WHOLE && strcmp(name, "[cut]") == 0) {
            *stack = STACK_CUT;
            continue;
        }
        if (++depth > MAX_STACK_DEPTH)
            return bad_line(reader, "has more than 16,384 frames");
        uint32_t location;
        TRY(locate(reader, name, &location));
        TRY(profile_add_stack(reader->profile, *stack, location, FRAME_SEEN, stack));
    }
    reader->lines_with_frames += *stack != STACK_WHOLE;
    return NULL;
}

/* `before` is the number that stands one space before the weight, or "". */
static void watch_grouping(struct grouping *seen, size_t line, const char *before, const char *word)
{
    size_t digits = strspn(word, DIGITS), length = strlen(word);
    if (word[digits] == '.' && digits >= 1 && digits <= 3 && length == digits + 4 && *word != '0')
        seen->dotted_line = seen->dotted_line ? seen->dotted_line : line;
    else if (word[digits])
        seen->dot_is_decimal = true;
    else
        seen->has_plain = true;
    seen->ungrouped |= digits > 3;
    if (*before && strlen(before) <= 3 && digits == 3)
        seen->spaced_line = seen->spaced_line ? seen->spaced_line : line;
    else
        seen->names_end_in_numbers |= *before && digits < 3;
}

static struct error *refuse_groups(const struct folded_reader *reader, size_t line)
{
    return error_new(ERROR_BAD_DATA,
                     "line %zu of %s ends in what may be one number with a space between its "
                     "thousands\nWrite 1 234 as 1234; or, if the first part belongs to a name, put "
                     "a ; after it.",
                     line, reader->lines.input->name);
}

static struct error *check_grouping(const struct folded_reader *reader)
{
    const struct grouping *seen = &reader->grouping;
    if (seen->ungrouped)
        return NULL;
    if (seen->spaced_line && !seen->names_end_in_numbers)
        return refuse_groups(reader, seen->spaced_line);
    /* If all weights have the dot, either reading gives the same shares. */
    if (!seen->dotted_line || seen->dot_is_decimal || !seen->has_plain)
        return NULL;
    return error_new(ERROR_BAD_DATA,
                     "the dot in the weight on line %zu of %s may mark decimals or thousands\n"
                     "Write 1.234 as 1234, or as 1.2340.",
                     seen->dotted_line, reader->lines.input->name);
}

/* flamegraph.pl knows no comments, and Ruby and Lisp have names that start with #. */
static bool is_comment(struct folded_reader *reader, const char *text, bool has_weight)
{
    if (*text != '#')
        return false;
    bool comment = !has_weight || strchr(BLANKS, text[strspn(text, "#")]);
    if (has_weight && (!comment || strchr(text, ';')) && !reader->told_of_hash) {
        reader->told_of_hash = true;
        warn_of(reader->warnings, WARNING_INPUT_LIMITED,
                "line %zu of %s starts with # and is read as a %s: a comment has a space after "
                "its #",
                reader->lines.number, reader->lines.input->name, comment ? "comment" : "stack");
    }
    return comment;
}

static struct error *parse_line(struct folded_reader *reader, char *text)
{
    char *word = last_word(text);
    struct weighted_stack added;
    bool has_weight = parse_weight(word, &added.weight);
    if (!*text || is_comment(reader, text, has_weight))
        return NULL;
    if (!has_weight) {
        char fault[96];
        snprintf(fault, sizeof(fault), "ends in \"%.40s\", not in a weight", word);
        return bad_line(reader, fault);
    }
    if (added.weight.whole > INT64_MAX)
        return error_new(
            ERROR_BAD_DATA,
            "the weight in line %zu of %s is more than 63 bits hold\nScale all weights down.",
            reader->lines.number, reader->lines.input->name);
    if (reader->stacks.len == MOST_LINES)
        return error_new(ERROR_BAD_DATA,
                         "%s has more than 50,000,000 stacks\nAdd up the weights of equal ones.",
                         reader->lines.input->name);
    bool spaced = word > text && word[-1] == ' ';
    char *frames = word > text ? text : word + strlen(word);
    if (word > text)
        word[-1] = 0;
    const char *before = last_word(frames);
    before = before > frames && !before[strspn(before, DIGITS)] ? before : "";
    if (*before && *word == '0' && strspn(word, DIGITS) == 3)
        return refuse_groups(reader, reader->lines.number);
    watch_grouping(&reader->grouping, reader->lines.number, spaced ? before : "", word);
    reader->lines_with_two_numbers += *before != 0;
    reader->fractional |= added.weight.fraction > 0;
    TRY(parse_stack(reader, frames, &added.stack));
    return vec_push(&reader->stacks, added);
}

/* Makes every weight whole, in millionths if any has a fraction, and stores their sum. */
static struct error *scale_weights(struct folded_reader *reader, uint64_t *total)
{
    const char *name = reader->lines.input->name;
    uint64_t scale = reader->fractional ? MILLIONTHS : 1;
    double rounding = 0;
    *total = 0;
    vec_for_each (line, &reader->stacks) {
        struct weight *weight = &line->weight;
        double part = weight->fraction * (double)scale;
        rounding += fabs(part - round(part));
        if (__builtin_mul_overflow(weight->whole, scale, &weight->whole) ||
            __builtin_add_overflow(weight->whole, (uint64_t)round(part), &weight->whole) ||
            __builtin_add_overflow(*total, weight->whole, total) || *total > INT64_MAX)
            return error_new(ERROR_BAD_DATA,
                             "the weights of %s add up to more than 63 bits hold\nScale them "
                             "down%s.",
                             name, reader->fractional ? ", or round them" : "");
    }
    if (rounding <= (double)*total / 100000)
        return NULL;
    return error_new(ERROR_BAD_DATA,
                     "the weights of %s are too small for the six decimals that prof keeps\n"
                     "Multiply them by 1000000.",
                     name);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The text does not say how many samples a weight stands for, and margins depend on that. Returns
 * the weight of one sample, or 0 if the weights do not show it. */
static uint64_t weight_of_a_sample(const struct folded_reader *reader, uint64_t total)
{
    uint64_t divisor = 0, lightest = UINT64_MAX, unit = 0;
    vec_for_each (line, &reader->stacks) {
        divisor = common_divisor(divisor, line->weight.whole);
        lightest = line->weight.whole ? MIN(lightest, line->weight.whole) : lightest;
    }
    if (lightest < SHORTEST_PERIOD || !total)
        unit = 1;
    else if (divisor == lightest && reader->stacks.len >= LINES_TO_SHOW_A_PERIOD)
        unit = divisor;
    return unit && !reader->fractional && total / unit <= MOST_IMPORTED_SAMPLES ? unit : 0;
}

static struct error *add_samples(struct folded_reader *reader, const struct sample_sink *sink)
{
    struct profile *profile = reader->profile;
    uint64_t total;
    TRY(scale_weights(reader, &total));
    uint64_t unit = weight_of_a_sample(reader, total);
    if (unit > 1)
        TRY(warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                         "every folded weight is a multiple of %s, which counts as one sample",
                         text_count(unit).text));
    struct sample sample = {.cpu = NO_CPU};
    struct thread thread = {0};
    uint32_t source;
    TRY(import_source(profile, reader->lines.input, &source));
    TRY(import_event(profile, "folded",
                     (struct event){.flags = unit ? 0 : EVENT_UNCOUNTED,
                                    .unit = reader->fractional ? UNIT_MILLIONTHS : UNIT_EVENTS},
                     &sample.event));
    TRY(profile_intern(profile, "folded", &thread.name));
    TRY(import_task(profile, &thread, source, &sample.task));
    vec_for_each (line, &reader->stacks) {
        sample.stack = line->stack;
        sample.weight = line->weight.whole;
        TRY(import_samples(sink, sample, unit ? sample.weight / unit : 1));
    }
    return NULL;
}

static bool is_utf16(const struct input *input)
{
    const uint8_t *bytes = input_bytes(input);
    return input_available(input) >= 2 &&
           (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

struct error *folded_read(struct input *input, struct profile *profile,
                          const struct sample_sink *sink, struct warnings *warnings)
{
    CLEANUP(folded_reader_deinit)
    struct folded_reader reader = {
        .lines.input = input, .profile = profile, .warnings = warnings, .kernel = NO_ID};
    TRY(input_fill(input, 2));
    if (is_utf16(input))
        return error_new(ERROR_BAD_DATA,
                         "%s is UTF-16 text\nConvert it with `iconv -f UTF-16 -t UTF-8`.",
                         input->name);
    TRY(import_object(profile, "[folded]", &reader.user_code));
    for (char *line;;) {
        TRY(text_lines_next(&reader.lines, &line));
        if (!line)
            break;
        TRY(parse_line(&reader, trim_blanks(line)));
    }
    if (reader.lines.fault)
        return bad_line(&reader, reader.lines.fault);
    if (!reader.lines_with_frames)
        return error_new(ERROR_BAD_DATA,
                         "%s is not a recording: it has no stack\n"
                         "Make one with `prof record COMMAND`, or name another with -i.",
                         input->name);
    TRY(check_grouping(&reader));
    if (reader.lines_with_two_numbers == reader.stacks.len)
        warn_of(
            warnings, WARNING_INPUT_LIMITED,
            "every line of %s ends in two numbers: the last is read as the weight, the other as "
            "part of a name. To compare two profiles, give `prof diff` a file for each.",
            input->name);
    return add_samples(&reader, sink);
}
