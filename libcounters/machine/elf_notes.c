#include "machine/elf_notes.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MOST_PROGRAM_HEADERS = 64
};

bool ctr_next_note(struct ctr_bytes *rest, size_t alignment, struct ctr_note *note)
{
    Elf64_Nhdr header;

    if (rest->size < sizeof header)
        return false;
    memcpy(&header, rest->data, sizeof header);

    size_t start = roundup(sizeof header + header.n_namesz, alignment);
    if (start + header.n_descsz > rest->size)
        return false;
    *note = (struct ctr_note){header.n_type,
                              {rest->data + sizeof header, header.n_namesz},
                              {rest->data + start, header.n_descsz}};

    size_t length = MIN(roundup(start + header.n_descsz, alignment), rest->size);
    rest->data += length;
    rest->size -= length;
    return true;
}

bool ctr_note_is_from(const struct ctr_note *note, const char *owner)
{
    return note->owner.size == strlen(owner) + 1 &&
           memcmp(note->owner.data, owner, note->owner.size) == 0;
}

const char *ctr_build_id_text(struct ctr_bytes id, char text[CTR_BUILD_ID_SIZE])
{
    if (id.size == 0 || id.size > CTR_BUILD_ID_SIZE / 2)
        return NULL;
    for (size_t i = 0; i < id.size; i++)
        snprintf(text + 2 * i, 3, "%02x", (unsigned char)id.data[i]);
    return text;
}

const char *ctr_notes_build_id(struct ctr_bytes notes, size_t alignment,
                               char text[CTR_BUILD_ID_SIZE])
{
    for (struct ctr_note note; ctr_next_note(&notes, alignment, &note);)
        if (note.type == NT_GNU_BUILD_ID && ctr_note_is_from(&note, ELF_NOTE_GNU))
            return ctr_build_id_text(note.contents, text);
    return NULL;
}

const char *ctr_elf_build_id(ctr_elf_reader *reader, void *context, char text[CTR_BUILD_ID_SIZE])
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    char notes[8192];

    if (reader(context, 0, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    for (size_t i = 0; i < MIN(header.e_phnum, MOST_PROGRAM_HEADERS); i++) {
        if (reader(context, header.e_phoff + i * sizeof segment, &segment, sizeof segment) !=
                sizeof segment ||
            segment.p_type != PT_NOTE)
            continue;

        size_t size = reader(context, segment.p_offset, notes, MIN(segment.p_filesz, sizeof notes));
        if (ctr_notes_build_id((struct ctr_bytes){notes, size}, segment.p_align == 8 ? 8 : 4, text))
            return text;
    }
    return NULL;
}

static size_t read_file(void *fd, uint64_t offset, void *bytes, size_t size)
{
    ssize_t got = pread(*(int *)fd, bytes, size, (off_t)offset);

    return got < 0 ? 0 : (size_t)got;
}

const char *ctr_file_build_id(const char *path, char text[CTR_BUILD_ID_SIZE])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return NULL;

    const char *id = ctr_elf_build_id(read_file, &fd, text);
    close(fd);
    return id;
}
