/*
 * Drives companions/symbols for its tests.
 *
 *   stack PID [BYTES]     its stack, innermost first; from a copy of that many bytes, if given
 *   lines PID             the same, with source lines and inlined functions
 *   steps PID COUNT       the stack after each of that many instructions
 *   speed PID             how long it takes to unwind and name its stack
 *   names PID             names the addresses on stdin, once it has said "ready"
 *   kernel                the same, for the kernel
 *   records               replays "START END OFFSET PATH" and "fork" lines from stdin
 *   list FILE             its symbols
 *   core FILE             its stacks
 *   damage FILE COUNT     reads a core or a program that many times, damaged anew each time
 */
#include "base/buffer.h"
#include "base/clock.h"
#include "cli/say.h"
#include "symbols/symbols.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_FRAMES = 256
};

static struct sym_cache *cache;
static struct ctr_error error;
static int memory_fd;

static void require(bool is_true)
{
    if (is_true)
        return;
    ctr_say("%s", error.code ? error.message : strerror(errno));
    _exit(1);
}

static void print_lines(const struct sym_location *location)
{
    struct sym_source sources[8];
    size_t count =
        sym_object_inlines(location->object, location->address, sources, CTR_LENGTH(sources));

    for (size_t i = 0; i < count; i++)
        printf("%s %s:%d\n", sources[i].function ? sources[i].function : "?",
               sources[i].file ? sources[i].file : "?", sources[i].line);
}

static void print_stack(struct sym_space *space, const struct sym_registers *registers,
                        const struct sym_memory *memory, bool with_lines)
{
    static const char *const ends[] = {"complete", "too deep", "cut", "lost"};
    struct sym_frame frames[MOST_FRAMES];
    struct sym_location location;
    enum sym_stack_end end;
    size_t count = sym_unwind(space, registers, memory, frames, MOST_FRAMES, &end);

    for (size_t i = 0; i < count; i++) {
        bool has_name = sym_space_find(space, frames[i].lookup, &location);
        if (with_lines)
            print_lines(&location);
        else
            printf("%s;", frames[i].is_signal ? "<signal>" : has_name ? location.name : "?");
    }
    puts(ends[end]);
}

static bool read_process(void *context, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    return pread(memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

static struct sym_registers wait_for_stop(pid_t pid)
{
    struct user_regs_struct user;
    struct sym_registers registers;

    require(waitpid(pid, NULL, __WALL) == pid &&
            ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&user, sizeof user}) == 0);
    sym_registers_from_ptrace(&registers, &user);
    return registers;
}

static void time_unwinding(struct sym_space *space, const struct sym_registers *registers,
                           const struct sym_memory *memory)
{
    struct sym_frame frames[MOST_FRAMES];
    struct sym_location location;
    enum sym_stack_end end;

    for (int rounds = 1; rounds <= 100000; rounds *= 100000) {
        int64_t started = ctr_now();
        size_t count = 0;

        for (int round = 0; round < rounds; round++) {
            count = sym_unwind(space, registers, memory, frames, MOST_FRAMES, &end);
            for (size_t i = 0; i < count; i++)
                sym_space_find(space, frames[i].lookup, &location);
        }
        printf("%zu frames in %" PRId64 " ns, %s\n", count, (ctr_now() - started) / rounds,
               rounds == 1 ? "at first" : "later");
        if (rounds > 1)
            break;
    }
}

static void examine(const char *command, pid_t pid, size_t number)
{
    static char copy[1 << 16];
    struct sym_memory memory = {.read = read_process};
    bool is_timed = strcmp(command, "speed") == 0, is_stepped = strcmp(command, "steps") == 0;
    char path[32];

    require(ptrace(PTRACE_SEIZE, pid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, pid, 0, 0) == 0);
    struct sym_registers registers = wait_for_stop(pid);
    struct sym_space *space = sym_space_of_process(cache, pid, &error);
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    memory_fd = open(path, O_RDONLY);
    require(space && memory_fd >= 0);
    if (is_timed || (number && !is_stepped)) {
        uint64_t sp = registers.value[SYM_SP];
        ssize_t size = pread(memory_fd, copy, number && number < sizeof copy ? number : sizeof copy,
                             (off_t)sp);
        require(size > 0);
        memory = (struct sym_memory){copy, sp, (size_t)size};
    }
    if (is_timed)
        time_unwinding(space, &registers, &memory);
    print_stack(space, &registers, &memory, strcmp(command, "lines") == 0);
    for (size_t i = 1; is_stepped && i < number; i++) {
        require(ptrace(PTRACE_SINGLESTEP, pid, 0, 0) == 0);
        registers = wait_for_stop(pid);
        print_stack(space, &registers, &memory, false);
    }
    require(ptrace(PTRACE_DETACH, pid, 0, 0) == 0);
    sym_space_free(space);
}

