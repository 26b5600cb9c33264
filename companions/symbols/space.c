#include "symbols/space.h"

#include "base/parse.h"
#include "machine/process.h"

#include <sys/mman.h>

enum {
    MOST_REGIONS_AFTER_CODE = 8
};

struct sym_space *sym_space_new(struct sym_cache *cache, pid_t pid)
{
    struct ctr_pool pool = {0};
    struct sym_space *space = CTR_NEW(&pool, struct sym_space, 1);

    *space = (struct sym_space){pool, cache, pid};
    return space;
}

void sym_space_free(struct sym_space *space)
{
    if (space)
        ctr_pool_free(&space->pool);
}

struct sym_space *sym_space_fork(const struct sym_space *parent, pid_t child)
{
    struct sym_space *space = sym_space_new(parent->cache, child);

    CTR_RESERVE(&space->pool, space->regions.items, parent->regions.count);
    CTR_EACH (region, parent->regions)
        space->regions.items[space->regions.count++] = *region;
    return space;
}

/* Once the first thread has ended, only the others show the process's memory. */
static pid_t read_maps_of_any_thread(struct ctr_buffer *text, pid_t pid)
{
    struct ctr_pool scratch = {0};
    ctr_pids tids = ctr_threads_of(&scratch, pid);

    CTR_EACH (tid, tids)
        if (ctr_proc_read(text, *tid, "maps") && text->length) {
            pid = *tid;
            break;
        }
    ctr_pool_free(&scratch);
    return pid;
}

struct sym_space *sym_space_of_process(struct sym_cache *cache, pid_t pid, struct ctr_error *error)
{
    struct ctr_buffer text = {0};
    struct sym_space *space = NULL;
    struct ctr_mapping mapping;

    if (ctr_proc_read(&text, pid, "maps")) {
        space = sym_space_new(cache, text.length ? pid : read_maps_of_any_thread(&text, pid));
        for (char *rest = ctr_buffer_text(&text); ctr_next_mapping(&rest, &mapping);)
            sym_space_map(space, &mapping);
    } else if (errno == ENOENT || errno == ESRCH) {
        if (ctr_check_seen(pid, error))
            ctr_error_set(error, ESRCH, false, "no such process: %d", pid);
    } else {
        int code = errno;
        ctr_error_set(error, code, false, "cannot read /proc/%d/maps: %s%s", pid, strerror(code),
                      code == EACCES ? "; run as its owner, or with CAP_SYS_PTRACE" : "");
    }
    ctr_buffer_free(&text);
    return space;
}

static bool is_file(const struct ctr_mapping *mapping)
{
    const char *path = mapping->path;

    return path[0] == '/' && path[1] != '/' && !ctr_after(path, "/dev/zero") &&
           !ctr_after(path, "/anon_hugepage") && !ctr_after(path, "/SYSV");
}

struct sym_object *sym_region_object(struct sym_space *space, struct sym_region *region)
{
    const struct ctr_mapping *mapping = &region->mapping;

    if (region->object)
        return region->object;
    if (is_file(mapping))
        region->object = sym_object_of_origin(
            space->cache, &(struct sym_origin){space->pid, *mapping, space->dumped});
    /* A 32-bit process has a different one. */
    else if (space->pid > 0 && mapping->start > UINT32_MAX && strcmp(mapping->path, "[vdso]") == 0)
        region->object = sym_local_vdso(space->cache);
    return region->object;
}

/* Some runtimes map their code twice from a memfd, so that no page is writable and executable. */
static bool is_generated(struct sym_region *region)
{
    const struct ctr_mapping *mapping = &region->mapping;

    if (!(mapping->protection & PROT_EXEC))
        return false;
    if (region->object)
        return ctr_after(mapping->path, "/memfd:") && !sym_object_read_headers(region->object);
    return !ctr_after(mapping->path, "[v") && !ctr_after(mapping->path, "[uprobes");
}

static struct sym_object *jit_of(struct sym_space *space)
{
    if (!space->jit && space->pid > 0) {
        space->jit = sym_jit_open(space->cache, space->pid);
        CTR_EACH (region, space->regions)
            sym_jit_advise(space->jit, region->mapping.path);
    }
    return space->jit;
}

