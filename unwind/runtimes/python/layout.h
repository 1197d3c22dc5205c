/* Where CPython keeps what prof reads, as offsets in its structures on a 64-bit machine.
 *
 * From 3.13 the interpreter publishes them, in a _Py_DebugOffsets at the start of _PyRuntime, which
 * also covers free-threaded and debug builds. The table then gives the place of each offset in
 * that. tests/workloads/runtimes/python_layout.c checks the table against each version's headers,
 * so this file includes nothing of prof's. */
#pragma once

#include <stdint.h>

/* A field that a version lacks is 0, as is one that comes first in its structure. */
struct python_offsets {
    /* _PyRuntimeState, PyInterpreterState */
    uint16_t first_interpreter, next_interpreter, first_thread;
    /* PyThreadState */
    uint16_t next_thread, thread_pthread, thread_frame, thread_cframe;
    /* _PyCFrame */
    uint16_t cframe_frame, cframe_previous;
    /* _PyInterpreterFrame, or in 3.10 PyFrameObject */
    uint16_t frame_previous, frame_code, frame_instruction;
    uint16_t frame_owner;      /* in 3.11, is_entry */
    uint16_t frame_copy_index; /* tlbc_index: which thread's copy of the bytecode it runs */
    /* PyCodeObject */
    uint16_t code_name, code_file, code_lines, code_first_line, code_bytecode, code_copies;
    /* PyObject, PyTypeObject, PyBytesObject, PyASCIIObject */
    uint16_t object_type, type_name, bytes_size, bytes_data, text_length, text_state, text_data;
};

enum { PYTHON_OLDEST = 10, PYTHON_PUBLISHES = 13, PYTHON_NEWEST = 15 };

/* By minor version, from PYTHON_OLDEST. */
/* clang-format off */
static const struct python_offsets python_offsets[] = {
    /* 3.10 */
    {.first_interpreter = 32, .first_thread = 8, .next_thread = 8, .thread_pthread = 176,
     .thread_frame = 24, .thread_cframe = 48, .cframe_previous = 8, .frame_previous = 24,
     .frame_code = 32, .frame_instruction = 96, .code_name = 112, .code_file = 104,
     .code_lines = 120, .code_first_line = 40, .object_type = 8, .type_name = 24, .bytes_size = 16,
     .bytes_data = 32, .text_length = 16, .text_state = 32, .text_data = 48},
    /* 3.11 */
    {.first_interpreter = 40, .first_thread = 16, .next_thread = 8, .thread_pthread = 152,
     .thread_cframe = 56, .cframe_frame = 8, .cframe_previous = 16, .frame_previous = 48,
     .frame_code = 32, .frame_instruction = 56, .frame_owner = 68, .code_name = 128,
     .code_file = 112, .code_lines = 136, .code_first_line = 72, .code_bytecode = 184,
     .object_type = 8, .type_name = 24, .bytes_size = 16, .bytes_data = 32, .text_length = 16,
     .text_state = 32, .text_data = 48},
    /* 3.12 */
    {.first_interpreter = 40, .first_thread = 72, .next_thread = 8, .thread_pthread = 136,
     .thread_cframe = 56, .cframe_previous = 8, .frame_previous = 8, .frame_instruction = 56,
     .frame_owner = 70, .code_name = 128, .code_file = 112, .code_lines = 136,
     .code_first_line = 68, .code_bytecode = 192, .object_type = 8, .type_name = 24,
     .bytes_size = 16, .bytes_data = 32, .text_length = 16, .text_state = 32, .text_data = 40},
    /* 3.13 */
    {.first_interpreter = 40, .next_interpreter = 64, .first_thread = 72, .next_thread = 168,
     .thread_pthread = 192, .thread_frame = 184, .frame_previous = 232, .frame_code = 240,
     .frame_instruction = 248, .frame_owner = 264, .code_name = 296, .code_file = 280,
     .code_lines = 304, .code_first_line = 312, .code_bytecode = 344, .object_type = 360,
     .type_name = 376, .bytes_size = 520, .bytes_data = 528, .text_length = 552, .text_state = 544,
     .text_data = 560},
    /* 3.14 */
    {.first_interpreter = 40, .next_interpreter = 64, .first_thread = 72, .next_thread = 192,
     .thread_pthread = 216, .thread_frame = 208, .frame_previous = 256, .frame_code = 264,
     .frame_instruction = 272, .frame_owner = 288, .frame_copy_index = 304, .code_name = 336,
     .code_file = 320, .code_lines = 344, .code_first_line = 352, .code_bytecode = 384,
     .code_copies = 392, .object_type = 408, .type_name = 424, .bytes_size = 600,
     .bytes_data = 608, .text_length = 632, .text_state = 624, .text_data = 640},
    /* 3.15 */
    {.first_interpreter = 40, .next_interpreter = 64, .first_thread = 72, .next_thread = 192,
     .thread_pthread = 240, .thread_frame = 208, .frame_previous = 320, .frame_code = 328,
     .frame_instruction = 336, .frame_owner = 352, .frame_copy_index = 368, .code_name = 400,
     .code_file = 384, .code_lines = 408, .code_first_line = 416, .code_bytecode = 448,
     .code_copies = 456, .object_type = 472, .type_name = 488, .bytes_size = 696,
     .bytes_data = 704, .text_length = 728, .text_state = 720, .text_data = 736},
};
/* clang-format on */

/* The opcode that follows each yield, in its plain and specialized forms; by minor version, from
 * PYTHON_HIDES_DEPTH. Its argument has the bit RESUMES_AWAIT after `await` and `yield from`. */
enum { PYTHON_HIDES_DEPTH = 14, RESUMES_AWAIT = 2 };

static const uint8_t python_resumes[][3] = {{128, 196, 196}, {128, 200, 201}};
