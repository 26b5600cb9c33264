#include "cpustat/soakers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum state {
    RESTING,
    SPINNING,
    STOPPED
};

struct ctr_soakers {
    CTR_LIST(pthread_t) threads;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic enum state state;
};

static void *soak(void *context)
{
    struct ctr_soakers *soakers = context;

    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    while (soakers->state != STOPPED) {
        if (soakers->state == SPINNING)
            continue;
        pthread_mutex_lock(&soakers->lock);
        while (soakers->state == RESTING)
            pthread_cond_wait(&soakers->changed, &soakers->lock);
        pthread_mutex_unlock(&soakers->lock);
    }
    return NULL;
}

static void set_state(struct ctr_soakers *soakers, enum state state)
{
    pthread_mutex_lock(&soakers->lock);
    soakers->state = state;
    pthread_cond_broadcast(&soakers->changed);
    pthread_mutex_unlock(&soakers->lock);
}

static bool counts_kernel_alone(const struct ctr_set *set)
{
    bool has_kernel_only = false;

    CTR_EACH (event, set->events) {
        if (ctr_event_is_hardware(event) && event->mode & CTR_USER)
            return false; /* it would count the spinning */
        has_kernel_only |= event->mode == CTR_KERNEL;
    }
    return has_kernel_only;
}

void ctr_soakers_follow(struct ctr_soakers *soakers, const struct ctr_set *set)
{
    set_state(soakers, counts_kernel_alone(set) ? SPINNING : RESTING);
}

static int start_on(struct ctr_soakers *soakers, int cpu, pthread_t *thread)
{
    size_t size = CPU_ALLOC_SIZE((size_t)cpu + 1);
    cpu_set_t mask[CTR_CPU_LIMIT / CPU_SETSIZE];
    pthread_attr_t attributes;

    CPU_ZERO_S(size, mask);
    CPU_SET_S((size_t)cpu, size, mask);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, size, mask);

    int code = pthread_create(thread, &attributes, soak, soakers);
    pthread_attr_destroy(&attributes);
    return code;
}

bool ctr_soakers_start(struct ctr_session *session, const ctr_cpus *cpus,
                       struct ctr_soakers **started)
{
    size_t soaked_sets = 0;

    CTR_EACH (set, session->run.sets)
        soaked_sets += counts_kernel_alone(*set);
    if (!soaked_sets || (!session->run.rotates && soaked_sets < session->run.sets.count)) {
        ctr_session_note(
            session, "-s does nothing here: it only spins while all that is counted is sys,nouser");
        return true;
    }
    /* The threads must inherit the blocked signals. */
    if (!ctr_signals_take(&session->signals, &session->error))
        return false;

    struct ctr_soakers *soakers = CTR_NEW(&session->pool, struct ctr_soakers, 1);
    pthread_mutex_init(&soakers->lock, NULL);
    pthread_cond_init(&soakers->changed, NULL);
    CTR_EACH (cpu, *cpus) {
        pthread_t thread;
        int code = start_on(soakers, *cpu, &thread);

        if (code) {
            ctr_soakers_stop(soakers);
            return ctr_fail(
                &session->error, code,
                "-s cannot run a thread on CPU %d: %s; choose CPUs of this cpuset with --cpus",
                *cpu, strerror(code));
        }
        CTR_APPEND(&session->pool, soakers->threads) = thread;
    }
    *started = soakers;
    return true;
}

void ctr_soakers_stop(struct ctr_soakers *soakers)
{
    if (!soakers)
        return;
    set_state(soakers, STOPPED);
    CTR_EACH (thread, soakers->threads)
        pthread_join(*thread, NULL);
}
