#include "tests/support/made_up_jvm.h"

enum { SEGMENT = 256, SEGMENTS = 8, BLOCK = 16, HEADER = 176, NATIVE_CODE = 0x1000 };

static const struct {
    const char *type, *name, *kind;
    unsigned offset;
} fields[] = {
    {"GrowableArrayBase", "_len", "int", 0},
    {"GrowableArray<int>", "_data", "int*", 8},
    {"CodeHeap", "_memory", "VirtualSpace", 0},
    {"CodeHeap", "_segmap", "VirtualSpace", 16},
    {"CodeHeap", "_log2_segment_size", "int", 32},
    {"VirtualSpace", "_low_boundary", "char*", 0},
    {"VirtualSpace", "_high_boundary", "char*", 8},
    {"HeapBlock::Header", "_used", "bool", 8},
    {"CodeBlob", "_name", "const char*", 0},
    {"CodeBlob", "_size", "int", 8},
    {"CodeBlob", "_frame_size", "int", 16},
    {"CodeBlob", "_frame_complete_offset", "int16_t", 24},
    {"CodeBlob", "_data_offset", "int", 32},
    {"CodeBlob", "_code_begin", "address", 40},
    {"CodeBlob", "_code_offset", "int", 48},
    {"nmethod", "_method", "Method*", 56},
    {"nmethod", "_compile_id", "int", 64},
    {"nmethod", "_orig_pc_offset", "int", 72},
    {"nmethod", "_stub_offset", "int", 76},
    {"nmethod", "_scopes_pcs_offset", "int", 80},
    {"nmethod", "_exception_offset", "int", 84},
    {"nmethod", "_metadata_offset", "int", 88},
    {"CompiledMethod", "_scopes_data_begin", "address", 96},
    {"nmethod", "_dependencies_offset", "int", 104},
    {"CompiledMethod", "_deopt_handler_begin", "address", 112},
    {"CompiledMethod", "_deopt_mh_handler_begin", "address", 112},
    {"CodeBlob", "_mutable_data", "address", 120},
    {"CodeBlob", "_mutable_data_size", "int", 128},
    {"CodeBlob", "_relocation_size", "int", 132},
    {"nmethod", "_immutable_data", "address", 136},
    {"nmethod", "_immutable_data_size", "int", 144},
    {"nmethod", "_scopes_data_offset", "int", 152},
    {"nmethod", "_deopt_handler_offset", "int", 160},
    {"nmethod", "_deopt_mh_handler_offset", "int", 160},
    {"PcDesc", "_pc_offset", "int", 0},
    {"PcDesc", "_scope_decode_offset", "int", 8},
    {"Method", "_constMethod", "ConstMethod*", 0},
    {"ConstMethod", "_constants", "ConstantPool*", 0},
    {"ConstMethod", "_constMethod_size", "int", 8},
    {"ConstMethod", "_flags", "u2", 16},
    {"ConstMethod", "_code_size", "u2", 24},
    {"ConstMethod", "_name_index", "u2", 32},
    {"ConstantPool", "_pool_holder", "InstanceKlass*", 0},
    {"ConstantPool", "_length", "int", 8},
    {"ConstantPool", "_source_file_name_index", "u2", 16},
    {"Klass", "_name", "Symbol*", 0},
    {"Symbol", "_length", "u2", 0},
    {"Symbol", "_body[0]", "u1", 8},
};

static const struct {
    const char *name;
    unsigned size;
} types[] = {{"HeapBlock", BLOCK}, {"CodeBlob", 56},    {"nmethod", HEADER},
             {"PcDesc", 16},       {"ConstMethod", 40}, {"ConstantPool", 24}};

static const char *const symbol_names[] = {
    "gHotSpotVMStructs",
    "gHotSpotVMStructEntryArrayStride",
    "gHotSpotVMStructEntryTypeNameOffset",
    "gHotSpotVMStructEntryFieldNameOffset",
    "gHotSpotVMStructEntryTypeStringOffset",
    "gHotSpotVMStructEntryOffsetOffset",
    "gHotSpotVMStructEntryAddressOffset",
    "gHotSpotVMTypes",
    "gHotSpotVMTypeEntryArrayStride",
    "gHotSpotVMTypeEntryTypeNameOffset",
    "gHotSpotVMTypeEntrySizeOffset",
    "_ZN12StubCodeDesc5_listE",
};

