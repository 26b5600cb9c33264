/*
 * From addresses to names and stacks, for all the companions.
 *
 * A cache holds objects (ELF files, the vDSO, JIT maps, the kernel), each read on first need
 * and shared by every process that maps it. A space says where one process has them. Objects
 * and every string returned here last as long as the cache, whatever becomes of the process.
 * Nothing is thread-safe, and nothing uses the network.
 */
#pragma once

#include "base/error.h"
#include "machine/maps.h"

#include <stdint.h>
#include <sys/types.h>

struct sym_cache;
struct sym_object;
struct sym_space;
struct sym_core;

struct sym_cache *sym_cache_new(void);
/* Free its spaces and cores first. */
void sym_cache_free(struct sym_cache *cache);

/* Objects */

struct sym_symbol {
    const char *name;       /* as linked: see sym_demangle. A PLT entry is "NAME@plt" */
    uint64_t address, size; /* the address that it was linked at */
    bool is_function;
    bool is_indirect; /* an IFUNC: the code here only chooses the real function */
    bool is_global;
    bool is_dynamic; /* from .dynsym, so one that is in both tables is listed twice */
    bool is_plt;
};

struct sym_object *sym_object_open(struct sym_cache *cache, const char *path,
                                   struct ctr_error *error);
/* As its process spells it, or "[vdso]", "[kernel]", "[MODULE]" or "/tmp/perf-PID.map". */
const char *sym_object_path(const struct sym_object *object);
/* In hexadecimal, or NULL. */
const char *sym_object_build_id(struct sym_object *object);
/* Why it can give no names ("the file was deleted or replaced"), or NULL if it was read. */
const char *sym_object_problem(struct sym_object *object);
/* The file, open for as long as the cache, or -1. /proc/self/fd/N names it for a uprobe. */
int sym_object_fd(struct sym_object *object);
bool sym_object_has_section(struct sym_object *object, const char *name);
/* All that it and its debug file define, by address. */
const struct sym_symbol *sym_object_symbols(struct sym_object *object, size_t *count);
/* Where in the file a linked address is. */
bool sym_object_file_offset(struct sym_object *object, uint64_t address, uint64_t *offset);

/* A C++ or Rust name as it was written; any other name as it is. */
const char *sym_demangle(struct sym_cache *cache, const char *name, bool with_parameters);

/* Address spaces */

/* Empty. Its files and its JIT map are found through /proc/PID. */
struct sym_space *sym_space_new(struct sym_cache *cache, pid_t pid);
/* All that a live process has mapped now, or NULL. */
struct sym_space *sym_space_of_process(struct sym_cache *cache, pid_t pid, struct ctr_error *error);
struct sym_space *sym_space_fork(const struct sym_space *parent, pid_t child);
/* Replaces what it overlaps. The strings are copied. */
void sym_space_map(struct sym_space *space, const struct ctr_mapping *mapping);
void sym_space_free(struct sym_space *space);

/* By address; NULL past the last. These pointers last until the space changes. */
const struct ctr_mapping *sym_space_mapping(const struct sym_space *space, size_t index);
const struct ctr_mapping *sym_space_mapping_at(const struct sym_space *space, uint64_t address);
/* What is mapped there, or NULL. */
struct sym_object *sym_space_object_at(struct sym_space *space, uint64_t address);

/* Names */

struct sym_location {
    struct sym_object *object; /* NULL where no object is mapped */
    uint64_t address;          /* within the object, as linked: the same in every process */
    const char *name;          /* demangled, without parameters; NULL if no symbol covers it */
    const char *linked_name;   /* one pointer for each symbol, so either name can be a key */
    uint64_t offset, size;     /* from the symbol's start; the symbol's size */
};

/* Both fill what they can, and say whether there is a name. Data has names too. */
bool sym_space_find(struct sym_space *space, uint64_t address, struct sym_location *location);
bool sym_kernel_find(struct sym_cache *cache, uint64_t address, struct sym_location *location);
/* Why the kernel's addresses have no names, with the fix, or NULL if they do. */
const char *sym_kernel_problem(struct sym_cache *cache);

