#include "profile/format/folded_reader.h"

#include "base/text.h"

#define BLANKS " \t"
#define DIGITS "0123456789"

enum {
    LONGEST_LINE = 64 << 20,
    SHORTEST_PERIOD = 10000, /* a smaller common divisor of the weights is taken for chance */
    MOST_SAMPLES = 4000000,  /* a greater sum is taken for cycles, bytes or the like */
};

struct weighted_stack {
    uint32_t stack;
    uint64_t weight;
};

struct folded_reader {
    struct input *input;
    struct profile *profile;
    uint32_t object;
    struct buffer line;
    size_t line_number;
    size_t lines_with_two_numbers;
    VEC(struct weighted_stack) stacks;
    uint64_t total, divisor;
};

static void folded_reader_deinit(struct folded_reader *reader)
{
    buffer_deinit(&reader->line);
    vec_free(&reader->stacks);
}

static struct error *bad_line(const struct folded_reader *reader, const char *fault)
{
    const char *name = reader->input->name;
    if (reader->stacks.len)
        return error_new(ERROR_BAD_DATA,
                         "line %zu of %s %s\nWrite it as `main;parse;read 25`, or start it with #.",
                         reader->line_number, name, fault);
    return error_new(ERROR_BAD_DATA,
                     "%s is not a recording, nor folded text: line %zu %s\n"
                     "Make one with `prof record COMMAND`, or name another with -i. "
                     "A folded line is like `main;parse;read 25`.",
                     name, reader->line_number, fault);
}

/* A line ends at LF, CRLF or CR. */
static struct error *read_line(struct folded_reader *reader)
{
    struct input *input = reader->input;
    reader->line.len = 0;
    reader->line_number++;
    do {
        const uint8_t *bytes = input_bytes(input);
        size_t size = 0, available = input_available(input);
        while (size < available && bytes[size] && bytes[size] != '\n' && bytes[size] != '\r')
            size++;
        buffer_add(&reader->line, bytes, size);
        input_skip(input, size);
        TRY(input_fill(input, 2));
        if (reader->line.len > LONGEST_LINE)
            return bad_line(reader, "is longer than 64 MiB");
        if (size < available) {
            bytes = input_bytes(input);
            if (!bytes[0])
                return bad_line(reader, "holds binary data");
            bool pair = input_available(input) >= 2 && memcmp(bytes, "\r\n", 2) == 0;
            input_skip(input, pair ? 2 : 1);
            break;
        }
    } while (input_available(input));
    return NULL;
}

/* A byte order mark can start any line of files that were joined. */
static char *trim(char *text)
{
    text += starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]); length--)
        text[length - 1] = 0;
    return text;
}

static char *last_word(char *text)
{
    char *word = text + strlen(text);
    while (word > text && !strchr(BLANKS, word[-1]))
        word--;
    return word;
}

/* Decimal digits, and perhaps ".0". ".000" could be a thousand, so it is refused. */
static bool parse_weight(const char *word, uint64_t *weight)
{
    size_t digits = strspn(word, DIGITS);
    const char *rest = word + digits;
    if (*rest == '.' && strlen(rest) != 4)
        rest += 1 + strspn(rest + 1, "0");
    *weight = 0;
    for (size_t i = 0; i < digits; i++) {
        if (__builtin_mul_overflow(*weight, 10, weight) ||
            __builtin_add_overflow(*weight, word[i] - '0', weight))
            return false;
    }
    return digits && !*rest;
}

/* The id of the name serves as an address, so that equal names meet across files. */
static struct error *locate(struct folded_reader *reader, const char *name, uint32_t *location)
{
    struct profile *profile = reader->profile;
    struct function function = {.object = reader->object};
    TRY(profile_intern(profile, name, &function.name));
    TRY(profile_add_location(profile, reader->object, function.name, location));
    if (profile->locations.at[*location].naming != NAMING_NONE)
        return NULL;
    struct frame frame = {0};
    TRY(profile_add_function(profile, &function, &frame.function));
    return profile_name_location(profile, *location, NAMING_DEBUG, &frame, 1);
}