void made_up_jvm_write(struct made_up_jvm *jvm, uint64_t address, const void *bytes, size_t size)
{
    memcpy(jvm->bytes + (address - MADE_UP_JVM_BASE), bytes, size);
}

static uint64_t reserve(struct made_up_jvm *jvm, size_t size)
{
    uint64_t address = MADE_UP_JVM_BASE + jvm->used;
    jvm->used += (size + 7) / 8 * 8;
    if (jvm->used > sizeof(jvm->bytes))
        abort();
    return address;
}

static uint64_t add(struct made_up_jvm *jvm, const void *bytes, size_t size)
{
    uint64_t address = reserve(jvm, size);
    made_up_jvm_write(jvm, address, bytes, size);
    return address;
}

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})
#define BYTES(text) text, sizeof(text) - 1
#define ADD_WORDS(jvm, ...) add(jvm, WORDS(__VA_ARGS__))

static uint64_t add_text(struct made_up_jvm *jvm, const char *text)
{
    return add(jvm, text, strlen(text) + 1);
}

static uint64_t add_symbol(struct made_up_jvm *jvm, const char *text)
{
    uint64_t symbol = ADD_WORDS(jvm, strlen(text));
    add_text(jvm, text);
    return symbol;
}

/* Its bytecodes 0 to 3 are on line `line`, and 4 to 7 on the next. */
static uint64_t add_method(struct made_up_jvm *jvm, uint64_t class, const char *name, unsigned line,
                           uint64_t *code)
{
    uint64_t pool = ADD_WORDS(jvm, ADD_WORDS(jvm, class), 3, 2, 0, add_symbol(jvm, name),
                              add_symbol(jvm, "App.java"));
    uint64_t constant = ADD_WORDS(jvm, pool, 7, 1, 8, 1);
    *code = reserve(jvm, 8);
    add(jvm, (const uint8_t[]){(uint8_t)line, 4 << 3 | 1, 0}, 3);
    return ADD_WORDS(jvm, constant);
}

/* Takes two segments. Returns the address of its code. */
static uint64_t add_blob(struct made_up_jvm *jvm, uint64_t block, const char *name,
                         uint64_t frame_words, const void *code, size_t size)
{
    uint64_t start = block + BLOCK + HEADER;
    made_up_jvm_write(jvm, block,
                      WORDS(2, true, add_text(jvm, name), 2 * SEGMENT - BLOCK, frame_words,
                            OUTER_BODY, HEADER + size, start, HEADER));
    made_up_jvm_write(jvm, start, code, size);
    return start;
}

static void add_compiled(struct made_up_jvm *jvm, unsigned version, uint64_t block)
{
    uint64_t unused, class = add_symbol(jvm, "demo/App");
    uint64_t outer = add_method(jvm, class, "outer", 3, &unused);
    uint64_t inner = add_method(jvm, class, "inner", 5, &unused);
    /* push rbp; sub rsp, 16; push rax; pop rcx; call; add rsp, 16; pop rbp; ret; hlt; hlt; jmp.
     * Then the handler: call the next; sub [rsp], 5; jmp. */
    jvm->compiled_code = add_blob(jvm, block, "nmethod", 4,
                                  BYTES("\x55\x48\x83\xec\x10\x50\x59\xe8\0\0\0\0"
                                        "\x48\x83\xc4\x10\x5d\xc3\xf4\xf4\xe9\0\1\0\0"
                                        "\xe8\0\0\0\0\x48\x83\x2c\x24\5\xe9\0\1\0\0"));
    jvm->deopt_handler = jvm->compiled_code + OUTER_CALL_STUB + 5;

    /* The outer scope, the method's number, the bytecode plus one, and three lists of values. */
    uint8_t scopes[16] = {0xff, 0, 1, 1, 1, 0, 0, 1, 2, 5, 1, 0, 0};
    for (size_t i = 1; version >= 20 && i < sizeof(scopes); i++)
        scopes[i]++;
    uint64_t blob = block + BLOCK, methods = jvm->compiled_code + 40, packed = methods + 16;
    uint64_t pcs = packed + sizeof(scopes), end = pcs + 32;
    if (version >= 25) {
        pcs = packed;
        packed = pcs + 32;
    }
    made_up_jvm_write(jvm, methods, WORDS(outer, inner));
    made_up_jvm_write(jvm, packed, scopes, sizeof(scopes));
    made_up_jvm_write(jvm, pcs, WORDS(UINT32_MAX, 0, OUTER_RETURNED, 7));
    jvm->compile_id = blob + 64;
    made_up_jvm_write(jvm, blob + 56,
                      WORDS(outer, 1, 8, version >= 25 ? 0 : pcs - blob, methods - blob, packed,
                            end - blob, jvm->deopt_handler, methods, 16, pcs, end - pcs,
                            packed - pcs, jvm->deopt_handler - blob));
    made_up_jvm_write(jvm, blob + 76, &(uint32_t){HEADER + OUTER_CALL_STUB}, 4);
    made_up_jvm_write(jvm, blob + 84, &(uint32_t){HEADER + OUTER_CALL_STUB + 5}, 4);
}