struct sym_source {
    const char *function; /* demangled; may be NULL */
    const char *file;
    int line;
};

/* The line of a location's address; function is left NULL. False without debug information. */
bool sym_object_line(struct sym_object *object, uint64_t address, struct sym_source *source);
/* The functions there, innermost first: all but the last were inlined. Returns how many. */
size_t sym_object_inlines(struct sym_object *object, uint64_t address, struct sym_source *sources,
                          size_t capacity);

/* Unwinding, for 64-bit processes of this machine's architecture */

#if defined(__x86_64__)
enum {
    SYM_FP = 6,
    SYM_SP = 7,
    SYM_PC = 16,
    SYM_REGISTER_COUNT
};
#define SYM_PERF_REGISTERS UINT64_C(0xff01ff) /* for sample_regs_user */
#elif defined(__aarch64__)
enum {
    SYM_FP = 29,
    SYM_LR = 30,
    SYM_SP = 31,
    SYM_PC = 32,
    SYM_REGISTER_COUNT
};
#define SYM_PERF_REGISTERS UINT64_C(0x1ffffffff)
#else
#error "only x86-64 and arm64 can be unwound"
#endif

struct sym_registers {
    uint64_t value[SYM_REGISTER_COUNT]; /* by DWARF number */
    uint64_t known;                     /* a bit for each */
};

struct user_regs_struct;
/* NT_PRSTATUS, from PTRACE_GETREGSET. The kernel's struct pt_regs begins the same way. */
void sym_registers_from_ptrace(struct sym_registers *registers,
                               const struct user_regs_struct *user);
/* The values that follow a sample's ABI word, one for each bit of the mask. */
void sym_registers_from_perf(struct sym_registers *registers, const uint64_t *values,
                             uint64_t mask);

/* The target's memory: a copy of its stack, a way to read what is outside that, or both. */
struct sym_memory {
    const void *stack;
    uint64_t stack_address;
    size_t stack_size;
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;
};

struct sym_frame {
    uint64_t pc, sp;
    uint64_t lookup; /* the address to name: pc, or inside the call where pc is a return address */
    bool is_signal;  /* the trampoline between a handler and the code that it interrupted */
    bool is_guess;   /* reached without call frame information */
};

enum sym_stack_end {
    SYM_STACK_COMPLETE, /* the outermost frame was reached */
    SYM_STACK_TOO_DEEP, /* there was no room for more frames */
    SYM_STACK_CUT,      /* memory could not be read, as when the copy is too short */
    SYM_STACK_LOST,     /* nothing says where the last frame's caller is */
};

/* Innermost first. Returns how many frames there are. */
size_t sym_unwind(struct sym_space *space, const struct sym_registers *registers,
                  const struct sym_memory *memory, struct sym_frame *frames, size_t capacity,
                  enum sym_stack_end *end);

/* Core files. All that these return lasts until the core is closed. */

struct sym_thread {
    pid_t tid;
    int signal;
    struct sym_registers registers;
    const struct user_regs_struct *user; /* as ptrace would give them */
};

struct sym_core *sym_core_open(struct sym_cache *cache, const char *path, struct ctr_error *error);
void sym_core_close(struct sym_core *core);
/* Owned by the core. It has every mapping, anonymous ones too. */
struct sym_space *sym_core_space(struct sym_core *core);
const struct sym_thread *sym_core_threads(const struct sym_core *core, size_t *count);
/* The first note of a type, such as NT_AUXV or NT_PRPSINFO, aligned; or NULL. Check the size. */
const void *sym_core_note(const struct sym_core *core, uint32_t type, size_t *size);
/* A value of the auxiliary vector, or 0. */
uint64_t sym_core_auxv(const struct sym_core *core, uint64_t type);
/* Fits sym_memory, with the core as context. Read-only pages left out come from their files. */
bool sym_core_read(void *core, uint64_t address, void *bytes, size_t size);
/* Whether a segment extends past the end of the file. */
bool sym_core_is_truncated(const struct sym_core *core);
