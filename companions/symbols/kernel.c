/*
 * The kernel's functions, from /proc/kallsyms. The kernel takes tens of milliseconds to write
 * that out, by address, so it is read only as far as the addresses asked about.
 */
#include "base/buffer.h"
#include "base/parse.h"
#include "machine/elf_notes.h"
#include "symbols/object.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 64 * 1024,
    /* No sizes are given. An address further than this from a name is in unlisted code. */
    LONGEST_FUNCTION = 128 * 1024
};

struct kernel_symbol {
    uint64_t start;
    const char *name; /* NULL for what is not code, which only ends the function before it */
    struct sym_object *object;
};

struct sym_kernel {
    struct sym_object *object; /* holds the descriptor, until all is read */
    CTR_LIST(struct sym_object *) modules;
    CTR_LIST(struct kernel_symbol) symbols;
    const char *unfinished_line;
    bool is_unsorted;
};

static struct sym_object *module_named(struct sym_cache *cache, const char *name)
{
    struct sym_kernel *kernel = cache->kernel;

    for (size_t i = kernel->modules.count; i-- > 0;)
        if (strcmp(kernel->modules.items[i]->path, name) == 0)
            return kernel->modules.items[i];

    struct sym_object *module = sym_object_new(cache, name);
    CTR_APPEND(&cache->pool, kernel->modules) = module;
    return module;
}

/* ADDRESS TYPE NAME[<tab>[MODULE]] */
static void add_line(struct sym_cache *cache, char *line)
{
    struct sym_kernel *kernel = cache->kernel;
    struct kernel_symbol symbol = {.start = strtoull(line, &line, 16), .object = kernel->object};

    if (!symbol.start || strnlen(line, 4) < 4)
        return;

    char *module = line + 3;
    const char *name = strsep(&module, "\t");
    if (module)
        symbol.object = module_named(cache, module);
    if (strchr("tTwW", line[1]) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0)
        symbol.name = name;
    if (kernel->symbols.count &&
        symbol.start < kernel->symbols.items[kernel->symbols.count - 1].start)
        kernel->is_unsorted = true;
    CTR_APPEND(&cache->pool, kernel->symbols) = symbol;
}

/* The names stay in the chunk that they were read into. */
static void read_chunk(struct sym_cache *cache)
{
    struct sym_kernel *kernel = cache->kernel;
    char *line = CTR_NEW(&cache->pool, char, CHUNK_SIZE + 1);
    size_t size = strlen(kernel->unfinished_line);
    ssize_t got = 0;

    memcpy(line, kernel->unfinished_line, size + 1);
    while (size < CHUNK_SIZE &&
           (got = read(kernel->object->fd, line + size, CHUNK_SIZE - size)) > 0)
        size += (size_t)got;
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        add_line(cache, line);
    }
    kernel->unfinished_line = line;
    if (got > 0 && kernel->symbols.count)
        return;
    close(kernel->object->fd);
    kernel->object->fd = -1;
    if (kernel->is_unsorted)
        SYM_SORT(kernel->symbols);
}

static const char *why_hidden(struct ctr_buffer *text)
{
    uint64_t level = 0;

    if (ctr_buffer_read_file(text, "/proc/sys/kernel/kptr_restrict", 64))
        ctr_parse_count(ctr_trim(ctr_buffer_text(text)), 10, &level);
    if (level >= 2)
        return "kernel.kptr_restrict is 2, which hides the kernel's addresses from everyone; set "
               "it to 1";
    return "/proc/kallsyms hides its addresses from this user; run as root or with CAP_SYSLOG";
}

static struct sym_kernel *open_kernel(struct sym_cache *cache)
{
    if (cache->kernel)
        return cache->kernel;

    struct sym_kernel *kernel = cache->kernel = CTR_NEW(&cache->pool, struct sym_kernel, 1);
    struct sym_object *object = kernel->object = sym_object_new(cache, "[kernel]");
    struct ctr_buffer text = {0};

    kernel->unfinished_line = "";
    if (ctr_buffer_read_file(&text, "/sys/kernel/notes", 1 << 16))
        object->build_id =
            sym_intern(cache, ctr_notes_build_id((struct ctr_bytes){text.data, text.length}, 4,
                                                 (char[CTR_BUILD_ID_SIZE]){0}));
    object->fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (object->fd < 0) {
        object->problem =
            ctr_pool_printf(&cache->pool, "cannot read /proc/kallsyms: %s", strerror(errno));
    } else {
        read_chunk(cache);
        if (!kernel->symbols.count)
            object->problem = why_hidden(&text);
    }
    ctr_buffer_free(&text);
    return kernel;
}

const char *sym_kernel_problem(struct sym_cache *cache)
{
    return open_kernel(cache)->object->problem;
}

/* Modules come last, in no order, and may lie below the kernel. */
static bool has_read_past(const struct sym_kernel *kernel, uint64_t address)
{
    return kernel->object->fd < 0 ||
           (!kernel->is_unsorted && !kernel->modules.count &&
            address >= kernel->symbols.items[0].start &&
            address < kernel->symbols.items[kernel->symbols.count - 1].start);
}

bool sym_kernel_find(struct sym_cache *cache, uint64_t address, struct sym_location *location)
{
    struct sym_kernel *kernel = open_kernel(cache);

    while (!has_read_past(kernel, address))
        read_chunk(cache);
    *location = (struct sym_location){kernel->object, address};

    size_t count = SYM_COUNT_UP_TO(kernel->symbols, address);
    if (!count)
        return false;

    const struct kernel_symbol *symbol = &kernel->symbols.items[count - 1];
    struct sym_span span = {symbol->start, LONGEST_FUNCTION, symbol->name};
    if (count < kernel->symbols.count && symbol[1].start - symbol->start < span.size)
        span.size = symbol[1].start - symbol->start;
    if (!symbol->name || address - span.start >= span.size)
        return false;
    location->object = symbol->object;
    sym_span_describe(cache, &span, location);
    return true;
}
