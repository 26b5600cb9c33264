/* ELF notes and GNU build ids, without libelf: the monitors do not link it, and a core or sysfs
 * has notes outside any whole file. All input is untrusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CTR_BUILD_ID_SIZE = 2 * 64 + 1 /* in hexadecimal, with its NUL */
};

struct ctr_bytes {
    const char *data;
    size_t size;
};

struct ctr_note {
    uint32_t type;
    struct ctr_bytes owner, contents;
};

/* Cuts the next whole note from the bytes. The alignment is 4 or 8. */
bool ctr_next_note(struct ctr_bytes *rest, size_t alignment, struct ctr_note *note);
bool ctr_note_is_from(const struct ctr_note *note, const char *owner);

/* Copies as much as there is at an offset in an ELF file, and returns how much that was. */
typedef size_t ctr_elf_reader(void *context, uint64_t offset, void *bytes, size_t size);

/* Each returns `text`, or NULL if there is no build id. Files are 64-bit. */
const char *ctr_build_id_text(struct ctr_bytes id, char text[CTR_BUILD_ID_SIZE]);
const char *ctr_notes_build_id(struct ctr_bytes notes, size_t alignment,
                               char text[CTR_BUILD_ID_SIZE]);
const char *ctr_elf_build_id(ctr_elf_reader *reader, void *context, char text[CTR_BUILD_ID_SIZE]);
const char *ctr_file_build_id(const char *path, char text[CTR_BUILD_ID_SIZE]);
