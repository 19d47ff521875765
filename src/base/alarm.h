/* Waiting on a condition variable until a time on clock_seconds' clock. */
#ifndef BASE_ALARM_H
#define BASE_ALARM_H

#include "base/clock.h"

#include <pthread.h>

/* Every condition that alarm_wait is given starts here. */
static inline void alarm_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static inline struct timespec alarm_timespec(double seconds) {
    return (struct timespec){(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
}

/* Returns when signalled, at `until`, or for no reason. */
static inline void alarm_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double until) {
    struct timespec when = alarm_timespec(until);
    pthread_cond_timedwait(condition, lock, &when);
}

static inline void alarm_sleep(double seconds) {
    struct timespec length = alarm_timespec(seconds);
    nanosleep(&length, NULL);
}

#endif