static void name_addresses(struct sym_space *space)
{
    struct sym_location location;

    setlinebuf(stdout);
    puts("ready");
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        if (space ? sym_space_find(space, address, &location)
                  : sym_kernel_find(cache, address, &location)) {
            printf("%s+%" PRIu64 "\n", location.name, location.offset);
        } else {
            const char *problem = location.object ? sym_object_problem(location.object) : NULL;
            printf("? %s\n", problem ? problem : "no symbol");
        }
    }
    sym_space_free(space);
}

static void replay_records(void)
{
    struct sym_space *space = sym_space_new(cache, getpid());
    const struct ctr_mapping *listed;

    for (char line[256], *rest; (rest = fgets(line, sizeof line, stdin));) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, "fork") == 0) {
            struct sym_space *parent = space;
            space = sym_space_fork(parent, getpid());
            sym_space_free(parent);
        } else {
            struct ctr_mapping mapping = {.start = strtoull(rest, &rest, 10)};
            mapping.end = strtoull(rest, &rest, 10);
            mapping.offset = strtoull(rest, &rest, 10);
            mapping.path = rest + 1;
            sym_space_map(space, &mapping);
        }
    }
    for (size_t i = 0; (listed = sym_space_mapping(space, i)); i++)
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", listed->start, listed->end,
               listed->offset, listed->path);
    sym_space_free(space);
}

static bool list_symbols(const char *path)
{
    struct sym_object *object = sym_object_open(cache, path, &error);
    size_t count = 0;
    const struct sym_symbol *symbols = object ? sym_object_symbols(object, &count) : NULL;

    for (size_t i = 0; i < count; i++) {
        const struct sym_symbol *symbol = &symbols[i];
        uint64_t offset = 0;

        sym_object_file_offset(object, symbol->address, &offset);
        printf("%016" PRIx64 " %" PRIu64 " 0x%" PRIx64 " %s %s\n", symbol->address, symbol->size,
               offset,
               symbol->is_plt       ? "plt"
               : symbol->is_dynamic ? "dynamic"
                                    : "normal",
               sym_demangle(cache, symbol->name, true));
    }
    return object != NULL;
}

static bool print_core(const char *path)
{
    struct sym_core *core = sym_core_open(cache, path, &error);
    size_t count = 0;
    const struct sym_thread *threads = core ? sym_core_threads(core, &count) : NULL;

    for (size_t i = 0; i < count; i++)
        print_stack(sym_core_space(core), &threads[i].registers,
                    &(struct sym_memory){.read = sym_core_read, .context = core}, false);
    if (core && sym_core_is_truncated(core))
        puts("truncated");
    sym_core_close(core);
    return core != NULL;
}

/* Headers and notes are near one end or the other. */
static void read_damaged(const char *path, size_t rounds)
{
    static const uint32_t values[] = {0, 1, 0xffff, INT32_MAX, UINT32_MAX, UINT32_MAX - 7, 64};
    int fd = open(path, O_RDWR);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    uint32_t *words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    size_t count = size / sizeof *words;

    require(words != MAP_FAILED);
    for (size_t round = 0; round < rounds; round++) {
        size_t places[16];
        uint32_t originals[CTR_LENGTH(places)];

        for (size_t i = 0; i < CTR_LENGTH(places); i++) {
            size_t distance = (size_t)random() % (i % 4 < 2 ? 1000 : 6000) % count;
            places[i] = i % 2 ? distance : count - 1 - distance;
            originals[i] = words[places[i]];
            words[places[i]] = values[(size_t)random() % CTR_LENGTH(values)];
        }
        if (!print_core(path))
            list_symbols(path);
        sym_cache_free(cache);
        cache = sym_cache_new();
        for (size_t i = CTR_LENGTH(places); i-- > 0;)
            words[places[i]] = originals[i];
    }
}

int main(int argc, char **argv)
{
    const char *command = argc > 1 ? argv[1] : "", *subject = argc > 2 ? argv[2] : "";
    size_t number = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    pid_t pid = (pid_t)strtol(subject, NULL, 10);

    cache = sym_cache_new();
    if (strcmp(command, "names") == 0) {
        struct sym_space *space = sym_space_of_process(cache, pid, &error);
        require(space != NULL);
        name_addresses(space);
    } else if (strcmp(command, "kernel") == 0) {
        name_addresses(NULL);
    } else if (strcmp(command, "records") == 0) {
        replay_records();
    } else if (strcmp(command, "list") == 0) {
        require(list_symbols(subject));
    } else if (strcmp(command, "core") == 0) {
        require(print_core(subject));
    } else if (strcmp(command, "damage") == 0) {
        read_damaged(subject, number);
    } else {
        examine(command, pid, number);
    }
    sym_cache_free(cache);
    return 0;
}