static void add_stack(struct made_up_jvm *jvm, uint64_t interpreter, uint64_t call_stub_return)
{
    uint64_t code, class = add_symbol(jvm, "demo/App");
    uint64_t main = add_method(jvm, class, "main", 1, &code);
    jvm->main_class_name = class + 8;
    reserve(jvm, 64);
    jvm->sp_at_call = ADD_WORDS(jvm, interpreter);
    jvm->main_fp = jvm->sp_at_call + 80;
    uint64_t stub_fp = jvm->main_fp + 32;
    ADD_WORDS(jvm, 0, code + 4, 0, 0, 0, 0, main, 0, jvm->main_fp + 16, stub_fp, call_stub_return,
              0, 0, 0, NATIVE_CODE);
}

static uint64_t add_counters(struct made_up_jvm *jvm)
{
    uint64_t head = add(jvm, (const uint32_t[8]){[6] = 32, [7] = 1}, 32);
    add(jvm, (const uint32_t[]){64, 32, 0, 0, 24}, 20);
    jvm->unloaded_classes = ADD_WORDS(jvm, 0);
    add_text(jvm, "java.cls.unloadedClasses");
    return head;
}

static void add_field(struct made_up_jvm *jvm, uint64_t *entry, const char *type, const char *name,
                      const char *kind, uint64_t place)
{
    made_up_jvm_write(jvm, *entry,
                      WORDS(add_text(jvm, type), add_text(jvm, name), add_text(jvm, kind), place));
    *entry += 32;
}

static void build(struct made_up_jvm *jvm, unsigned version)
{
    uint64_t code = reserve(jvm, (size_t)SEGMENTS * SEGMENT);
    uint64_t map = add(jvm, BYTES("\0\1\0\1\0\1\xff\xff"));
    uint64_t heap = ADD_WORDS(jvm, code, code + (uint64_t)SEGMENTS * SEGMENT, map, 0, 8);
    add_compiled(jvm, version, code);
    /* jmp [r10 + 8 * rbx] */
    uint64_t interpreter =
        add_blob(jvm, code + 2UL * SEGMENT, "Interpreter", 0, BYTES("\x41\xff\x24\xda"));
    /* call rdx; leave; ret */
    uint64_t stub =
        add_blob(jvm, code + 4UL * SEGMENT, "StubRoutines", 0, BYTES("\xff\xd2\xc9\xc3"));
    add_stack(jvm, interpreter, stub + 2);

    uint64_t structs = reserve(jvm, (ARRAY_SIZE(fields) + 5) * 32), entry = structs;
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        add_field(jvm, &entry, fields[i].type, fields[i].name, fields[i].kind, fields[i].offset);
    add_field(jvm, &entry, "Abstract_VM_Version", "_vm_major_version", "int",
              ADD_WORDS(jvm, version));
    add_field(jvm, &entry, "CodeCache", "_heaps", "GrowableArray<CodeHeap*>*",
              ADD_WORDS(jvm, ADD_WORDS(jvm, 1, ADD_WORDS(jvm, heap))));
    add_field(jvm, &entry, "PerfMemory", "_prologue", "PerfDataPrologue*",
              ADD_WORDS(jvm, add_counters(jvm)));
    add_field(jvm, &entry, "StubRoutines", "_call_stub_return_address", "address",
              ADD_WORDS(jvm, stub + 2));
    uint64_t sizes = reserve(jvm, (ARRAY_SIZE(types) + 1) * 16);
    for (size_t i = 0; i < ARRAY_SIZE(types); i++)
        made_up_jvm_write(jvm, sizes + i * 16, WORDS(add_text(jvm, types[i].name), types[i].size));
    uint64_t stubs = ADD_WORDS(jvm, 0, 0, add_text(jvm, "call_stub"), stub, stub + 4);
    jvm->symbols = ADD_WORDS(jvm, structs, 32, 0, 8, 16, 24, 24, sizes, 16, 0, 8, stubs);
}

