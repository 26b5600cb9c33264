#include "symbols/image.h"

#include "machine/elf_notes.h"
#include "symbols/cache.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

bool sym_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int sym_open_regular(const char *path, int flags, struct stat *status)
{
    if (stat(path, status) != 0)
        return -1;
    if (S_ISREG(status->st_mode)) {
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
        if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
            return fd;
        close(fd);
    }
    errno = S_ISDIR(status->st_mode) ? EISDIR : ENOEXEC;
    return -1;
}

bool sym_image_open(struct sym_image *image, struct sym_cache *cache, const char *path)
{
    struct stat status;
    int fd = sym_open_regular(path, 0, &status);

    if (fd < 0)
        return false;
    /* Writable, because libelf changes a section's header when it decompresses it. */
    size_t size = (size_t)status.st_size;
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    int code = size ? errno : ENOEXEC;
    if (bytes != MAP_FAILED) {
        *image = (struct sym_image){bytes, size, sym_intern(cache, path), status};
        image->is_rewritten = pread(fd, image->head, sizeof image->head, 0) < 0;
    }
    close(fd);
    errno = code;
    return bytes != MAP_FAILED;
}

void sym_image_close(struct sym_image *image)
{
    elf_end(image->elf);
    if (image->path)
        munmap(image->bytes, image->size);
    *image = (struct sym_image){0};
}

bool sym_image_is_intact(struct sym_image *image)
{
    const struct stat *then = &image->status;
    struct stat now;

    /* A copy may keep the size and the time. */
    if (image->path && !image->is_rewritten && stat(image->path, &now) == 0 &&
        sym_same_file(&now, then))
        image->is_rewritten =
            now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec ||
            memcmp(image->bytes, image->head, MIN(image->size, sizeof image->head)) != 0;
    return !image->is_rewritten;
}

Elf *sym_image_elf(struct sym_image *image)
{
    if (!image->bytes || !sym_image_is_intact(image))
        return NULL;
    if (!image->elf && image->size > EI_NIDENT && memcmp(image->bytes, ELFMAG, SELFMAG) == 0)
        image->elf = elf_memory(image->bytes, image->size);
    return elf_kind(image->elf) == ELF_K_ELF ? image->elf : NULL;
}

const char *sym_image_build_id(struct sym_image *image, struct sym_cache *cache)
{
    Elf *elf = sym_image_elf(image);
    const void *bytes;
    char text[CTR_BUILD_ID_SIZE];
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

    return size > 0
               ? sym_intern(cache, ctr_build_id_text((struct ctr_bytes){bytes, (size_t)size}, text))
               : NULL;
}

Elf_Scn *sym_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}
