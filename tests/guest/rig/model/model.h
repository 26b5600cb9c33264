/*
 * Intel's and AMD's performance counters, for a guest's own drivers to find. This library is
 * preloaded into QEMU, whose one thread for all virtual CPUs runs everything here.
 */
#ifndef RIG_MODEL_H
#define RIG_MODEL_H

#include "qemu.h"

#define BIT(n) (1ULL << (n))
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define BILLION 1000000000ULL
#define COUNTER_WIDTH 48
#define COUNTER_MASK (BIT(COUNTER_WIDTH) - 1)

enum {
    CPU_LIMIT = 256,
    GENERAL_LIMIT = 10,
    FIXED_LIMIT = 7,
    FIRST_FIXED_BIT = 32, /* in the global registers */
    SLOTS_COUNTER = 3,
    CHOICE_LIMIT = 64,
    TRUE_MODES = -1,
    FABRIC_LIMIT = 16,
    L3_COUNTERS = 6,
    UMC_COUNTERS = 8, /* of a socket's two controllers together */
};

enum mode {
    KERNEL,
    USER,
};

/* Where a core's slots go, in the order of PERF_METRICS. The last four are parts of the first. */
enum share {
    RETIRING,
    BAD_SPECULATION,
    FRONT_END,
    BACK_END,
    HEAVY_OPERATIONS,
    MISPREDICTS,
    FETCH_LATENCY,
    MEMORY_BOUND,
    SHARES,
    LEVEL_1_SHARES = HEAVY_OPERATIONS,
};

/* An event that follows the top-down split: it counts weight/per for each slot of a share. */
struct slot_event {
    uint64_t config;
    int weights[SHARES], per;
};

/* A kind of core. */
struct core {
    const char *name;
    bool is_amd, is_atom, has_pebs;
    bool is_virtual; /* no PERF_CAPABILITIES, so counters are written 32 bits wide, and no RAPL */
    int version;     /* of architectural performance monitoring, or of AMD's PerfMon */
    int general;     /* counters */
    unsigned fixed;  /* a mask of counters */
    int metrics;     /* fields in PERF_METRICS */
    int width;       /* slots in a cycle */
    const struct slot_event *slot_events; /* ends with a zero config */
};

struct counter {
    uint64_t select, value;
    uint64_t rates[2]; /* counts per second in each mode; 0 while it is stopped */
    uint64_t billionths;
    uint64_t config; /* the event alone */
    bool is_on[2], interrupts;
};

/* What a test has chosen. */
struct pose {
    int split[SHARES]; /* percent */
    int user_percent;  /* or TRUE_MODES */
    struct choice {
        uint64_t config, rate;
    } choices[CHOICE_LIMIT];
    int choice_count;
};

struct socket {
    struct counter fabric[FABRIC_LIMIT], l3[L3_COUNTERS], umc[UMC_COUNTERS];
    int64_t time;
};

struct cpu {
    struct vcpu *vcpu;
    struct registers *registers;
    const struct core *core;
    int socket;
    struct pose pose;

    enum mode mode;
    int64_t time, alarm_time;
    int frozen_reads;
    struct qemu_timer alarm;
    bool has_new_overflow, is_nmi_pending;
    bool is_held; /* from an overflow until its handler returns */

    struct counter counters[GENERAL_LIMIT + FIXED_LIMIT]; /* the fixed ones come last */
    uint64_t global_control, global_status, fixed_control;
    uint64_t offcore[2], load_latency, front_end;
    uint64_t debug_store, pebs_enabled, pebs_groups;
    double metric_slots[SHARES];
};

struct machine {
    struct cpu cpus[CPU_LIMIT];
    struct socket sockets[CPU_LIMIT];
    int cpu_count;
    bool is_hybrid;
};

extern struct machine machine;

struct cpuid {
    uint32_t ax, bx, cx, dx;
};

/* One RDMSR or WRMSR. */
struct access {
    uint32_t msr;
    bool is_write;
    uint64_t value;
};

/* intel.c and amd.c */

struct vendor {
    void (*amend_cpuid)(const struct cpu *cpu, uint32_t leaf, uint32_t subleaf, struct cpuid *id);
    /* These two return false if the register is not the model's. */
    bool (*access_msr)(struct cpu *cpu, struct access *access);
    bool (*read_pmc)(struct cpu *cpu, uint32_t index, uint64_t *value);
    /* Works out what each counter counts, from the control registers and the pose. */
    void (*program)(struct cpu *cpu);
};

extern const struct vendor intel, amd;

static inline const struct vendor *vendor_of(const struct cpu *cpu)
{
    return cpu->core->is_amd ? &amd : &intel;
}

/* cores.c */

const struct core *find_core(const char *name);

/* counter.c */

#define SELECT_USER BIT(16)
#define SELECT_KERNEL BIT(17)
#define SELECT_INTERRUPT BIT(20)
#define SELECT_ENABLE BIT(22)

bool access_register(struct access *access, uint64_t *value);
bool access_counter(struct access *access, struct counter *counter);
uint64_t event_of(uint64_t select);
/* Sets a core's counter to count as an event select register says. */
void program_counter(struct cpu *cpu, struct counter *counter, uint64_t select, uint64_t config1);
/* Returns what the counter gains in that time. */
uint64_t gain(struct counter *counter, uint64_t rate, int64_t ns);
void count_time(struct cpu *cpu, int64_t ns);
void count_caused(struct cpu *cpu, uint64_t amount);
/* When the next sample is due if the CPU stays in its mode; INT64_MAX if never. */
int64_t next_overflow(const struct cpu *cpu);

/* clock.c */

void start_clock(struct cpu *cpu);
uint64_t read_tsc(struct cpu *cpu);
void freeze_clock(struct cpu *cpu);
/* Raises the NMI of any new overflow, and sets the alarm for the next. */
void deliver_overflows(struct cpu *cpu);

/* These three return whether they raised an NMI. */
bool update_clock(struct cpu *cpu);
bool catch_up(struct cpu *cpu);   /* moves the clock only if an overflow is due */
bool leave_mode(struct cpu *cpu); /* before whatever may change the mode */

/* After it. */
void follow_mode(struct cpu *cpu);
void end_interrupt(struct cpu *cpu);

/* pebs.c */

/* For the counter with that bit in the global registers. Returns its next value. */
uint64_t take_precise_sample(struct cpu *cpu, int bit);

/* rates.c: counts per second */

#define CLOCK_EVENT 0xff
#define CAUSED_EVENT 0xfe

uint64_t core_rate(const struct cpu *cpu, uint64_t config, uint64_t config1);
uint64_t uncore_rate(uint64_t config, int box, int socket);
/* In units of 2^-16 joules. */
uint32_t energy_used(const struct cpu *cpu, bool of_memory);
#define RAPL_UNITS 0xa1003

/* pose.c */

/* Returns false if the setting is not understood. */
bool apply_setting(struct cpu *cpu, const char *setting);

#endif
