/* A thread that is cancelled in the library would leave a lock held, or state half updated. */
#pragma once

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int ctr_forbid_cancellation(void)
{
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void ctr_restore_cancellation(int state)
{
    pthread_setcancelstate(state, NULL);
}

/* Unlike read, this is no cancellation point. */
static inline ssize_t ctr_read_uncancelled(int fd, void *buffer, size_t size)
{
    return syscall(SYS_read, fd, buffer, size);
}