static size_t read_ranges(void *context, const struct memory_range *ranges, size_t count,
                          void *bytes)
{
    const struct made_up_jvm *jvm = context;
    size_t done = 0;
    for (size_t i = 0; i < count && jvm->readable; i++) {
        uint64_t offset = ranges[i].start - MADE_UP_JVM_BASE;
        if (offset >= sizeof(jvm->bytes))
            break;
        size_t size = MIN(ranges[i].size, sizeof(jvm->bytes) - offset);
        memcpy((uint8_t *)bytes + done, jvm->bytes + offset, size);
        done += size;
        if (size < ranges[i].size)
            break;
    }
    return done;
}

static uint64_t find_symbol(const void *context, const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(symbol_names); i++) {
        if (strcmp(name, symbol_names[i]) == 0)
            return ((const struct made_up_jvm *)context)->symbols + i * sizeof(uint64_t);
    }
    return 0;
}

/* A microsecond passes at each look, and a tenth of a second between samples. */
static uint64_t present;

static uint64_t now(void)
{
    return present += NS_PER_US;
}

struct error *made_up_jvm_init(struct made_up_jvm *jvm, unsigned version)
{
    *jvm = (struct made_up_jvm){.readable = true,
                                .process = {.pid = 7,
                                            .memory = {.read = read_ranges, .context = jvm},
                                            .warnings = &jvm->warnings,
                                            .now = now}};
    present = NS_PER_S;
    build(jvm, version);
    return hotspot_create(&jvm->process, (struct vm_symbols){.find = find_symbol, .context = jvm},
                          &jvm->state);
}

void made_up_jvm_deinit(struct made_up_jvm *jvm)
{
    if (jvm->state)
        hotspot_runtime.destroy(jvm->state);
    warnings_deinit(&jvm->warnings);
}

static struct error *add_frame(const struct runtime_sample *sample,
                               const struct interpreted_frame *frame, struct unwound *out)
{
    buffer_printf(sample->context, " %s:%u", frame->name, frame->line);
    return vec_push(&out->frames, (struct unwound_frame){0});
}

struct error *made_up_jvm_walk(struct made_up_jvm *jvm, const struct registers *registers,
                               bool returned_to, uint64_t age, struct buffer *frames)
{
    enum { MOST_STEPS = 64 };
    present += NS_PER_S / 10;
    struct unwind_module module = {0};
    struct mapping mapping = {.end = UINT64_MAX, .module = &module};
    struct runtime_sample sample = {.time = present - age,
                                    .space = &(address_space){.at = &mapping, .len = 1},
                                    .add_frame = add_frame,
                                    .context = frames};
    struct stack_memory memory = {
        .copy = {.at = jvm->bytes, .start = MADE_UP_JVM_BASE, .size = sizeof(jvm->bytes)}};
    struct unwound out = {0};
    struct step step = {.ip = registers->at[host_arch.ip],
                        .sp = registers->at[host_arch.sp],
                        .fp = registers->at[host_arch.fp],
                        .returned_to = returned_to,
                        .mapping = &mapping,
                        .memory = &memory,
                        .out = &out,
                        .outcome = STEP_TAKEN};
    struct error *error = NULL;
    for (int steps = 0; !error && step.outcome == STEP_TAKEN && steps < MOST_STEPS; steps++) {
        step.registers = step.returned_to ? NULL : registers;
        step.outcome = STEP_DECLINED;
        error = hotspot_runtime.step(jvm->state, &sample, &step);
    }
    vec_free(&out.frames);
    return error;
}
