/* Vector code that gives the same bits on every processor. */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

/* A function marked VECTORISED is compiled for each vector width, and the loader picks one. All
 * versions add in the same order, so they agree to the last bit. The sanitizers' runtimes are not
 * ready when the loader picks. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) &&                 \
    !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif
#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));

ALWAYS_INLINE double sum_of_lanes(const quad *lanes) {
    return ((*lanes)[0] + (*lanes)[1]) + ((*lanes)[2] + (*lanes)[3]);
}

#endif
