#include "profile/format/script_lines.h"

#include "profile/format/text_lines.h"

#define HEX_DIGITS DIGITS "abcdefABCDEF"

struct word {
    const char *at;
    size_t size;
};

static struct word word_from(const char *at)
{
    at += strspn(at, BLANKS);
    return (struct word){at, strcspn(at, BLANKS)};
}

static struct word word_after(struct word word)
{
    return word_from(word.at + word.size);
}

static struct word word_before(const char *line, const char *end)
{
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    const char *at = end;
    while (at > line && !strchr(BLANKS, at[-1]))
        at--;
    return (struct word){at, (size_t)(end - at)};
}

static bool is_made_of(struct word word, const char *characters)
{
    return word.size && strspn(word.at, characters) >= word.size;
}

/* "12", "12/14", or -1 for a thread that has gone. */
static bool is_id(struct word word)
{
    return is_made_of(word, DIGITS "-/") && strchr(DIGITS, word.at[word.size - 1]);
}

static bool is_cpu(struct word word)
{
    return word.size > 2 && word.at[0] == '[' && word.at[word.size - 1] == ']' &&
           is_made_of((struct word){word.at + 1, word.size - 2}, DIGITS "-");
}

static bool is_time(struct word word)
{
    size_t whole = strspn(word.at, DIGITS);
    return whole && whole + 2 < word.size && word.at[whole] == '.' &&
           whole + strspn(word.at + whole + 1, DIGITS) + 2 == word.size &&
           word.at[word.size - 1] == ':';
}

static bool is_event(struct word word)
{
    return word.size > 1 && word.at[word.size - 1] == ':' &&
           strspn(word.at, DIGITS "[") + 1 < word.size;
}

/* The time, or else the event; empty if there is neither. A thread's name has at most 15 bytes and
 * may hold anything, so only the first few words are looked at, and a time wins. */
static struct word find_anchor(const char *line)
{
    enum { MOST_WORDS = 16 };
    struct word event = {line + strlen(line), 0}, before = {line, 0}, word = word_from(line);
    for (int i = 0; i < MOST_WORDS && word.size; i++, before = word, word = word_after(word)) {
        if (is_time(word))
            return word;
        if (!event.size && i > 1 && is_event(word) && (is_id(before) || is_cpu(before)))
            event = word;
    }
    return event;
}

bool script_line_is_heading(const char *line)
{
    return find_anchor(line).size;
}

static uint64_t parse_seconds(const char *text)
{
    char *dot;
    uint64_t time = strtoull(text, &dot, 10) * NS_PER_S, unit = NS_PER_S;
    for (const char *digit = dot + 1; *digit != ':'; digit++)
        time += (uint64_t)(*digit - '0') * (unit /= 10);
    return time;
}

/* Reads the CPU and the ids that stand before `end`, and returns where the thread's name ends. */
static const char *parse_thread(const char *line, const char *end, struct script_heading *heading)
{
    struct word word = word_before(line, end), earlier = word_before(line, word.at);
    if (is_made_of(word, "KUHGgMESp") && (is_cpu(earlier) || is_id(earlier))) /* -F +misc */
        word = earlier;
    if (is_cpu(word)) {
        heading->cpu = (uint32_t)strtol(word.at + 1, NULL, 10);
        word = word_before(line, word.at);
    }
    if (is_id(word)) {
        char *slash;
        heading->pid = heading->tid = (uint32_t)strtol(word.at, &slash, 10);
        if (*slash == '/')
            heading->tid = (uint32_t)strtol(slash + 1, NULL, 10);
        word = word_before(line, word.at);
    }
    return word.at + word.size;
}

void script_parse_heading(char *line, struct script_heading *heading)
{
    *heading = (struct script_heading){.event = "", .cpu = NO_ID};
    struct word word = find_anchor(line);
    const char *end = word.at;
    if (is_time(word)) {
        heading->time = parse_seconds(word.at);
        word = word_after(word);
        struct word next = word_after(word);
        /* Before a name, a number is the leaf's address. */
        if (is_made_of(word, DIGITS) &&
            (!next.size || is_event(next) || is_made_of(next, HEX_DIGITS))) {
            heading->period = strtoull(word.at, NULL, 10);
            word = next;
        }
    } else {
        struct word period = word_before(line, end), earlier = word_before(line, period.at);
        /* perf gives a period ten columns, and a thread's id at most seven. */
        const bool is_wide =
            earlier.size && period.at + period.size - (earlier.at + earlier.size) > 10;
        if (is_made_of(period, DIGITS) &&
            (is_wide || is_cpu(earlier) || (is_id(earlier) && earlier.at > line))) {
            heading->period = strtoull(period.at, NULL, 10);
            end = period.at;
        }
    }
    size_t name_size = (size_t)(parse_thread(line, end, heading) - line);
    heading->rest = line + (word.at - line);
    if (is_event(word)) {
        heading->event = heading->rest;
        heading->rest[word.size - 1] = 0;
        heading->rest += word.size;
    } else if (word.size) {
        heading->rest--; /* a frame is indented */
    }
    line[name_size] = 0;
    heading->thread = trim_blanks(line);
}

bool script_line_is_frame(const char *line)
{
    struct word address = word_from(line);
    return address.at > line && address.size <= 16 && is_made_of(address, HEX_DIGITS);
}

/* Cuts " (OBJECT)" off the end. Both a name and a path may hold parentheses of their own. */
static const char *cut_object(char *text)
{
    size_t length = strlen(text), open = length;
    if (!ends_with(text, ")"))
        return "";
    for (size_t depth = 0; open-- > 0;) {
        depth += text[open] == ')';
        if (text[open] == '(' && !--depth)
            break;
    }
    if (open == SIZE_MAX || !open || !strchr(BLANKS, text[open - 1]))
        return "";
    text[open] = text[length - 1] = 0;
    return text + open + 1;
}

void script_parse_frame(char *line, struct script_frame *frame)
{
    char *rest;
    *frame = (struct script_frame){.address = strtoull(line, &rest, 16)};
    for (const char *const *field = (const char *[]){" ilen: ", " insn: ", NULL}; *field; field++) {
        char *at = strstr(rest, *field);
        if (at)
            *at = 0;
    }
    frame->object = cut_object(rest);
    frame->inlined = strcmp(frame->object, "inlined") == 0;
    frame->name = rest = trim_blanks(rest);
    char *plus = strrchr(rest, '+');
    frame->has_offset = plus && starts_with(plus, "+0x") && !plus[3 + strspn(plus + 3, HEX_DIGITS)];
    if (frame->has_offset)
        *plus = 0;
}
