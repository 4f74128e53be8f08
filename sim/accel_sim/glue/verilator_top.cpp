// Connects top.v to the library of verilator_model.cpp that ACCEL_MODEL names.
#include <dlfcn.h>

#include "verilated.h"

template <class Function> static Function *from_model(const char *name) {
    static void *library = dlopen(getenv("ACCEL_MODEL"), RTLD_NOW);
    if (!library) VL_FATAL_MT(__FILE__, __LINE__, "", dlerror());
    return reinterpret_cast<Function *>(dlsym(library, name));
}

extern "C" void accel_start() { from_model<void()>("accel_model_start")(); }

extern "C" void accel_run(long long mailbox) {
    static auto *run = from_model<void(uint64_t)>("accel_model_run");
    run(mailbox);
}

extern "C" void accel_finish() { from_model<void()>("accel_model_finish")(); }