static struct error *parse_stack(struct folded_reader *reader, char *frames, uint32_t *stack)
{
    *stack = STACK_WHOLE;
    for (size_t depth = 0; frames;) {
        const char *name = trim(strsep(&frames, ";"));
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
    return NULL;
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

static struct error *parse_line(struct folded_reader *reader)
{
    buffer_add(&reader->line, "", 1);
    TRY(buffer_check(&reader->line));
    char *text = trim((char *)reader->line.at), *word = last_word(text);
    if (!*text || *text == '#')
        return NULL;
    struct weighted_stack added;
    if (!parse_weight(word, &added.weight)) {
        char fault[96];
        snprintf(fault, sizeof(fault), "ends in \"%.40s\", not in a whole number", word);
        return bad_line(reader, fault);
    }
    if (word == text)
        return bad_line(reader, "has a weight but no stack");
    if (__builtin_add_overflow(reader->total, added.weight, &reader->total) ||
        reader->total > INT64_MAX)
        return bad_line(reader, "takes the sum of the weights beyond 63 bits");
    reader->divisor = common_divisor(reader->divisor, added.weight);
    *word = 0;
    word = last_word(trim(text));
    reader->lines_with_two_numbers += word > text && !word[strspn(word, DIGITS)];
    TRY(parse_stack(reader, text, &added.stack));
    return vec_push(&reader->stacks, added);
}

/* The text does not say how many samples a weight stands for, and margins depend on that. Stores
 * the weight of one sample, or 0 if each line has to count as one. */
static struct error *choose_unit(const struct folded_reader *reader, uint64_t *unit)
{
    struct profile *profile = reader->profile;
    *unit = reader->divisor >= SHORTEST_PERIOD ? reader->divisor : 1;
    if (reader->total / *unit > MOST_SAMPLES) {
        *unit = 0;
        return warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                            "the folded weights are too large for sample counts, so "
                            "each line counts as one sample: shares are exact, "
                            "margins too wide");
    }
    if (*unit == 1)
        return NULL;
    return warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                        "every folded weight is a multiple of %s, which counts as "
                        "one sample",
                        text_count(*unit).text);
}

static struct error *add_source(struct folded_reader *reader, struct sample *sample)
{
    struct profile *profile = reader->profile;
    struct source source = {.finished = true};
    struct task task = {.source = (uint32_t)profile->sources.len};
    struct event event = {.flags = EVENT_SAMPLED};
    TRY(profile_intern(profile, reader->input->name, &source.command));
    TRY(vec_push(&profile->sources, source));
    TRY(profile_intern(profile, "folded", &event.name));
    uint32_t id;
    TRY(profile_add_event(profile, &event, &id));
    sample->event = (uint16_t)id;
    task.name = event.name;
    TRY(profile_add_thread(profile, &(struct thread){.name = task.name}, &task.thread));
    return profile_add_task(profile, &task, &sample->task);
}

static struct error *add_samples(struct folded_reader *reader, const struct sample_sink *sink)
{
    struct sample sample = {.cpu = NO_CPU};
    uint64_t unit;
    TRY(add_source(reader, &sample));
    TRY(choose_unit(reader, &unit));
    vec_for_each (line, &reader->stacks) {
        sample.stack = line->stack;
        sample.weight = unit ? unit : line->weight;
        for (uint64_t left = line->weight; left; left -= sample.weight)
            TRY(sink->add(sink->context, &sample));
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
    CLEANUP(folded_reader_deinit) struct folded_reader reader = {input, profile};
    TRY(input_fill(input, 2));
    if (is_utf16(input))
        return error_new(ERROR_BAD_DATA,
                         "%s is UTF-16 text\nConvert it with `iconv -f UTF-16 -t UTF-8`.",
                         input->name);
    struct object object = {.kind = OBJECT_UNKNOWN};
    TRY(profile_intern(profile, "[folded]", &object.path));
    TRY(profile_add_object(profile, &object, &reader.object));
    while (input_available(input)) {
        TRY(read_line(&reader));
        TRY(parse_line(&reader));
        TRY(input_fill(input, 1));
    }
    if (!reader.stacks.len)
        return error_new(ERROR_BAD_DATA,
                         "%s is not a recording: it has only blank lines and comments\n"
                         "Make one with `prof record COMMAND`, or name another with -i.",
                         input->name);
    if (reader.lines_with_two_numbers == reader.stacks.len)
        warn_of(
            warnings, WARNING_INPUT_LIMITED,
            "every line of %s ends in two numbers: the last is read as the weight, the other as "
            "part of a name. To compare two profiles, give `prof diff` a file for each.",
            input->name);
    return add_samples(&reader, sink);
}
