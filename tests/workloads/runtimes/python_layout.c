/* Compares prof's offsets for a version of CPython with that version's headers, and prints those
 * that differ. It is empty without the headers, which the linters lack. */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_opcode_utils.h>
#include <opcode_ids.h>
#endif

#include "unwind/runtimes/python/layout.h"

static int differs(const char *name, size_t ours, size_t theirs)
{
    if (ours != theirs)
        printf(".%s = %zu, ", name, theirs);
    return ours != theirs;
}

#define CHECK(field, type, member) (wrong += differs(#field, table->field, offsetof(type, member)))

#if PY_MINOR_VERSION >= 13
static int count_wrong(const struct python_offsets *table)
{
    int wrong = 0;
    CHECK(first_interpreter, _Py_DebugOffsets, runtime_state.interpreters_head);
    CHECK(next_interpreter, _Py_DebugOffsets, interpreter_state.next);
    CHECK(first_thread, _Py_DebugOffsets, interpreter_state.threads_head);
    CHECK(next_thread, _Py_DebugOffsets, thread_state.next);
    CHECK(thread_pthread, _Py_DebugOffsets, thread_state.thread_id);
    CHECK(thread_frame, _Py_DebugOffsets, thread_state.current_frame);
    CHECK(frame_previous, _Py_DebugOffsets, interpreter_frame.previous);
    CHECK(frame_code, _Py_DebugOffsets, interpreter_frame.executable);
    CHECK(frame_instruction, _Py_DebugOffsets, interpreter_frame.instr_ptr);
    CHECK(frame_owner, _Py_DebugOffsets, interpreter_frame.owner);
    CHECK(code_name, _Py_DebugOffsets, code_object.qualname);
    CHECK(code_file, _Py_DebugOffsets, code_object.filename);
    CHECK(code_lines, _Py_DebugOffsets, code_object.linetable);
    CHECK(code_first_line, _Py_DebugOffsets, code_object.firstlineno);
    CHECK(code_bytecode, _Py_DebugOffsets, code_object.co_code_adaptive);
#if PY_MINOR_VERSION >= 14
    CHECK(frame_copy_index, _Py_DebugOffsets, interpreter_frame.tlbc_index);
    CHECK(code_copies, _Py_DebugOffsets, code_object.co_tlbc);
    const uint8_t *resumes = python_resumes[PY_MINOR_VERSION - PYTHON_HIDES_DEPTH];
    wrong += differs("resume", resumes[0], RESUME) + differs("check", resumes[1], RESUME_CHECK);
    wrong += differs("await", RESUMES_AWAIT, RESUME_AFTER_AWAIT & RESUME_AFTER_YIELD_FROM);
#ifdef RESUME_CHECK_JIT
    wrong += differs("check_jit", resumes[2], RESUME_CHECK_JIT);
#endif
#endif
    CHECK(object_type, _Py_DebugOffsets, pyobject.ob_type);
    CHECK(type_name, _Py_DebugOffsets, type_object.tp_name);
    CHECK(bytes_size, _Py_DebugOffsets, bytes_object.ob_size);
    CHECK(bytes_data, _Py_DebugOffsets, bytes_object.ob_sval);
    CHECK(text_length, _Py_DebugOffsets, unicode_object.length);
    CHECK(text_state, _Py_DebugOffsets, unicode_object.state);
    CHECK(text_data, _Py_DebugOffsets, unicode_object.asciiobject_size);
    return wrong;
}
#else
static int count_wrong(const struct python_offsets *table)
{
    int wrong = differs("text_data", table->text_data, sizeof(PyASCIIObject));
    CHECK(first_interpreter, _PyRuntimeState, interpreters.head);
    CHECK(next_interpreter, PyInterpreterState, next);
    CHECK(next_thread, PyThreadState, next);
    CHECK(thread_pthread, PyThreadState, thread_id);
    CHECK(thread_cframe, PyThreadState, cframe);
#if PY_MINOR_VERSION == 10
    CHECK(first_thread, PyInterpreterState, tstate_head);
    CHECK(thread_frame, PyThreadState, frame);
    CHECK(cframe_previous, CFrame, previous);
    CHECK(frame_previous, PyFrameObject, f_back);
    CHECK(frame_code, PyFrameObject, f_code);
    CHECK(frame_instruction, PyFrameObject, f_lasti);
    CHECK(code_name, PyCodeObject, co_name);
#else
    CHECK(first_thread, PyInterpreterState, threads.head);
    CHECK(cframe_frame, _PyCFrame, current_frame);
    CHECK(cframe_previous, _PyCFrame, previous);
    CHECK(frame_previous, _PyInterpreterFrame, previous);
    CHECK(frame_code, _PyInterpreterFrame, f_code);
    CHECK(frame_instruction, _PyInterpreterFrame, prev_instr);
    CHECK(code_name, PyCodeObject, co_qualname);
    CHECK(code_bytecode, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION == 11
    CHECK(frame_owner, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION == 12
    CHECK(frame_owner, _PyInterpreterFrame, owner);
#endif
    CHECK(code_file, PyCodeObject, co_filename);
    CHECK(code_lines, PyCodeObject, co_linetable);
    CHECK(code_first_line, PyCodeObject, co_firstlineno);
    CHECK(object_type, PyObject, ob_type);
    CHECK(type_name, PyTypeObject, tp_name);
    CHECK(bytes_size, PyVarObject, ob_size);
    CHECK(bytes_data, PyBytesObject, ob_sval);
    CHECK(text_length, PyASCIIObject, length);
    CHECK(text_state, PyASCIIObject, state);
    return wrong;
}
#endif

int main(void)
{
    return count_wrong(&python_offsets[PY_MINOR_VERSION - PYTHON_OLDEST]) != 0;
}
#endif
