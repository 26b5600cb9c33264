/* Successive reads of /proc/interrupts, between NULs. */
#include "input.h"
#include "machine/interrupts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct ctr_irq_table table = {0};

    for (size_t start = 0, length; start < size; start += length + 1) {
        length = strnlen((const char *)bytes + start, size - start);

        int fd = open(fuzz_file(bytes + start, length), O_RDONLY);
        bool is_read = ctr_irq_table_read(&table, fd, &(struct ctr_error){0});
        close(fd);
        if (!is_read)
            break;
        CTR_EACH (line, table.lines)
            if (strpbrk(ctr_irq_key(&table.pool, line, false), " ,\t\033"))
                abort();
    }
    ctr_irq_table_free(&table);
    return 0;
}
