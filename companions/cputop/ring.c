/*
 * Each ring belongs to a dummy event on this process, so it outlasts any thread that writes to it.
 *
 * A sample must not be read before the mmap or fork that it depends on, which may be in another
 * ring. That record was complete before the sample was taken. So we look at the rings twice, and
 * merge only up to the newest time seen in the first look. Our own clock would not do as the
 * limit: a time namespace shifts it, and not the kernel's stamps.
 *
 * The kernel tells of a loss only with the ring's next record, which may never come if the task
 * has moved to another CPU. So we also watch for a ring that is full.
 */
#include "cputop/ring.h"

#include "base/clock.h"
#include "machine/access.h"

#include <unistd.h>

enum {
    SMALLEST_SIZE = 128 << 10,
    LONGEST_RECORD = 64 << 10,
    LONGEST_MAPPING = 8 << 10 /* the largest record that is no sample, with some to spare */
};

static bool open_ring(struct rings *rings, int cpu)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(rings->size / 8),
    };
    int fd = ctr_perf_open(&attr, 0, cpu, -1, 0);
    if (fd < 0)
        return false;

    struct ring ring = {.cpu = cpu, .fd = fd};
    if (!ctr_ring_map(&ring.buffer, fd, rings->size, false)) {
        int code = errno;

        close(fd);
        errno = code;
        return false;
    }
    CTR_APPEND(&rings->pool, rings->all) = ring;
    return true;
}

bool rings_open(struct rings *rings, const ctr_cpus *cpus, size_t size, struct ctr_error *error)
{
    *rings = (struct rings){.size = size};
    while (rings->all.count < cpus->count) {
        if (open_ring(rings, cpus->items[rings->all.count]))
            continue;
        if (errno == EMFILE)
            return ctr_explain_descriptors(2 * cpus->count + 16, error);
        if (errno != EPERM && errno != ENOMEM)
            return ctr_fail(error, errno, "cannot make a buffer for samples: %s", strerror(errno));
        if (size <= SMALLEST_SIZE)
            return ctr_fail(error, errno,
                            "cannot get %zu KiB of memory for each CPU's samples; raise %s",
                            size >> 10,
                            errno == EPERM ? "ulimit -l or kernel.perf_event_mlock_kb"
                                           : "ulimit -v, or free some");
        rings_close(rings);
        rings->size = size /= 2;
    }
    rings->waiting = CTR_NEW(&rings->pool, struct ring *, cpus->count);
    rings->unwrapped = CTR_NEW(&rings->pool, char, LONGEST_RECORD);
    return true;
}

void rings_close(struct rings *rings)
{
    CTR_EACH (ring, rings->all) {
        ctr_ring_unmap(&ring->buffer);
        close(ring->fd);
    }
    ctr_pool_free(&rings->pool);
    *rings = (struct rings){0};
}

/* Of the record that starts so far past the tail. */
static uint64_t time_at(const struct ring *ring, size_t offset)
{
    return *(const uint64_t *)ctr_ring_at(
        &ring->buffer, offset + record_time_offset(ctr_ring_at(&ring->buffer, offset)));
}

static uint64_t newest_time(const struct rings *rings)
{
    uint64_t newest = 0;

    CTR_EACH (ring, rings->all) {
        uint64_t length = ctr_ring_head(&ring->buffer) - ring->buffer.tail;

        for (size_t offset = 0; offset < length;) {
            uint64_t time = time_at(ring, offset);

            newest = time > newest ? time : newest;
            offset += ((const struct perf_event_header *)ctr_ring_at(&ring->buffer, offset))->size;
        }
    }
    return newest;
}

/* Whether the ring has a record from up to the limit. */
static bool peek(struct ring *ring, uint64_t limit)
{
    if (ring->buffer.tail >= ring->head)
        return false;
    ring->time = time_at(ring, 0);
    return ring->time <= limit;
}

static void take(struct rings *rings, struct ring *ring, record_visitor *visit, void *context)
{
    static const struct lost_record possible_loss = {
        {.type = PERF_RECORD_LOST, .size = sizeof possible_loss}};
    struct ctr_ring *buffer = &ring->buffer;
    uint64_t start = buffer->tail;

    visit(context, ctr_ring_next(buffer, rings->unwrapped));

    uint64_t head = ctr_ring_head(buffer);
    if (head - start > buffer->size - LONGEST_MAPPING)
        ring->full_at = head;
    ctr_ring_release(buffer);
    if (buffer->tail == ring->full_at)
        visit(context, &possible_loss.header);
}

static void sift_down(struct ring **heap, size_t count, size_t place)
{
    struct ring *ring = heap[place];

    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && heap[child + 1]->time < heap[child]->time;
        if (ring->time <= heap[child]->time)
            break;
        heap[place] = heap[child];
    }
    heap[place] = ring;
}

void rings_drain(struct rings *rings, record_visitor *visit, void *context)
{
    struct ring **waiting = rings->waiting;
    uint64_t limit = newest_time(rings);
    size_t count = 0;

    CTR_EACH (ring, rings->all) {
        ring->head = ctr_ring_head(&ring->buffer);
        if (peek(ring, limit))
            waiting[count++] = ring;
    }
    for (size_t place = count / 2; place-- > 0;)
        sift_down(waiting, count, place);
    while (count) {
        take(rings, waiting[0], visit, context);
        if (!peek(waiting[0], limit))
            waiting[0] = waiting[--count];
        sift_down(waiting, count, 0);
    }
}
