#include "runner.h"

#include "base/clock.h"
#include "base/parse.h"
#include "machine/access.h"
#include "machine/process.h"

#include <unistd.h>

enum {
    RING_SIZE = 64 << 10, /* for one sample, which the kernel does not overwrite */
    STACK_SIZE = 62 << 10,
    QUIET_TICKS = 3
};

struct sample {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[__builtin_popcountll(SYM_PERF_REGISTERS)];
    uint64_t room;
    char stack[STACK_SIZE];
    uint64_t size;
};

static struct activity activity_of(struct target *target, pid_t tid)
{
    struct ctr_machine *machine = target->machine;
    struct ctr_stat stat = ctr_stat_of(machine, target->pid, tid);
    const char *io = ctr_machine_read(machine, "/proc/%d/task/%d/io", target->pid, tid);
    uint64_t reads = 0, writes = 0, sleeps = 0;

    ctr_field_count(io, "syscr", &reads);
    ctr_field_count(io, "syscw", &writes);
    ctr_field_count(ctr_status_of(machine, target->pid, tid), "voluntary_ctxt_switches", &sleeps);
    return (struct activity){stat.fields[CTR_STAT_USER],
                             stat.fields[CTR_STAT_SYSTEM] + reads + writes + sleeps};
}

void runner_open(struct runner *runner, struct target *target, pid_t tid)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = CTR_MILLISECOND / 4,
                                   .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                   .sample_regs_user = SYM_PERF_REGISTERS,
                                   .sample_stack_user = STACK_SIZE};
    int fd = ctr_perf_open(&attr, tid, -1, -1, 0);

    *runner = (struct runner){0};
    if (fd < 0) {
        attr.exclude_kernel = true;
        fd = ctr_perf_open(&attr, tid, -1, -1, 0);
    }
    if (fd >= 0) {
        ctr_ring_map(&runner->ring, fd, RING_SIZE, false);
        close(fd); /* the mapping keeps the event */
    }
    if (!runner->ring.page)
        runner->before = activity_of(target, tid);
}

void runner_close(struct runner *runner)
{
    ctr_ring_unmap(&runner->ring);
    runner->ring.page = NULL;
}

bool runner_take_sample(const struct runner *runner, struct snapshot *snapshot)
{
    if (!runner->ring.page)
        return false;

    struct ctr_ring ring = runner->ring;
    for (struct sample *sample; (sample = (void *)ctr_ring_next(&ring, NULL));) {
        if (sample->header.type == PERF_RECORD_SAMPLE && sample->header.size == sizeof *sample) {
            *snapshot = (struct snapshot){.stack = sample->stack, .size = sample->size};
            sym_registers_from_perf(&snapshot->registers, sample->registers, SYM_PERF_REGISTERS);
            snapshot->address = snapshot->registers.value[SYM_SP];
            return true;
        }
    }
    return false;
}

bool runner_only_computes(struct runner *runner, struct target *target, pid_t tid)
{
    if (runner->ring.page)
        return false;

    struct activity now = activity_of(target, tid);
    if (now.kernel_signs != runner->before.kernel_signs)
        runner->before = now;
    return now.user_ticks >= runner->before.user_ticks + QUIET_TICKS;
}
