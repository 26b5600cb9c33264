/*
 * Core files, from the kernel or gcore. They are often cut short and may come from anywhere,
 * so every size and offset in one is checked before it is used.
 */
#include "machine/elf_notes.h"
#include "symbols/machine.h"
#include "symbols/space.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/procfs.h>

enum {
    MOST_MAPPINGS = 1 << 20,
    LARGEST_VDSO = 1 << 20
};

struct segment {
    uint64_t start, size;
    struct ctr_bytes contents; /* as much as is in the file */
    int protection;
};

/* An entry of NT_FILE. */
struct mapped_file {
    uint64_t start, end, page;
};

struct sym_core {
    struct ctr_pool pool;
    struct sym_image image;
    struct sym_space *space;
    CTR_LIST(struct segment) segments;
    CTR_LIST(struct ctr_note) notes;
    CTR_LIST(struct sym_thread) threads;
    bool is_truncated;
};

static struct ctr_bytes slice(struct ctr_bytes whole, uint64_t offset, uint64_t size)
{
    offset = MIN(offset, whole.size);
    return (struct ctr_bytes){whole.data + offset, MIN(size, whole.size - offset)};
}

static bool copy_out(struct ctr_bytes whole, uint64_t offset, void *bytes, size_t size)
{
    struct ctr_bytes part = slice(whole, offset, size);

    if (part.size == size)
        memcpy(bytes, part.data, size);
    return part.size == size;
}

static const struct segment *segment_at(const struct sym_core *core, uint64_t address)
{
    const struct segment *segment = SYM_FLOOR(core->segments, address);

    return segment && address - segment->start < segment->size ? segment : NULL;
}

/* What was dumped from the address to the end of its segment. */
static struct ctr_bytes dumped_from(const struct sym_core *core, uint64_t address)
{
    const struct segment *segment = segment_at(core, address);

    return segment ? slice(segment->contents, address - segment->start, UINT64_MAX)
                   : (struct ctr_bytes){"", 0};
}

static void add_thread(struct sym_core *core, const struct elf_prstatus *status)
{
    struct sym_thread thread = {status->pr_pid, status->pr_cursig,
                                .user = (const void *)&status->pr_reg};

    sym_registers_from_ptrace(&thread.registers, thread.user);
    CTR_APPEND(&core->pool, core->threads) = thread;
}

static void add_notes(struct sym_core *core, struct ctr_bytes rest)
{
    for (struct ctr_note note; ctr_next_note(&rest, 4, &note);) {
        if (!ctr_note_is_from(&note, "CORE"))
            continue;
        /* The copy is aligned, and ends with a NUL. */
        note.contents.data = ctr_pool_copy_n(&core->pool, note.contents.data, note.contents.size);
        CTR_APPEND(&core->pool, core->notes) = note;
        if (note.type == NT_PRSTATUS && note.contents.size >= sizeof(struct elf_prstatus))
            add_thread(core, (const void *)note.contents.data);
    }
}

/* By hand, since libelf gives up on a file that ends before its section headers. */
static void read_segments(struct sym_core *core, struct ctr_bytes file, const Elf64_Ehdr *header)
{
    size_t count = header->e_phnum, room_for_notes = file.size;
    Elf64_Shdr extension;
    Elf64_Phdr entry;

    if (count == PN_XNUM && copy_out(file, header->e_shoff, &extension, sizeof extension))
        count = MIN(extension.sh_info, MOST_MAPPINGS);

    struct ctr_bytes table = slice(file, header->e_phoff, count * sizeof entry);
    for (size_t i = 0; copy_out(table, i * sizeof entry, &entry, sizeof entry); i++) {
        struct ctr_bytes contents = slice(file, entry.p_offset, entry.p_filesz);

        core->is_truncated |= contents.size < entry.p_filesz;
        /* Bounds the total, since a damaged file may point many segments at the same notes. */
        if (entry.p_type == PT_NOTE && contents.size <= room_for_notes) {
            room_for_notes -= contents.size;
            add_notes(core, contents);
        } else if (entry.p_type == PT_LOAD && entry.p_vaddr + entry.p_memsz > entry.p_vaddr) {
            CTR_APPEND(&core->pool, core->segments) = (struct segment){
                entry.p_vaddr, entry.p_memsz, slice(contents, 0, entry.p_memsz),
                (entry.p_flags & PF_R ? PROT_READ : 0) | (entry.p_flags & PF_W ? PROT_WRITE : 0) |
                    (entry.p_flags & PF_X ? PROT_EXEC : 0)};
        }
    }
    SYM_SORT(core->segments);
}

