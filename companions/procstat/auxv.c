#include "auxv.h"

#include <elf.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>

enum value_kind {
    OPAQUE,
    NUMBER,
    STRING,
    USER,
    GROUP
};

static const struct {
    const char *name;
    enum value_kind kind;
} types[] = {
#define TYPE(name, kind) [name] = {#name, kind}
    TYPE(AT_IGNORE, OPAQUE),
    TYPE(AT_EXECFD, NUMBER),
    TYPE(AT_PHDR, OPAQUE),
    TYPE(AT_PHENT, NUMBER),
    TYPE(AT_PHNUM, NUMBER),
    TYPE(AT_PAGESZ, NUMBER),
    TYPE(AT_BASE, OPAQUE),
    TYPE(AT_FLAGS, OPAQUE),
    TYPE(AT_ENTRY, OPAQUE),
    TYPE(AT_NOTELF, NUMBER),
    TYPE(AT_UID, USER),
    TYPE(AT_EUID, USER),
    TYPE(AT_GID, GROUP),
    TYPE(AT_EGID, GROUP),
    TYPE(AT_PLATFORM, STRING),
    TYPE(AT_HWCAP, OPAQUE),
    TYPE(AT_CLKTCK, NUMBER),
    TYPE(AT_SECURE, NUMBER),
    TYPE(AT_BASE_PLATFORM, STRING),
    TYPE(AT_RANDOM, OPAQUE),
    TYPE(AT_HWCAP2, OPAQUE),
    TYPE(AT_EXECFN, STRING),
    TYPE(AT_SYSINFO, OPAQUE),
    TYPE(AT_SYSINFO_EHDR, OPAQUE),
    /* Newer than some C libraries' headers. */
    [27] = {"AT_RSEQ_FEATURE_SIZE", NUMBER},
    [28] = {"AT_RSEQ_ALIGN", NUMBER},
    [29] = {"AT_HWCAP3", OPAQUE},
    [30] = {"AT_HWCAP4", OPAQUE},
    [51] = {"AT_MINSIGSTKSZ", NUMBER},
};

static const char *string_at(struct target *target, uint64_t address)
{
    char text[PATH_MAX];

    /* A byte at a time, since these strings end near the top of the stack mapping. */
    for (size_t i = 0; i < sizeof text && target_read_memory(target, address + i, text + i, 1); i++)
        if (!text[i])
            return ctr_pool_copy(&target->pool, text);
    return NULL;
}

static const char *meaning_of(struct target *target, enum value_kind kind, uint64_t value)
{
    const struct passwd *user = kind == USER ? getpwuid((uid_t)value) : NULL;
    const struct group *group = kind == GROUP ? getgrgid((gid_t)value) : NULL;

    if (kind == OPAQUE)
        return NULL;
    if (kind == STRING)
        return string_at(target, value);
    if (user || group)
        return ctr_pool_printf(&target->pool, "%s(%" PRIu64 ")",
                               user ? user->pw_name : group->gr_name, value);
    return ctr_pool_printf(&target->pool, "%" PRIu64, value);
}

bool auxv_read(struct target *target, auxv_entries *entries)
{
    size_t size = 0, word = target_word_size(target);
    const char *bytes;

    if (target->core) {
        bytes = sym_core_note(target->core, NT_AUXV, &size);
        if (!bytes)
            return ctr_fail(&target->error, EINVAL, "%s holds no auxiliary vector",
                            target->operand->core_path);
    } else {
        if (!target_read(target, "auxv"))
            return target_explain(target, "read the auxiliary vector of", errno);
        bytes = target->file.data;
        size = target->file.length;
    }
    for (size_t offset = 0; offset + 2 * word <= size; offset += 2 * word) {
        uint64_t type = 0, value = 0;

        memcpy(&type, bytes + offset, word); /* both architectures are little-endian */
        memcpy(&value, bytes + offset + word, word);
        if (type == AT_NULL)
            break;

        bool is_known = type < CTR_LENGTH(types) && types[type].name;
        struct auxv_entry entry = {
            is_known ? types[type].name : ctr_pool_printf(&target->pool, "AT_%" PRIu64, type),
            value, is_known ? meaning_of(target, types[type].kind, value) : NULL};
        CTR_APPEND(&target->pool, *entries) = entry;
    }
    return true;
}
