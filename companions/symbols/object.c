/* Opens and closes objects, and reads their ELF headers. */
#include "symbols/object.h"

#include "symbols/machine.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

struct sym_object *sym_object_new(struct sym_cache *cache, const char *path)
{
    struct sym_object *object = CTR_NEW(&cache->pool, struct sym_object, 1);

    object->cache = cache;
    object->path = sym_intern(cache, path);
    object->fd = -1;
    CTR_APPEND(&cache->pool, cache->objects) = object;
    return object;
}

struct sym_object *sym_object_of_bytes(struct sym_cache *cache, const char *path, const void *bytes,
                                       size_t size)
{
    struct sym_object *object = sym_object_new(cache, path);

    object->image.bytes = ctr_pool_copy_n(&cache->pool, bytes, size);
    object->image.size = size;
    return object;
}

/* Every 64-bit process has the same one. Its section headers come last. */
struct sym_object *sym_local_vdso(struct sym_cache *cache)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

    if (!cache->vdso && header)
        cache->vdso = sym_object_of_bytes(cache, "[vdso]", header,
                                          header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    return cache->vdso;
}

struct sym_object *sym_object_open(struct sym_cache *cache, const char *path,
                                   struct ctr_error *error)
{
    struct sym_object *object = sym_object_new(cache, path);

    if (!sym_image_open(&object->image, cache, path) && errno != ENOEXEC)
        ctr_error_set(error, errno, false, "cannot read %s: %s", path, strerror(errno));
    else if (!sym_object_read_headers(object))
        ctr_error_set(error, ENOEXEC, false, "%s is not an ELF file", path);
    else
        return object;
    return NULL;
}

void sym_object_close(struct sym_object *object)
{
    if (object->eh_frame)
        dwarf_cfi_end(object->eh_frame);
    if (object->jit)
        sym_jit_close(object->jit);
    dwarf_end(object->dwarf);
    sym_image_close(&object->image);
    sym_image_close(&object->debug_image);
    ctr_hash_clear(&object->rules);
    ctr_hash_clear(&object->inlines);
    if (object->fd >= 0)
        close(object->fd);
}

bool sym_object_read_headers(struct sym_object *object)
{
    if (object->has_headers || !object->image.bytes)
        return object->has_headers;

    Elf *elf = sym_image_elf(&object->image);
    GElf_Ehdr header;
    GElf_Phdr segment;
    if (!elf || !gelf_getehdr(elf, &header)) {
        object->problem = "it is not an ELF file";
        return false;
    }
    for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            CTR_APPEND(&object->cache->pool, object->segments) = segment;
    object->entry = header.e_entry;
    object->is_native = header.e_machine == SYM_MACHINE && header.e_ident[EI_CLASS] == ELFCLASS64;
    object->build_id = sym_image_build_id(&object->image, object->cache);
    object->has_headers = true;
    return true;
}

const char *sym_object_path(const struct sym_object *object)
{
    return object->path;
}

const char *sym_object_build_id(struct sym_object *object)
{
    sym_object_read_headers(object);
    return object->build_id;
}

const char *sym_object_problem(struct sym_object *object)
{
    sym_object_read_headers(object);
    return object->image.is_rewritten ? "the file was written over" : object->problem;
}

bool sym_object_has_section(struct sym_object *object, const char *name)
{
    GElf_Shdr header;

    return sym_elf_section(sym_image_elf(&object->image), name, &header) != NULL;
}

bool sym_object_file_offset(struct sym_object *object, uint64_t address, uint64_t *offset)
{
    sym_object_read_headers(object);
    CTR_EACH (segment, object->segments)
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    return false;
}

/* Segments can share a page of the file, so the one with the mapping's permissions wins. */
const GElf_Phdr *sym_object_segment_for(struct sym_object *object,
                                        const struct ctr_mapping *mapping)
{
    uint64_t end = mapping->offset + (mapping->end - mapping->start);
    const GElf_Phdr *found = NULL;

    sym_object_read_headers(object);
    CTR_EACH (segment, object->segments) {
        if (segment->p_offset >= end || segment->p_offset + segment->p_filesz <= mapping->offset)
            continue;
        if (!(segment->p_flags & PF_X) == !(mapping->protection & PROT_EXEC))
            return segment;
        found = segment;
    }
    return found;
}

bool sym_object_covers(struct sym_object *object, uint64_t address)
{
    CTR_EACH (segment, object->segments)
        if (address - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

bool sym_object_read(struct sym_object *object, uint64_t offset, void *bytes, size_t size)
{
    struct sym_image *image = &object->image;

    if (offset >= image->size || size > image->size - offset || !sym_image_is_intact(image))
        return false;
    memcpy(bytes, image->bytes + offset, size);
    return true;
}
