/* V8's frames over a damaged heap. The heap and the stack are those of a sample in optimized code
 * with an inlined function, under baseline code and the interpreter. The input overwrites bytes of
 * them: two for each place, and one for its value. Without input, all names must be right. */
#include "tests/fuzz/fuzz.h"
#include "unwind/runtimes/v8/frames.h"

enum { BASE = 0x10000, CODE = 0x2000, STACK = 0x3000, SIZE = 0x3200, BUILTINS = 0x50000 };
enum {
    ONE_BYTE = 8,
    JOINED = 9,
    SHARED = 200,
    WRAPPER,
    SCRIPT,
    SCOPE,
    BYTECODE,
    MACHINE,
    BYTES,
    ARRAY
};

struct world {
    uint8_t memory[SIZE];
    size_t used;
    uint64_t meta_map;
    struct buffer names;
};

static size_t read_world(void *context, const struct memory_range *ranges, size_t count,
                         void *bytes)
{
    const struct world *world = context;
    size_t done = 0;
    for (size_t i = 0; i < count && ranges[i].start - BASE < SIZE; i++) {
        size_t at = ranges[i].start - BASE, size = MIN(ranges[i].size, SIZE - at);
        memcpy((uint8_t *)bytes + done, world->memory + at, size);
        done += size;
        if (size < ranges[i].size)
            break;
    }
    return done;
}

static void put(struct world *world, uint64_t address, uint64_t word)
{
    memcpy(world->memory + (address - BASE), &word, sizeof(word));
}

static uint64_t smi(uint64_t number)
{
    return number << 32;
}

/* Each object follows a map of its own. */
static uint64_t add_object(struct world *world, uint64_t type, const uint64_t *words, size_t size)
{
    const uint64_t map = BASE + world->used, object = map + 16;
    world->meta_map = world->meta_map ? world->meta_map : map + 1;
    put(world, map, world->meta_map);
    put(world, map + 8, smi(type));
    put(world, object, map + 1);
    memcpy(world->memory + (object + 8 - BASE), words, size);
    world->used += 24 + size;
    return object + 1;
}