void sym_space_map(struct sym_space *space, const struct ctr_mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;

    struct sym_region added = {*mapping}, pieces[3];
    added.mapping.path = sym_intern(space->cache, mapping->path ? mapping->path : "");
    added.mapping.build_id = mapping->build_id && *mapping->build_id
                                 ? sym_intern(space->cache, mapping->build_id)
                                 : NULL;
    /* Open executable files now, while /proc/PID still exists. */
    if (mapping->protection & PROT_EXEC) {
        sym_region_object(space, &added);
        if (is_generated(&added))
            jit_of(space);
        else if (space->jit)
            sym_jit_advise(space->jit, added.mapping.path);
    }

    CTR_RESERVE(&space->pool, space->regions.items, space->regions.count + 2);
    struct sym_region *regions = space->regions.items;
    size_t first = SYM_COUNT_UP_TO(space->regions, added.mapping.start), count = 0;
    size_t after = SYM_COUNT_UP_TO(space->regions, added.mapping.end - 1);

    if (first && regions[first - 1].mapping.end > added.mapping.start)
        first--;
    if (first < after && regions[first].mapping.start < added.mapping.start) {
        pieces[count] = regions[first];
        pieces[count++].mapping.end = added.mapping.start;
    }
    pieces[count++] = added;
    if (first < after && regions[after - 1].mapping.end > added.mapping.end) {
        struct sym_region *rest = &pieces[count++];
        *rest = regions[after - 1];
        rest->mapping.offset += added.mapping.end - rest->mapping.start;
        rest->mapping.start = added.mapping.end;
    }
    if (first + count != after)
        memmove(&regions[first + count], &regions[after],
                (space->regions.count - after) * sizeof *regions);
    memcpy(&regions[first], pieces, count * sizeof *regions);
    space->regions.count += count + first - after;
}

struct sym_region *sym_region_at(const struct sym_space *space, uint64_t address)
{
    struct sym_region *region = SYM_FLOOR(space->regions, address);

    return region && address < region->mapping.end ? region : NULL;
}

const struct ctr_mapping *sym_space_mapping(const struct sym_space *space, size_t index)
{
    return index < space->regions.count ? &space->regions.items[index].mapping : NULL;
}

const struct ctr_mapping *sym_space_mapping_at(const struct sym_space *space, uint64_t address)
{
    const struct sym_region *region = sym_region_at(space, address);

    return region ? &region->mapping : NULL;
}

bool sym_region_place(struct sym_space *space, struct sym_region *region)
{
    if (region->has_bias)
        return true;

    struct sym_object *object = sym_region_object(space, region);
    const GElf_Phdr *segment = object ? sym_object_segment_for(object, &region->mapping) : NULL;
    if (!segment)
        return false;
    region->bias =
        (region->mapping.start - region->mapping.offset) - (segment->p_vaddr - segment->p_offset);
    region->has_bias = true;
    return true;
}

/* Data takes its load bias from the preceding code: its file offset is ambiguous, and .bss has
 * none. */
static struct sym_region *code_owning(struct sym_space *space, struct sym_region *data,
                                      uint64_t address)
{
    for (struct sym_region *code = data;
         code > space->regions.items && data - code < MOST_REGIONS_AFTER_CODE;) {
        code--;
        if ((code->mapping.protection & PROT_EXEC) && sym_region_place(space, code))
            return sym_object_covers(code->object, address - code->bias) ? code : NULL;
    }
    return NULL;
}

/* The object, and the address within it. */
static struct sym_location locate(struct sym_space *space, uint64_t address)
{
    struct sym_region *region = sym_region_at(space, address);

    if (!region)
        return (struct sym_location){NULL, address};
    if (!(region->mapping.protection & PROT_EXEC)) {
        struct sym_region *code = code_owning(space, region, address);
        region = code ? code : region;
    }
    if (sym_region_place(space, region))
        return (struct sym_location){region->object, address - region->bias};
    if (is_generated(region))
        return (struct sym_location){jit_of(space), address};
    if (region->object)
        address += region->mapping.offset - region->mapping.start;
    return (struct sym_location){region->object, address};
}

struct sym_object *sym_space_object_at(struct sym_space *space, uint64_t address)
{
    return locate(space, address).object;
}

bool sym_space_find(struct sym_space *space, uint64_t address, struct sym_location *location)
{
    *location = locate(space, address);
    if (!location->object)
        return false;
    return location->object->jit ? sym_jit_find(location->object, address, location)
                                 : sym_object_find(location->object, location->address, location);
}
