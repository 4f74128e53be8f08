/* The native part of the driver: every OpenCL call passes through gate() to driver.py.
 *
 * It includes no Python header and links no libpython, so that one binary serves both a C host,
 * where it starts an interpreter, and a Python host, where it uses the one that runs.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What a call does when Python cannot be entered: a release always succeeds, and a wait does once
 * the interpreter has ended, which ends all commands. */
enum kind { ORDINARY, RELEASE, WAIT };

static int64_t gate(enum kind kind, const char *format, ...);

/* Python returns a pointer, or a negative error code. */
static void *pointer_or_error(int64_t result, int32_t *errcode) {
    if (errcode) *errcode = result < 0 ? (int32_t)result : 0;
    return result < 0 ? NULL : (void *)result;
}

#include "generated.h" /* the slots, their table, a few constants, and where Python is */

#define PYTHON_API(X)                                                \
    X(int, Py_IsInitialized, void)                                   \
    X(void, Py_InitializeEx, int)                                    \
    X(int, Py_AddPendingCall, int (*)(void *), void *)               \
    X(void *, Py_VaBuildValue, const char *, va_list)                \
    X(void, Py_DecRef, void *)                                       \
    X(void *, PyEval_SaveThread, void)                               \
    X(int, PyGILState_Ensure, void)                                  \
    X(void, PyGILState_Release, int)                                 \
    X(void, PyErr_Fetch, void **, void **, void **)                  \
    X(void, PyErr_Restore, void *, void *, void *)                   \
    X(void, PyErr_PrintEx, int)                                      \
    X(void, PyErr_Clear, void)                                       \
    X(void *, PyImport_ImportModule, const char *)                   \
    X(void *, PyObject_CallMethod, void *, const char *, const char *, ...) \
    X(void *, PyObject_CallObject, void *, void *)                   \
    X(long long, PyLong_AsLongLong, void *)

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
PYTHON_API(DECLARE)

struct exception {
    void *type, *value, *traceback;
};

static int have_python, embedded, forked, import_failed;
static void *driver_call;

static void note_fork(void) { forked = 1; }

static void cancel_commands(void) { gate(RELEASE, "(i)", AT_EXIT); }

static void start_interpreter(void *library) {
    void (*set_program_name)(const wchar_t *) = dlsym(library, "Py_SetProgramName");
    int *ignore_environment = dlsym(library, "Py_IgnoreEnvironmentFlag");
    int *utf8_mode = dlsym(library, "Py_UTF8Mode");
    if (ignore_environment) *ignore_environment = 1; /* a stray PYTHONHOME would end the host */
    if (utf8_mode) *utf8_mode = 1;
    set_program_name(PYTHON_WIDE); /* selects the virtual environment */

    /* Python takes over the locale as it starts, and SIGINT when `signal` is first imported. */
    char *locale = strdup(setlocale(LC_CTYPE, NULL));
    struct sigaction interrupt;
    sigaction(SIGINT, NULL, &interrupt);
    Py_InitializeEx(0);
    Py_DecRef(PyImport_ImportModule("signal"));
    sigaction(SIGINT, &interrupt, NULL);
    setlocale(LC_CTYPE, locale);
    free(locale);
    PyEval_SaveThread();
    embedded = 1;
}

static void find_python(void) {
    void *library = RTLD_DEFAULT;
    if (!dlsym(library, "Py_IsInitialized")) {
        if (!*LIBPYTHON || access(PYTHON, X_OK)) {
            fprintf(stderr, "accel: no OpenCL platform: %s %s\n", PYTHON,
                    *LIBPYTHON ? "is gone; run `accel icd` again" : "has no shared libpython");
            return;
        }
        /* Global, or extension modules would not find its symbols. */
        if (!(library = dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL))) {
            fprintf(stderr, "accel: no OpenCL platform: %s\n", dlerror());
            return;
        }
    }
#define FIND(result, name, ...) name = dlsym(library, #name);
    PYTHON_API(FIND)
    if (!Py_IsInitialized()) start_interpreter(library);
    pthread_atfork(NULL, NULL, note_fork);
    have_python = 1;
}

/* Under the GIL, not in find_python: a thread that has the GIL may be waiting for that. */
static void import_driver(void) {
    void *module = PyImport_ImportModule("accel.opencl.driver");
    if (module) driver_call = PyObject_CallMethod(module, "start", "KI", (uint64_t)table, CHECKSUM);
    Py_DecRef(module);
    if (!driver_call) {
        import_failed = 1;
        fputs("accel: no OpenCL platform: this program's Python cannot start accel\n", stderr);
        PyErr_PrintEx(0);
    } else if (embedded) {
        atexit(cancel_commands); /* an embedded interpreter is never finalized */
    }
}

static int raise_again(void *saved) {
    struct exception error = *(struct exception *)saved;
    free(saved);
    PyErr_Restore(error.type, error.value, error.traceback);
    return -1;
}

/* Only the likes of KeyboardInterrupt escape the driver. They are the Python host's to handle. */
static void pass_on_exception(void) {
    struct exception *error = embedded ? NULL : malloc(sizeof *error);
    if (error) {
        PyErr_Fetch(&error->type, &error->value, &error->traceback);
        Py_AddPendingCall(raise_again, error);
    }
    PyErr_Clear();
}

static int64_t gate(enum kind kind, const char *format, ...) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (forked) { /* the workers are gone, and one of them may have had the GIL */
        if (kind == RELEASE) return 0;
        if (forked++ == 1)
            fputs("accel: OpenCL does not survive fork(); use exec or spawn\n", stderr);
        return CL_INVALID_OPERATION;
    }
    pthread_once(&once, find_python);
    if (!have_python) return CL_PLATFORM_NOT_FOUND_KHR;
    if (!Py_IsInitialized()) return kind == ORDINARY ? CL_INVALID_OPERATION : 0;

    int64_t result = CL_PLATFORM_NOT_FOUND_KHR;
    int state = PyGILState_Ensure();
    struct exception in_flight; /* PyOpenCL releases objects while it unwinds */
    PyErr_Fetch(&in_flight.type, &in_flight.value, &in_flight.traceback);
    if (!driver_call && !import_failed) import_driver();
    if (driver_call) {
        va_list values;
        va_start(values, format);
        void *arguments = Py_VaBuildValue(format, values);
        va_end(values);
        void *answer = arguments ? PyObject_CallObject(driver_call, arguments) : NULL;
        result = answer ? PyLong_AsLongLong(answer) : CL_OUT_OF_RESOURCES;
        if (!answer) pass_on_exception();
        Py_DecRef(answer);
        Py_DecRef(arguments);
    }
    PyErr_Restore(in_flight.type, in_flight.value, in_flight.traceback);
    PyGILState_Release(state);
    return result;
}
