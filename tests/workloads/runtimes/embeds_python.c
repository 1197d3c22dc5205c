/* A program with an interpreter inside: C calls Python, which calls C. It declares the few
 * functions that it needs, and so builds against any version. */
#include <stdio.h>

void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char *source, void *flags);
void *PyCFunction_NewEx(void *definition, void *self, void *module);
int PySys_SetObject(const char *name, void *object);
void *PyLong_FromLong(long value);

__attribute__((noinline)) static void *host_work(void *self, void *unused)
{
    volatile long sum = 0;
    for (long i = 0; i < 100000; i++)
        sum += i;
    void *volatile result = PyLong_FromLong(sum);
    return result;
}

__attribute__((noinline)) static int host_run(void)
{
    return PyRun_SimpleStringFlags("import sys, time\n"
                                   "def script():\n"
                                   "    while time.process_time() < 0.5:\n"
                                   "        sys.work()\n"
                                   "script()\n",
                                   NULL) != 0;
}

int main(void)
{
    enum { NO_ARGUMENTS = 4 };
    static struct {
        const char *name;
        void *(*function)(void *self, void *unused);
        int flags;
        const char *help;
    } work = {.name = "work", .function = host_work, .flags = NO_ARGUMENTS};
    Py_Initialize();
    PySys_SetObject("work", PyCFunction_NewEx(&work, NULL, NULL));
    return host_run() || puts("done") < 0;
}
