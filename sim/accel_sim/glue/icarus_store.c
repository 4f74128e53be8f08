/* The word store as Icarus system tasks. Their arguments are (word, address, keep). */
#include <stdlib.h>
#include <vpi_user.h>

#include "store.h"

enum { MAX_WORDS = 256 };

typedef struct {
    vpiHandle argument[3];
    int bytes;
} Call;

/* Looks up the arguments once for each place that calls a task. */
static PLI_INT32 prepare(PLI_BYTE8 *unused) {
    vpiHandle self = vpi_handle(vpiSysTfCall, 0), arguments = vpi_iterate(vpiArgument, self), next;
    Call *call = calloc(1, sizeof *call);
    for (int i = 0; (next = vpi_scan(arguments)); i++) call->argument[i] = next;
    call->bytes = vpi_get(vpiSize, call->argument[0]) / 8;
    vpi_put_userdata(self, call);
    return 0;
}

/* X and Z read as 0 in `bits`, and as 1 in `unknown`. */
static void get(vpiHandle argument, int width, void *bits, uint32_t *unknown) {
    s_vpi_value value = {vpiVectorVal};
    vpi_get_value(argument, &value);
    for (int i = 0; i < (width + 31) / 32; i++) {
        uint32_t known = value.value.vector[i].aval & ~value.value.vector[i].bval;
        memcpy((char *)bits + 4 * i, &known, 4);
        if (unknown) unknown[i] = value.value.vector[i].bval;
    }
}

static Call *begin(uint64_t *address, uint32_t *keep) {
    Call *call = vpi_get_userdata(vpi_handle(vpiSysTfCall, 0));
    get(call->argument[1], 64, address, 0);
    get(call->argument[2], call->bytes, keep, 0);
    return call;
}

static PLI_INT32 load(PLI_BYTE8 *unused) {
    uint64_t address;
    uint32_t keep[MAX_WORDS / 8], word[MAX_WORDS];
    s_vpi_vecval vector[MAX_WORDS];
    Call *call = begin(&address, keep);
    accel_load(word, address, keep, 0, call->bytes);
    for (int i = 0; i < call->bytes / 4; i++) vector[i] = (s_vpi_vecval){word[i], 0};
    s_vpi_value value = {vpiVectorVal, {.vector = vector}};
    vpi_put_value(call->argument[0], &value, 0, vpiNoDelay);
    return 0;
}

/* Returns whether a kept byte was X or Z. */
static PLI_INT32 store(PLI_BYTE8 *unused) {
    uint64_t address;
    uint32_t keep[MAX_WORDS / 8], word[MAX_WORDS], unknown[MAX_WORDS];
    Call *call = begin(&address, keep);
    get(call->argument[0], 8 * call->bytes, word, unknown);
    accel_store(word, address, keep, 0, call->bytes);
    s_vpi_value found = {vpiIntVal, {.integer = 0}};
    for (int i = 0; i < call->bytes; i++)
        if (keep[i / 32] >> i % 32 & 1 && ((uint8_t *)unknown)[i]) found.value.integer = 1;
    vpi_put_value(vpi_handle(vpiSysTfCall, 0), &found, 0, vpiNoDelay);
    return 0;
}

static PLI_INT32 set_mailbox(PLI_BYTE8 *unused) {
    Call *call = vpi_get_userdata(vpi_handle(vpiSysTfCall, 0));
    get(call->argument[0], 64, &accel_mailbox, 0);
    return 0;
}

static void register_tasks(void) {
    vpi_register_systf(&(s_vpi_systf_data){vpiSysTask, 0, "$accel_load", load, prepare});
    vpi_register_systf(&(s_vpi_systf_data){vpiSysFunc, vpiIntFunc, "$accel_store", store, prepare});
    vpi_register_systf(&(s_vpi_systf_data){vpiSysTask, 0, "$accel_mailbox", set_mailbox, prepare});
}

void (*vlog_startup_routines[])(void) = {register_tasks, 0};