static size_t read_dumped(void *dumped, uint64_t offset, void *bytes, size_t size)
{
    struct ctr_bytes part = slice(*(struct ctr_bytes *)dumped, offset, size);

    memcpy(bytes, part.data, part.size);
    return part.size;
}

/* The first page of each ELF file is dumped for this purpose. */
static const char *build_id_at(const struct sym_core *core, uint64_t address)
{
    struct ctr_bytes dumped = dumped_from(core, address);
    char text[CTR_BUILD_ID_SIZE];

    return sym_intern(core->space->cache, ctr_elf_build_id(read_dumped, &dumped, text));
}

/* gcore omits unmodified file pages, so their protection comes from the file's program headers. */
static int protection_of(struct sym_core *core, const struct ctr_mapping *mapping)
{
    const struct segment *dumped = segment_at(core, mapping->start);

    if (dumped)
        return dumped->protection;

    struct sym_region region = {*mapping};
    region.mapping.protection = PROT_EXEC;
    struct sym_object *object = sym_region_object(core->space, &region);
    const GElf_Phdr *segment = object ? sym_object_segment_for(object, &region.mapping) : NULL;
    return PROT_READ | (segment && (segment->p_flags & PF_X) ? PROT_EXEC : 0);
}

typedef CTR_LIST(struct ctr_mapping) mapping_list;

/* NT_FILE is a count, a page size, that many entries, and then their paths. */
static void list_files(struct sym_core *core, mapping_list *mappings)
{
    size_t size;
    const uint64_t *words = sym_core_note(core, NT_FILE, &size);
    struct ctr_mapping first_page = {0};

    if (size < 2 * sizeof *words ||
        words[0] > MIN((size - 2 * sizeof *words) / sizeof(struct mapped_file), MOST_MAPPINGS))
        return;

    const struct mapped_file *file = (const void *)&words[2], *end = file + words[0];
    for (const char *path = (const char *)end; file < end && path < (const char *)words + size;
         file++, path += strlen(path) + 1) {
        struct ctr_mapping mapping = {file->start, file->end, file->page * words[1],
                                      sym_intern(core->space->cache, path)};

        /* A small file can have its first page mapped several times. */
        const char *id = mapping.offset == 0 ? build_id_at(core, mapping.start) : NULL;
        if (id)
            first_page = (struct ctr_mapping){.path = mapping.path, .build_id = id};
        if (mapping.path == first_page.path)
            mapping.build_id = first_page.build_id;
        mapping.protection = protection_of(core, &mapping);
        CTR_APPEND(&core->pool, *mappings) = mapping;
    }
}

static void name_vdso(struct sym_core *core)
{
    uint64_t address = sym_core_auxv(core, AT_SYSINFO_EHDR);
    struct sym_region *region = address ? sym_region_at(core->space, address) : NULL;
    struct ctr_bytes image = slice(dumped_from(core, address), 0, LARGEST_VDSO);

    if (region) {
        region->object = sym_object_of_bytes(core->space->cache, "[vdso]", image.data, image.size);
        region->mapping.path = region->object->path;
    }
}

