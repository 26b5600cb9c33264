#include "event/generic.h"

#include "base/parse.h"

#include <linux/perf_event.h>
#include <strings.h>

#define HARDWARE(id) "PERF_COUNT_HW_" #id, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) "PERF_COUNT_SW_" #id, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, NULL

static const struct ctr_generic plain_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "cpu-cycles", "Core cycles while not halted"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions", "Instructions retired"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions",
     "Branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "branch-misses", "Mispredicted branches"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "cache-references",
     "Cache accesses; the level differs by vendor"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "cache-misses",
     "Cache misses; the level differs by vendor"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus-cycles", "Cycles of the bus clock"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "ref-cycles",
     "Cycles at the base frequency while not halted"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "stalled-cycles-frontend", "Cycles with nothing to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "stalled-cycles-backend", "Cycles in which nothing could be executed"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds that the task ran"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds on the CPU's clock, idle ones too"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Switches from one task to another"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a task to another CPU"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
     "Unaligned accesses that the kernel fixed up"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Switches to a task of another cgroup"},
};

/* Indexed by the kernel's numbers. An access is operation * 2 + result. */
static const char *const caches[] = {"L1-dcache-", "L1-icache-", "LLC-", "dTLB-",
                                     "iTLB-",      "branch-",    "node-"};
static const char *const accesses[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};

static bool is_same(const char *known, const char *name)
{
    return known && strcasecmp(known, name) == 0;
}

bool ctr_generic_find(const char *name, struct ctr_generic *found)
{
    if (ctr_after(name, "perf::"))
        name += strlen("perf::");
    for (size_t i = 0; i < CTR_LENGTH(plain_events); i++) {
        *found = plain_events[i];
        if (is_same(found->name, name) || is_same(found->short_name, name) ||
            is_same(found->constant, name))
            return true;
    }
    for (size_t cache = 0; cache < CTR_LENGTH(caches); cache++) {
        const char *rest = ctr_after(name, caches[cache]);

        for (size_t access = 0; rest && access < CTR_LENGTH(accesses); access++) {
            *found = (struct ctr_generic){.name = name,
                                          .type = PERF_TYPE_HW_CACHE,
                                          .config = cache | (access / 2) << 8 | (access % 2) << 16};
            if (is_same(accesses[access], rest))
                return true;
        }
    }
    return false;
}

void ctr_generic_list(struct ctr_pool *pool, ctr_name_visitor *visit, void *context)
{
    for (size_t i = 0; i < CTR_LENGTH(plain_events); i++)
        visit(context, plain_events[i].name, "generic", plain_events[i].description);
    for (size_t cache = 0; cache < CTR_LENGTH(caches); cache++)
        for (size_t access = 0; access < CTR_LENGTH(accesses); access++)
            visit(context, ctr_pool_printf(pool, "%s%s", caches[cache], accesses[access]),
                  "generic", "Generic cache event; the kernel chooses what it counts on this CPU");
}
