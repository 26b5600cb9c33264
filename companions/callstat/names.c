#include "callstat/names.h"

#include "callstat/runtimes.h"
#include "symbols/syscalls.h"

#include <stdio.h>

const char *const kind_names[KIND_COUNT] = {"syscall", "function", "method"};

static char *syscall_text(struct ctr_pool *pool, uint64_t subject)
{
    int number = (int)subject;
    const char *name = sym_syscall_name(number, subject & SUBJECT_IS_32_BIT);
    const char *abi = sym_syscall_abi(number, subject & SUBJECT_IS_32_BIT);

    return ctr_pool_printf(pool, "%s%s%s", abi ? abi : "", abi ? ":" : "",
                           name ? name : ctr_pool_printf(pool, "syscall_%d", number));
}

static void read_methods(struct names *names, struct ctr_pool *pool)
{
    enum {
        BATCH = 256
    };
    static struct method_name methods[BATCH];
    uint32_t numbers[BATCH], position;
    int map = kernel_map(names->kernel, "method_numbers"), result = 0;

    for (uint32_t *from = NULL; result == 0; from = &position) {
        uint32_t count = BATCH;

        result = bpf_map_lookup_batch(map, from, &position, methods, numbers, &count, NULL);
        for (uint32_t i = 0; i < count && (result == 0 || result == -ENOENT); i++)
            if (!ctr_map_get(&names->known, SUBJECT(KIND_METHOD, numbers[i])))
                ctr_map_put(&names->known, SUBJECT(KIND_METHOD, numbers[i]),
                            method_text(pool, &methods[i]));
    }
}

const char *name_of(struct names *names, uint64_t subject)
{
    struct ctr_pool *pool = &names->kernel->session->pool;

    if (SUBJECT_KIND(subject) == KIND_FUNCTION)
        return names->functions->all.items[(uint32_t)subject].name;

    const char *name = ctr_map_get(&names->known, subject);
    if (name)
        return name;
    if (SUBJECT_KIND(subject) == KIND_METHOD)
        read_methods(names, pool);
    else
        ctr_map_put(&names->known, subject, syscall_text(pool, subject));
    name = ctr_map_get(&names->known, subject);
    return name ? name : "[unknown]";
}

const char *errno_name(int code, char spare[16])
{
    /* A call that a signal interrupts leaves with one of these, and may then be made again. */
    static const char *const restarts[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                           "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};
    unsigned restart = (unsigned)code - 512;
    const char *name = restart < CTR_LENGTH(restarts) ? restarts[restart] : strerrorname_np(code);

    if (!name)
        snprintf(spare, 16, "%d", code);
    return name ? name : spare;
}