static void map_all(struct sym_core *core)
{
    mapping_list mappings = {0};

    list_files(core, &mappings);
    SYM_SORT(mappings);

    /* Merged by address, since adding at the end is quick. A file replaces its segment. */
    size_t next = 0;
    CTR_EACH (segment, core->segments) {
        for (; next < mappings.count && mappings.items[next].start < segment->start; next++)
            sym_space_map(core->space, &mappings.items[next]);
        if (!sym_region_at(core->space, segment->start))
            sym_space_map(core->space,
                          &(struct ctr_mapping){segment->start, segment->start + segment->size,
                                                .protection = segment->protection});
    }
    for (; next < mappings.count; next++)
        sym_space_map(core->space, &mappings.items[next]);
    name_vdso(core);
}

static bool load(struct sym_core *core, const char *path, struct ctr_error *error)
{
    Elf64_Ehdr header;

    if (!sym_image_open(&core->image, core->space->cache, path) && errno != ENOEXEC)
        return ctr_fail(error, errno, "cannot read %s: %s", path, strerror(errno));

    struct ctr_bytes file = {core->image.bytes, core->image.size};
    if (!file.data || !copy_out(file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_CORE)
        return ctr_fail(error, ENOEXEC, "%s is not a core file", path);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != SYM_MACHINE)
        return ctr_fail(error, ENOEXEC,
                        "%s is the core of a 32-bit process, or from another architecture", path);
    read_segments(core, file, &header);
    if (!core->threads.count)
        return ctr_fail(error, ENOEXEC, "%s is %s: it describes no thread", path,
                        core->is_truncated ? "cut short" : "damaged");
    core->space->dumped = core->image.status.st_mtime;
    map_all(core);
    return true;
}

struct sym_core *sym_core_open(struct sym_cache *cache, const char *path, struct ctr_error *error)
{
    struct ctr_pool pool = {0};
    struct sym_core *core = CTR_NEW(&pool, struct sym_core, 1);

    core->pool = pool;
    core->space = sym_space_new(cache, 0);
    if (load(core, path, error))
        return core;
    sym_core_close(core);
    return NULL;
}

void sym_core_close(struct sym_core *core)
{
    if (!core)
        return;
    sym_space_free(core->space);
    sym_image_close(&core->image);
    ctr_pool_free(&core->pool);
}

struct sym_space *sym_core_space(struct sym_core *core)
{
    return core->space;
}

const struct sym_thread *sym_core_threads(const struct sym_core *core, size_t *count)
{
    *count = core->threads.count;
    return core->threads.items;
}

const void *sym_core_note(const struct sym_core *core, uint32_t type, size_t *size)
{
    CTR_EACH (note, core->notes)
        if (note->type == type) {
            *size = note->contents.size;
            return note->contents.data;
        }
    *size = 0;
    return NULL;
}

uint64_t sym_core_auxv(const struct sym_core *core, uint64_t type)
{
    size_t size;
    const Elf64_auxv_t *vector = sym_core_note(core, NT_AUXV, &size);

    for (size_t i = 0; i < size / sizeof *vector; i++)
        if (vector[i].a_type == type)
            return vector[i].a_un.a_val;
    return 0;
}

bool sym_core_is_truncated(const struct sym_core *core)
{
    return core->is_truncated;
}

/* How many of the bytes it could read, from one place. */
static size_t read_some(struct sym_core *core, uint64_t address, void *bytes, size_t size)
{
    struct ctr_bytes dumped = slice(dumped_from(core, address), 0, size);

    if (dumped.size) {
        memcpy(bytes, dumped.data, dumped.size);
        return dumped.size;
    }

    struct sym_region *region = sym_region_at(core->space, address);
    if (!region || (region->mapping.protection & PROT_WRITE) ||
        !sym_region_object(core->space, region))
        return 0;
    size = MIN(size, region->mapping.end - address);
    uint64_t offset = address - region->mapping.start + region->mapping.offset;
    return sym_object_read(region->object, offset, bytes, size) ? size : 0;
}

bool sym_core_read(void *core, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0, got; done < size; done += got) {
        got = read_some(core, address + done, (char *)bytes + done, size - done);
        if (!got)
            return false;
    }
    return true;
}
