// The clock loop of one Verilated harness, which is loaded as a shared library.
#include "Vmodel.h"
#include "store.h"
#if VM_COVERAGE
#include "verilated_cov.h"
#endif
#if VM_TRACE_FST
#include "verilated_fst_c.h"
using Waves = VerilatedFstC;
#elif VM_TRACE
#include "verilated_vcd_c.h"
using Waves = VerilatedVcdC;
#endif

namespace accel {

// Verilator passes integers or arrays of them, by width. All are little-endian bytes.
template <class Word, class Keep>
void load(Word &word, uint64_t address, const Keep &keep, bool whole, int bytes) {
    accel_load(&word, address, &keep, whole, bytes);
}

template <class Word, class Keep>
void store(const Word &word, uint64_t address, const Keep &keep, bool whole, int bytes) {
    accel_store(&word, address, &keep, whole, bytes);
}

// eval() spends as long on locks and virtual calls as a small kernel spends on its logic. Where
// Verilator has a function for each scheduling region, run its loop here, so empty ones vanish.
template <class Model> auto settle(Model &model, int) -> decltype(model.evalNba(), void()) {
    model.Model::evalSample();
    for (bool first = true; model.Model::evalIco(first);) first = false;
    do model.Model::evalAct();
    while (model.Model::evalInact() || model.Model::evalNba() || model.Model::evalObs() ||
           model.Model::evalReact());
    model.Model::evalPostponed();
}

template <class Model> void settle(Model &model, long) { model.eval_step(); }

// The value of a +name= argument, at any length.
static std::string argument(const std::string &name) {
    std::string value;
    VL_VALUEPLUSARGS_INN(64, name + "=%s", value);
    return value;
}

// Neither is ever destroyed: the simulator's own objects are gone when libraries unload.
static Vmodel *model;
#if VM_TRACE
static Waves *waves;
static uint64_t nanoseconds;
#endif

}  // namespace accel

#define EXPORT extern "C" __attribute__((visibility("default")))

// Apart from the first run, since Verilator takes new models only at time zero.
EXPORT void accel_model_start() {
    using namespace accel;
    Verilated::traceEverOn(VM_TRACE);
    model = new Vmodel("accel");
    model->eval_step();
#if VM_TRACE
    model->trace(waves = new Waves, 99);
    waves->open(argument("waves").c_str());
#endif
}

EXPORT void accel_model_run(uint64_t mailbox) {
    Vmodel &model = *accel::model;
    accel_mailbox = mailbox;
    do {
        for (int level = 0; level < 2; level++) {
            model.clk = level;
#if VM_TRACE
            model.eval_step();
            accel::waves->dump(accel::nanoseconds += ACCEL_HALF_PERIOD);
#else
            accel::settle(model, 0);
#endif
        }
    } while (!model.stopped);
    fflush(stdout);
}

EXPORT void accel_model_finish() {
#if VM_TRACE
    accel::waves->close();
#endif
#if VM_COVERAGE
    Verilated::threadContextp()->coveragep()->write(accel::argument("coverage"));
#endif
}
