// A Verilator harness as an engineer would write it: ideal memory, no checks, no Python.
// It covers aligned full-width INCR bursts. ports.h lists the kernel's ports.
// Arguments: repeats, then an offset and a value for each register write. Memory comes on stdin
// and leaves on stdout. Each run's seconds go to stderr.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <vector>

#include "Vkernel.h"
#include "ports.h"

struct Burst { uint64_t address; int beats; };

static std::vector<char> memory;
static Vkernel *top;

#define READ_STATE(p) static std::deque<Burst> p##_reads;
#define WRITE_STATE(p) static std::deque<Burst> p##_writes; static int p##_responses;
READERS(READ_STATE)
WRITERS(WRITE_STATE)

#define SAMPLE_READ(p)                                                             \
    if (top->p##_arvalid) p##_reads.push_back({top->p##_araddr, top->p##_arlen + 1}); \
    bool p##_free = !top->p##_rvalid || top->p##_rready;

#define DRIVE_READ(p)                                                              \
    if (p##_free && (top->p##_rvalid = !p##_reads.empty())) {                      \
        Burst &burst = p##_reads.front();                                          \
        memcpy(&top->p##_rdata, &memory[burst.address], sizeof top->p##_rdata);    \
        burst.address += sizeof top->p##_rdata;                                    \
        if ((top->p##_rlast = --burst.beats == 0)) p##_reads.pop_front();          \
    }

#define SAMPLE_WRITE(p)                                                            \
    if (top->p##_bvalid && top->p##_bready) p##_responses--;                       \
    if (top->p##_wvalid && top->p##_wready) {                                      \
        Burst &burst = p##_writes.front();                                         \
        constexpr int bytes = sizeof top->p##_wdata;                               \
        const char *data = reinterpret_cast<const char *>(&top->p##_wdata);        \
        if (top->p##_wstrb == ~0ull >> (64 - bytes))                               \
            memcpy(&memory[burst.address], data, bytes);                           \
        else                                                                       \
            for (int i = 0; i < bytes; i++)                                        \
                if (top->p##_wstrb >> i & 1) memory[burst.address + i] = data[i];  \
        burst.address += bytes;                                                    \
        if (--burst.beats == 0) p##_writes.pop_front(), p##_responses++;           \
    }                                                                              \
    if (top->p##_awvalid) p##_writes.push_back({top->p##_awaddr, top->p##_awlen + 1});

#define DRIVE_WRITE(p) top->p##_wready = !p##_writes.empty(); top->p##_bvalid = p##_responses > 0;
#define OPEN_READ(p) top->p##_arready = 1;
#define OPEN_WRITE(p) top->p##_awready = 1;

static void tick() {
    top->ap_clk = 0;
    top->eval();
    READERS(SAMPLE_READ)
    WRITERS(SAMPLE_WRITE)
    top->ap_clk = 1;
    top->eval();
    READERS(DRIVE_READ)
    WRITERS(DRIVE_WRITE)
}

static void write_register(uint32_t offset, uint32_t value) {
    top->s_axi_control_awaddr = offset;
    top->s_axi_control_wdata = value;
    top->s_axi_control_awvalid = top->s_axi_control_wvalid = 1;
    while (!top->s_axi_control_bvalid) {
        bool address_taken = top->s_axi_control_awready, data_taken = top->s_axi_control_wready;
        tick();
        if (address_taken) top->s_axi_control_awvalid = 0;
        if (data_taken) top->s_axi_control_wvalid = 0;
    }
    tick();
}

int main(int count, char **words) {
    fseek(stdin, 0, SEEK_END);
    memory.resize(ftell(stdin));
    rewind(stdin);
    if (fread(memory.data(), 1, memory.size(), stdin) != memory.size()) return 1;
    top = new Vkernel;
    top->s_axi_control_wstrb = 15;
    top->s_axi_control_bready = 1;
    READERS(OPEN_READ)
    WRITERS(OPEN_WRITE)
    for (int i = 0; i < 4; i++) tick();
    top->ap_rst_n = 1;
    for (int run = atoi(words[1]); run; run--) {
        auto began = std::chrono::steady_clock::now();
        for (int i = 2; i < count; i += 2) write_register(atol(words[i]), atol(words[i + 1]));
        write_register(4, 1), write_register(8, 1), write_register(0, 1);
        while (!top->__SYM__interrupt) tick();  // Verilator renames words that C++ may reserve
        write_register(12, 1);
        std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
        fprintf(stderr, "%.9f\n", took.count());
    }
    fwrite(memory.data(), 1, memory.size(), stdout);
}
