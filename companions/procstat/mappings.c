#include "mappings.h"

#include "calls.h"
#include "machine/process.h"
#include "symbols/sorted.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/mman.h>

static void add_mapping(struct ctr_pool *pool, mappings *all, const struct ctr_mapping *listed)
{
    struct mapping mapping = {
        listed->start,
        listed->end,
        listed->offset,
        {listed->protection & PROT_READ ? 'r' : '-', listed->protection & PROT_WRITE ? 'w' : '-',
         listed->protection & PROT_EXEC ? 'x' : '-', listed->is_shared ? 's' : '-', '-'}};
    const char *name = listed->path;

    if (!*name || strcmp(name, "/dev/zero (deleted)") == 0)
        mapping.label = "anon";
    else if (*name == '[' && name[strlen(name) - 1] == ']')
        mapping.label = ctr_pool_copy_n(pool, name + 1, strlen(name) - 2);
    else if (strncmp(name, "/SYSV", strlen("/SYSV")) == 0 && strstr(name, " (deleted)"))
        mapping.label = ctr_pool_printf(pool, "shmid=0x%x", (unsigned)listed->inode);
    else
        mapping.path = ctr_pool_copy(pool, name);

    /* A mapping that grows or merges between two reads is listed again, and the later one holds. */
    while (all->count && all->items[all->count - 1].start >= mapping.start)
        all->count--;
    if (all->count && all->items[all->count - 1].end > mapping.start)
        all->items[all->count - 1].end = mapping.start;
    CTR_APPEND(pool, *all) = mapping;
}

static void parse_size(char *line, struct mapping *mapping)
{
    const char *key = strsep(&line, ":");
    struct residence *sizes = &mapping->sizes;
    uint64_t bytes = line ? strtoull(line, NULL, 10) * 1024 : 0;

    if (strcmp(key, "Rss") == 0) {
        sizes->resident += bytes;
    } else if (strcmp(key, "Anonymous") == 0) {
        sizes->anonymous = bytes;
    } else if (strcmp(key, "Swap") == 0) {
        sizes->swapped = bytes;
    } else if (strcmp(key, "AnonHugePages") == 0 || strstr(key, "PmdMapped")) {
        sizes->huge += bytes;
    } else if (strstr(key, "_Hugetlb")) { /* which Rss leaves out */
        sizes->resident += bytes;
        sizes->huge += bytes;
        sizes->anonymous += *key == 'P' && mapping->mode[3] != 's' ? bytes : 0;
    } else if (strcmp(key, "KernelPageSize") == 0) {
        mapping->page_size = bytes;
    } else if (strcmp(key, "THPeligible") == 0) {
        mapping->may_be_huge = bytes;
    } else if (line && strcmp(key, "VmFlags") == 0) {
        mapping->mode[4] = strstr(line, " nr") ? 'R' : '-';
        /* The Locked field is this process's share of the pages, not their size. */
        mapping->is_locked = strstr(line, " lo");
        sizes->locked = mapping->is_locked ? sizes->resident : 0;
    }
}

/* A tid of 0 is the main thread. */
static void label_stack(struct target *target, mappings *all, uint64_t address, pid_t tid)
{
    struct mapping *mapping = SYM_FLOOR(*all, address);

    if (mapping && address < mapping->end && mapping->label && strcmp(mapping->label, "anon") == 0)
        mapping->label = tid ? ctr_pool_printf(&target->pool, "stack tid=%d", tid) : "stack";
}

static void read_core(struct target *target, mappings *all)
{
    const struct sym_space *space = sym_core_space(target->core);
    const struct ctr_mapping *each;
    size_t count;

    for (size_t i = 0; (each = sym_space_mapping(space, i)); i++)
        add_mapping(&target->pool, all, each);
    label_stack(target, all, sym_core_auxv(target->core, AT_RANDOM), 0);

    const struct sym_thread *threads = sym_core_threads(target->core, &count);
    for (size_t i = 0; i < count; i++)
        label_stack(target, all, threads[i].registers.value[SYM_SP], threads[i].tid);
}

bool mappings_read(struct target *target, mappings *all)
{
    if (target->core) {
        read_core(target, all);
        return true;
    }
    if (!target_read(target, "smaps"))
        return target_explain(target, "read the map of", errno);
    for (char *rest = target->file.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        struct ctr_mapping listed;

        if (*line >= 'A' && *line <= 'Z' && all->count)
            parse_size(line, &all->items[all->count - 1]);
        else if (ctr_next_mapping(&line, &listed) && listed.start < listed.end)
            add_mapping(&target->pool, all, &listed);
    }
    if (!all->count)
        return target_explain(target, "read the map of", ESRCH);

    /* The kernel shows the stack pointer of each thread that is asleep. */
    ctr_pids tids = ctr_threads_of(&target->pool, target->pid);
    CTR_EACH (tid, tids) {
        struct call call;

        if (call_read(target, *tid, &call) && call.sp)
            label_stack(target, all, call.sp, *tid);
    }
    return true;
}