#define OBJECT(type, ...)                                                                          \
    add_object(world, type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static uint64_t add_bytes(struct world *world, uint64_t type, const char *text, size_t size)
{
    uint64_t words[4] = {smi(size)};
    memcpy(words + 1, text, size);
    return add_object(world, type, words, sizeof(words));
}

#define TEXT(type, text) add_bytes(world, type, text, sizeof(text) - 1)

struct made_function {
    uint64_t shared, closure, bytecode;
};

/* Its one instruction is at position 4, on the script's third line. */
static struct made_function add_function(struct world *world, uint64_t script, uint64_t name)
{
    struct made_function function = {
        .bytecode = OBJECT(BYTECODE, smi(1), 0, TEXT(BYTES, "\x02\x14"), 0, 0, 0, 0, 4)};
    const uint64_t scope = OBJECT(SCOPE, 0x1000, 0, 0, 0, 0, name, 0);
    function.shared = OBJECT(SHARED, function.bytecode, 0, scope, 0, script, 0, smi(name));
    function.closure = OBJECT(2000, 0, 0, 0, function.shared);
    return function;
}

static uint64_t add_code(struct world *world, uint64_t stream, uint64_t data, uint64_t table)
{
    put(world, stream, world->meta_map);
    put(world, stream + 8, OBJECT(MACHINE, data, table, 0, stream + 1, stream + 32, 0, 128));
    return stream + 32;
}

/* Frames are 64 bytes apart. Returns the frame pointer. */
static uint64_t add_frame(struct world *world, size_t depth, struct made_function function,
                          uint64_t return_address)
{
    const uint64_t fp = BASE + STACK + 64 * (depth + 1);
    put(world, fp, fp + 64);
    put(world, fp + 8, return_address);
    put(world, fp - 8, world->meta_map);
    put(world, fp - 16, function.closure);
    put(world, fp - 32, function.bytecode);
    put(world, fp - 40, smi(63));
    return fp;
}

static struct registers build(struct world *world)
{
    OBJECT(1000, 0);
    const uint64_t source = OBJECT(JOINED, smi(6), TEXT(ONE_BYTE, "a\nb"), TEXT(ONE_BYTE, "\ncd"));
    const uint64_t script =
        OBJECT(SCRIPT, source, TEXT(ONE_BYTE, "file:///a%20b.js"), 0, 0, 0, 0, 0, smi(7));
    const struct made_function inlined = add_function(world, script, TEXT(ONE_BYTE, "inlined")),
                               fast = add_function(world, script, TEXT(ONE_BYTE, "fast")),
                               plain = add_function(world, script, TEXT(ONE_BYTE, "plain")),
                               slow = add_function(world, script, TEXT(ONE_BYTE, "slow"));
    const uint64_t data =
        OBJECT(ARRAY, smi(9), 0, 0, 0, OBJECT(ARRAY, smi(1), inlined.shared), 0, 0, smi(1),
               OBJECT(WRAPPER, fast.shared), OBJECT(BYTES, smi(16), 3 << 1, 0));
    const uint64_t optimized =
        add_code(world, BASE + CODE, data, TEXT(BYTES, "\x02\x94\x80\x80\x80\x10"));
    const uint64_t baseline =
        add_code(world, BASE + CODE + 256, plain.bytecode, TEXT(BYTES, "\x14\x40"));

    struct registers registers = {0};
    registers.at[host_arch.ip] = optimized + 64;
    registers.at[host_arch.sp] = BASE + STACK;
    registers.at[host_arch.fp] = add_frame(world, 0, fast, baseline + 32);
    add_frame(world, 1, plain, BUILTINS + 16);
    add_frame(world, 2, slow, BUILTINS + 0x200);
    add_frame(world, 3, (struct made_function){0}, BUILTINS + 0x1800);
    return registers;
}

static struct error *note_name(const struct runtime_sample *sample,
                               const struct interpreted_frame *frame, struct unwound *out)
{
    struct world *world = sample->context;
    buffer_printf(&world->names, "%s %s:%u;", frame->name, frame->file ? frame->file : "",
                  frame->line);
    return vec_push(&out->frames, (struct unwound_frame){0});
}

static uint64_t now(void)
{
    return NS_PER_S;
}

static struct error *walk(struct v8_walker *walker, const struct runtime_sample *sample)
{
    struct unwound out = {0};
    struct stack_memory stack = {.copy = sample->copy};
    struct step step = {.ip = sample->registers->at[host_arch.ip],
                        .sp = sample->registers->at[host_arch.sp],
                        .fp = sample->registers->at[host_arch.fp],
                        .registers = sample->registers,
                        .memory = &stack,
                        .out = &out,
                        .outcome = STEP_TAKEN};
    struct error *error = NULL;
    for (int steps = 0; steps < 16 && !error && step.outcome == STEP_TAKEN; steps++) {
        step.mapping = address_space_find(sample->space, step.ip - step.returned_to);
        step.outcome = STEP_DECLINED;
        error = v8_step(walker, sample, &step);
        step.registers = NULL;
    }
    vec_free(&out.frames);
    return error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE struct world *world = calloc(1, sizeof(*world));
    if (!world || host_arch.lr != NO_REGISTER)
        return 0;
    struct registers registers = build(world);
    struct unwind_module node = {.file = (struct elf_file *)world}, generated = {0};
    struct mapping mappings[] = {{.start = BASE + CODE, .end = BASE + STACK, .module = &generated},
                                 {.start = BUILTINS, .end = BUILTINS + 0x2000, .module = &node}};
    const uint8_t sizes[15] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    CLEANUP(v8_walker_deinit)
    struct v8_walker walker = {
        .module = &node,
        .builtins = {.start = BUILTINS, .end = BUILTINS + 0x1000},
        .cache = {.now = now,
                  .reader = {.instruction_sizes = sizes,
                             .instruction_count = ARRAY_SIZE(sizes) / 3,
                             .heap = {.memory = {.read = read_world, .context = world},
                                      .layout = {.offsets = *v8_offsets_of(13, 6),
                                                 .types = {.shared = SHARED,
                                                           .shared_wrapper = WRAPPER,
                                                           .script = SCRIPT,
                                                           .scope = SCOPE,
                                                           .bytecode = BYTECODE,
                                                           .interpreter_data = -1,
                                                           .code = MACHINE,
                                                           .bytes = BYTES,
                                                           .trusted_bytes = -1,
                                                           .array = ARRAY,
                                                           .trusted_array = -1,
                                                           .protected_array = -1,
                                                           .regexp_frame = 31}}}}}};
    struct runtime_sample sample = {
        .time = now(),
        .space = &(address_space){.at = mappings, .len = ARRAY_SIZE(mappings)},
        .registers = &registers,
        .copy = {.at = world->memory + STACK, .start = BASE + STACK, .size = SIZE - STACK},
        .add_frame = note_name,
        .context = world};

    /* The first walk sees half of the damage, and leaves its code in the cache for the second. */
    for (size_t half = 0, done = 0; half < 2; half++, sample.time += NS_PER_S) {
        for (; done + 3 <= size * (half + 1) / 2; done += 3)
            world->memory[(data[done] | data[done + 1] << 8) % SIZE] = data[done + 2];
        world->names.len = 0;
        error_destroy(walk(&walker, &sample));
        if (!size && strcmp(buffer_text(&world->names), "inlined /a b.js:3;fast /a b.js:2;"
                                                        "plain /a b.js:3;slow /a b.js:3;") != 0)
            abort();
    }
    buffer_deinit(&world->names);
    return 0;
}
