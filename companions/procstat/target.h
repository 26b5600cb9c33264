/* A live process or a core file, and what every report needs to know of it. */
#pragma once

#include "machine/machine.h"
#include "options.h"
#include "symbols/symbols.h"

struct target {
    struct ctr_pool pool;
    struct ctr_error error;
    struct ctr_machine *machine;
    struct sym_cache *cache;
    const struct operand *operand;
    struct sym_core *core; /* NULL if it is live */

    pid_t pid;
    /* The thread to read in /proc. A main thread that has exited shows no memory or files. */
    pid_t living_tid;
    int pagemap_fd; /* or minus an errno value */
    int pidfd;      /* or -1 */
    bool has_tried_pidfd;
    uint64_t code_start;
    const char *name, *executable; /* the second may be NULL */
    ctr_names arguments;

    struct ctr_buffer file; /* the last that target_read read */
};

/* It must be closed even if this fails. */
bool target_open(struct target *target, const struct operand *operand, struct sym_cache *cache);
void target_close(struct target *target);

/*
 * Whether all that has been read is whole and of one program: /proc's files just end early when a
 * thread ends or execs. If not, the error's code is ESRCH, and the target may be opened again.
 */
bool target_confirm(struct target *target);
/* Makes living_tid another thread if it has ended. False if none is left. */
bool target_find_thread(struct target *target);

/* Reads a file of /proc/PID, whole and untrimmed, into target->file. */
bool target_read(struct target *target, const char *name);
/* Where a link points, or NULL. */
const char *target_link(struct target *target, const char *path);
/* Fits sym_memory, with the target as context. */
bool target_read_memory(void *target, uint64_t address, void *bytes, size_t size);
/* Copies as much of a live process's memory as there is from the address on. */
size_t target_copy_memory(struct target *target, uint64_t address, void *bytes, size_t size);
/* The bytes in an address: 4 or 8. */
size_t target_word_size(struct target *target);
/* Sets the error to why the action ("read the map of") failed with this errno value. False. */
bool target_explain(struct target *target, const char *action, int code);

/* What exec gave a core's process. False, with both unchanged, if the stack's top is missing. */
bool core_strings(struct target *target, ctr_names *arguments, ctr_names *environment);

/* Splits a block of NUL-terminated strings. */
ctr_names split_strings(struct ctr_pool *pool, const char *bytes, size_t size);
/* A copy of one of its descriptors, for the caller to close; or -1. */
int target_copy_descriptor(struct target *target, int fd);
