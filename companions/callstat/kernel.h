/* Our programs and maps in the kernel. Only descriptors hold them, so none can outlive us. */
#pragma once

#include "callstat/shared.h"
#include "cli/session.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

struct probe {
    const char *path; /* of its file; compared as a pointer */
    struct bpf_link *link;
    int fd; /* instead, for a kind that libbpf may be too old to make */
};

struct kernel {
    struct ctr_session *session;
    struct bpf_object *object;
    CTR_LIST(struct bpf_link *) tracepoints;
    CTR_LIST(struct probe) probes;
    pid_t probed_pid; /* -1 for every process that maps a probed file */
    bool has_multiple_uprobes;
};

/* Loads what the request needs, and attaches the tracepoints. Close it after a failure too. */
bool kernel_open(struct kernel *kernel, struct ctr_session *session);
/* Counts this process from now on, or from its exec. */
bool kernel_count_process(struct kernel *kernel, int pidfd, enum phase phase);
void kernel_keep_probe(struct kernel *kernel, struct probe probe);
/* Those of one file, or with NULL all. Returns how many there were. */
size_t kernel_detach_probes(struct kernel *kernel, const char *path);
bool kernel_has_single_probes(const struct kernel *kernel);
/* Stops all counting. The maps can still be read. */
void kernel_detach(struct kernel *kernel);
void kernel_close(struct kernel *kernel);

struct bpf_program *kernel_program(const struct kernel *kernel, const char *name);
int kernel_map(const struct kernel *kernel, const char *name);
/* Whether a child that -f has followed is alive. */
bool kernel_has_descendants(const struct kernel *kernel);
void kernel_read_losses(const struct kernel *kernel, uint64_t losses[LOSS_COUNT]);
