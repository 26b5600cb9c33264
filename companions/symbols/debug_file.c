/* Separate debug files, looked for where gdb looks: here, and under the process's own root. */
#include "symbols/object.h"

#include "machine/pids.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

static uint32_t crc32_of(const struct sym_image *image)
{
    uint32_t table[256], crc = UINT32_MAX;

    for (uint32_t byte = 0; byte < CTR_LENGTH(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = (table[byte] >> 1) ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < image->size; i++)
        crc = table[(crc ^ (unsigned char)image->bytes[i]) & 0xff] ^ (crc >> 8);
    return ~crc;
}

CTR_PRINTF(3, 4)
static bool try_file(struct sym_object *object, uint32_t crc, const char *format, ...)
{
    struct sym_image *image = &object->debug_image;
    char path[PATH_MAX];
    va_list values;

    va_start(values, format);
    int length = vsnprintf(path, sizeof path, format, values);
    va_end(values);
    if (length >= PATH_MAX || !sym_image_open(image, object->cache, path))
        return false;
    if (!sym_same_file(&image->status, &object->image.status) &&
        (object->build_id ? sym_image_build_id(image, object->cache) == object->build_id
                          : crc32_of(image) == crc))
        return true;
    sym_image_close(image);
    return false;
}

static bool search_under(struct sym_object *object, const char *root, const char *path)
{
    const char *id = object->build_id;

    if (id &&
        try_file(object, 0, "%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", root, id, id + 2))
        return true;

    Elf *elf = sym_image_elf(&object->image);
    GElf_Word crc;
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &crc) : NULL;
    const char *slash = strrchr(path, '/');
    if (!link || !slash || strchr(link, '/'))
        return false;

    int length = (int)(slash - path);
    return try_file(object, crc, "%s%.*s/%s", root, length, path, link) ||
           try_file(object, crc, "%s%.*s/.debug/%s", root, length, path, link) ||
           try_file(object, crc, "%s" DEBUG_DIRECTORY "%.*s/%s", root, length, path, link);
}

Elf *sym_object_debug_elf(struct sym_object *object)
{
    if (!object->has_debug_image && sym_object_read_headers(object)) {
        char resolved[PATH_MAX];
        bool is_users_path = !object->origin.mapping.path && realpath(object->path, resolved);

        object->has_debug_image = true;
        if (!search_under(object, "", is_users_path ? resolved : object->path) &&
            object->origin.pid > 0)
            search_under(object, CTR_PROC_PATH(object->origin.pid, "root"), object->path);
    }
    return sym_image_elf(&object->debug_image);
}

static bool has_dwarf(Elf *elf)
{
    GElf_Shdr header;

    return sym_elf_section(elf, ".debug_info", &header) ||
           sym_elf_section(elf, ".zdebug_info", &header);
}

/* This decompresses every debug section, so names and most unwinding do without it. */
Dwarf *sym_object_dwarf(struct sym_object *object)
{
    if (!object->has_dwarf && sym_object_read_headers(object)) {
        bool is_separate =
            !has_dwarf(sym_image_elf(&object->image)) && sym_object_debug_elf(object);

        object->has_dwarf = true;
        object->dwarf_image = is_separate ? &object->debug_image : &object->image;
        Elf *elf = sym_image_elf(object->dwarf_image);
        object->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
        if (object->dwarf)
            dwarf_new_oom_handler(object->dwarf, (Dwarf_OOM)ctr_out_of_memory);
    }
    return object->dwarf && sym_image_is_intact(object->dwarf_image) ? object->dwarf : NULL;
}
