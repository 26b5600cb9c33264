#include "callstat/probe_cost.h"

#include "base/clock.h"
#include "callstat/uprobes.h"
#include "symbols/sorted.h"

#include <link.h>
#include <unistd.h>

enum {
    TRIALS = 15
};

/* The kernel emulates the first instruction of one, and must step over that of the other. */
void emulated_sample(void), stepped_sample(void);
__asm__(".pushsection .text\n"
        ".balign 16\n"
        "emulated_sample: nop; ret\n"
#ifdef __x86_64__
        "stepped_sample: mov %eax, %eax; ret\n"
#else
        "stepped_sample: mov x9, x9; ret\n"
#endif
        ".popsection");

/* The first object is the program. */
static int to_file_offset(struct dl_phdr_info *program, size_t size, void *context)
{
    uint64_t *place = context, address = *place - program->dlpi_addr;

    (void)size;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            *place = address - segment->p_vaddr + segment->p_offset;
    }
    return 1;
}

static uint64_t median_time(void (*sample)(void))
{
    int64_t times[TRIALS];

    for (int i = 0; i < TRIALS; i++) {
        int64_t start = ctr_now();

        sample();
        times[i] = ctr_now() - start;
    }
    sym_sort_by_start(times, TRIALS, sizeof *times);
    return (uint64_t)times[TRIALS / 2];
}

void probe_cost_measure(struct kernel *kernel)
{
    void (*const samples[])(void) = {emulated_sample, stepped_sample};
    struct site sites[CTR_LENGTH(samples)] = {0};
    int errors[CTR_LENGTH(samples)] = {0};
    pid_t probed_pid = kernel->probed_pid;

    for (size_t i = 0; i < CTR_LENGTH(samples); i++) {
        sites[i].offset = (uintptr_t)samples[i];
        dl_iterate_phdr(to_file_offset, &sites[i].offset);
    }
    kernel->probed_pid = getpid();
    uprobes_attach(kernel, "/proc/self/exe", sites, CTR_LENGTH(sites), errors);
    kernel->probed_pid = probed_pid;
    for (uint32_t is_stepped = 0; is_stepped < CTR_LENGTH(samples); is_stepped++)
        bpf_map_update_elem(kernel_map(kernel, "probe_costs"), &is_stepped,
                            &(uint64_t){median_time(samples[is_stepped])}, BPF_ANY);
}
