#include "unwind/runtimes/v8/layout.h"

#include "symbols/elf/named_symbol.h"

#include <elf.h>

#define SINCE_V8_12                                                                                \
    .frame_vector = -48, .function_shared = 32, .bytecode_positions = 24, .bytecode_start = 64,    \
    .stream_header = 32, .code_data = 8, .code_positions = 16
#define BEFORE_V8_13                                                                               \
    .shared_name = 16, .shared_script = 32, .shared_literal_id = 52, .deopt_literals = 2,          \
    .deopt_id = 5, .deopt_shared = 6, .deopt_inlinings = 7
#define SINCE_V8_13                                                                                \
    SINCE_V8_12, .shared_name = 24, .shared_script = 40, .shared_literal_id = 60, .code_size = 56, \
                 .deopt_literals = 3, .deopt_id = 6, .deopt_shared = 7, .deopt_inlinings = 8,      \
                 .scope_starts_with_position = true

/* Those of node 20, 22, 24 and 26. */
static const struct v8_offsets versions[] = {
    {.major = 11,
     .minor = 3,
     BEFORE_V8_13,
     .frame_vector = -40,
     .function_shared = 24,
     .bytecode_positions = 32,
     .bytecode_start = 54,
     .stream_header = 16,
     .code_data = 16,
     .code_positions = 24,
     .code_size = 56},
    {.major = 12, .minor = 4, SINCE_V8_12, BEFORE_V8_13, .code_size = 52},
    {.major = 13, .minor = 6, SINCE_V8_13},
    {.major = 14, .minor = 6, SINCE_V8_13, .positions_have_flag_bits = true},
};

const struct v8_offsets *v8_offsets_of(int major, int minor)
{
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        if (versions[i].major == major && versions[i].minor == minor)
            return &versions[i];
    }
    return NULL;
}

/* -1 if the file lacks it. */
static int constant(const struct elf_file *file, const char *name)
{
    int value = -1;
    uint64_t address = elf_file_find_export(file, name).address;
    const void *bytes = address ? elf_file_bytes(file, address, sizeof(value)) : NULL;
    if (bytes)
        memcpy(&value, bytes, sizeof(value));
    return value;
}

bool v8_is_in(const struct elf_file *file)
{
    return elf_file_find_export(file, "v8dbg_HeapObjectTag").address;
}

const char *v8_read_layout(const struct elf_file *file, struct v8_layout *layout)
{
    layout->offsets =
        (struct v8_offsets){.major = constant(file, "_ZN2v88internal7Version6major_E"),
                            .minor = constant(file, "_ZN2v88internal7Version6minor_E")};
    const struct v8_offsets *offsets = v8_offsets_of(layout->offsets.major, layout->offsets.minor);
    if (!offsets)
        return "prof knows only those of node 20, 22, 24 and 26";
    if (elf_file_machine(file) != EM_X86_64)
        return "prof reads it only on x86-64";
    if (constant(file, "v8dbg_TaggedSize") != sizeof(uint64_t) ||
        constant(file, "v8dbg_class_JSFunction__shared__SharedFunctionInfo") !=
            offsets->function_shared)
        return "it was built with pointer compression or a sandbox";

    layout->offsets = *offsets;
    layout->types = (struct v8_types){
        .shared = constant(file, "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
        .shared_wrapper = constant(
            file, "v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE"),
        .script = constant(file, "v8dbg_type_Script__SCRIPT_TYPE"),
        .scope = constant(file, "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE"),
        .bytecode = constant(file, "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
        .interpreter_data = constant(file, "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE"),
        .code = constant(file, "v8dbg_type_Code__CODE_TYPE"),
        .bytes = constant(file, "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE"),
        .trusted_bytes = constant(file, "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE"),
        .array = constant(file, "v8dbg_type_FixedArray__FIXED_ARRAY_TYPE"),
        .trusted_array = constant(file, "v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE"),
        .protected_array =
            constant(file, "v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE"),
        .regexp_frame = constant(file, "v8dbg_frametype_IrregexpFrame"),
    };
    return NULL;
}
