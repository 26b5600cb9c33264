/* What the BPF programs and the command must agree on. */
#pragma once

#include <linux/types.h>

enum {
    DIRECT_NUMBERS = 512, /* system calls below this have a slot in an array, in each of two ABIs */
    ARGUMENT_COUNT = 6,
    LARGEST_ERRNO = 4095,
    PATH_BYTES = 256,
    OWNER_BYTES = 192,
    METHOD_BYTES = 96,
    REGISTER_WORDS = 34, /* room for struct user_regs_struct */
};

enum kind {
    KIND_SYSCALL,
    KIND_FUNCTION,
    KIND_METHOD,
    KIND_COUNT
};

/* What is called: a kind, and a number among those of that kind. */
#define SUBJECT(kind, number) ((__u64)(kind) << 40 | (__u32)(number))
#define SUBJECT_KIND(subject) ((enum kind)((subject) >> 40))
#define SUBJECT_IS_32_BIT (1ULL << 32)

enum measure {
    MEASURE_NOTHING,
    MEASURE_TIME,
    MEASURE_RETURN,
    MEASURE_ARGUMENT /* plus its index */
};

/* Constant once loaded, so that the verifier drops the code for what was not asked for. */
struct settings {
    __u64 pid_namespace; /* the inode of ours */
    __u32 running_pid;   /* of -p, in that namespace; or 0 */
    __u32 histogram;     /* an enum measure */
    __u32 wake_bytes;    /* so much in the ring is worth waking the reader for */
    __u8 follows_children, times, counts_errnos, traces, takes_stacks;
    __u8 watches_returns;
    __u8 path_arguments[2 * DIRECT_NUMBERS]; /* a bit for each argument that is a path */
};

enum phase {
    PHASE_COUNTING,
    PHASE_BEFORE_EXEC, /* still our launcher */
    PHASE_NEWBORN,     /* about to return from its parent's call */
    PHASE_IN_EXECVE,
    PHASE_IN_EXECVEAT,
};

/* Only the threads that are counted have one. */
struct thread {
    __u32 phase;
    __u32 pid, tid;      /* in our namespace; 0 until first needed */
    __u32 depth;         /* of its open functions or methods */
    __u64 is_descendant; /* it is not of the target itself */
    __u64 entered_at;
    __u64 probe_time; /* an estimate of the nanoseconds that probes have cost it */
    __u64 looping_sp; /* while it may be jumping back to a function's entry */
    __u64 arguments[ARGUMENT_COUNT];
};

enum facet {
    FACET_TOTAL,
    FACET_ERRNO,
    FACET_BUCKET /* -1 for negative values, 0 for zero, and n from 2^(n-1) up */
};

struct tally_key {
    __u64 subject;
    __u32 facet;
    __s32 value;
};

struct tally {
    __u64 calls, errors, nanoseconds;
    __u64 timed;      /* the calls that nanoseconds covers */
    __u64 probe_time; /* the part of nanoseconds that is thought to be the probes' */
};

enum loss {
    LOSS_TABLE,
    LOSS_EVENT,
    LOSS_THREAD,
    LOSS_NAME,
    LOSS_RETURN,
    LOSS_DEPTH,
    LOSS_FILE,
    LOSS_SKIPPED, /* the kernel keeps this one itself */
    LOSS_COUNT
};

/* What a probe in native code stands for. These are its cookie, with an entry's function number. */
#define SITE_ENTRY (1ULL << 32)
#define SITE_IN_GO (1ULL << 33)       /* of an entry */
#define SITE_OPENS_FRAME (1ULL << 34) /* of an entry */
#define SITE_JUMPED_TO (1ULL << 35)   /* of an entry: a timed function may end by jumping here */
#define SITE_RETURN (1ULL << 36)
#define SITE_LOOPS_BACK (1ULL << 37) /* a jump to an entry of its own function */
#define SITE_AFTER_LOOP (1ULL << 38) /* where that jump leads when it is not taken */
#define SITE_IS_STEPPED (1ULL << 39) /* the kernel runs its instruction with a second trap */

/* A method's probe has this as cookie. */
union method_probe {
    __u64 cookie;
    struct {
        __u8 runtime;
        __s8 owner_argument; /* the class, package or file; or -1 */
        __s8 name_argument;
        __u8 has_lengths; /* each is followed by its length, and has no NUL */
        __u8 counts_returns;
    };
};

struct method_name {
    char owner[OWNER_BYTES], name[METHOD_BYTES];
    __u64 runtime;
};

struct file_id {
    __u64 device, inode;
};

enum pending_map_cause {
    PENDING_MAP_OF_FILE,
    PENDING_MAP_OF_COPY,       /* other memory may have taken the place of the program's code */
    PENDING_MAP_OF_NEW_LEADER, /* another thread has made an exec, and become the first */
    PENDING_MAP_WITHOUT_LEADER /* the first thread has ended, and the others go on */
};

/* A process whose code or probes need looking at. */
struct pending_map {
    struct file_id file;
    __u64 version;  /* of the file */
    __u64 pc;       /* where the thread goes on */
    __u64 deadline; /* until which it waits to be paused; 0 if it is not to be */
    __u32 pid, tid, cause, padding;
};

enum holding {
    HOLDING_TIMEOUT, /* nanoseconds */
    HOLDING_REFUSED, /* the last thread that could not be paused */
    HOLDING_COUNT
};

enum event_type {
    EVENT_FORK,         /* result is the child */
    EVENT_EXIT,         /* of a whole process */
    EVENT_SYSCALL,      /* it has returned */
    EVENT_EXEC,         /* result is argc */
    EVENT_LAST_SYSCALL, /* a system call that never returns */
    EVENT_ENTER,
    EVENT_RETURN,
    EVENT_STACK
};

struct event {
    __u32 type, pid, tid, depth;
    __u64 subject, time;
    __s64 result;
    __u64 arguments[ARGUMENT_COUNT];
};

struct path_event {
    struct event event;
    struct path {
        __s32 size; /* with the NUL; not above 0 if it could not be read */
        char text[PATH_BYTES];
    } paths[2];
};

struct stack_event {
    struct event event;
    __u64 registers[REGISTER_WORDS];
    __u64 address, size;
    char bytes[];
};
