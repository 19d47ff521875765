/* A Markov decision process: validated once, immutable, and safe to share between threads.
 * States and actions are indices from 0. A pair is a state with one of its available actions. */
#ifndef MDPD_MODEL_H
#define MDPD_MODEL_H

#include <mdpd/error.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MDPD_NO_ACTION UINT32_MAX

typedef struct mdpd_model mdpd_model;
typedef struct mdpd_builder mdpd_builder;

/* One thing that can happen when `action` is taken in `state`.
 * NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that rows are written. */
typedef struct mdpd_outcome {
    uint32_t state, action, next;
    double probability, reward;
    bool done; /* the episode ends: the reward counts, the value of `next` does not */
} mdpd_outcome;

/* NULL when out of memory; the calls below accept that, and mdpd_builder_finish reports it. */
mdpd_builder *mdpd_builder_new(void);

/* Outcomes may come in any order. A fault is kept, and reported by mdpd_builder_finish. */
void mdpd_builder_add(mdpd_builder *builder, mdpd_outcome outcome);

/* Makes `state` worth `worth`, whatever actions it has. */
void mdpd_builder_terminal(mdpd_builder *builder, uint32_t state, double worth);

/* Frees the builder and returns the model, or NULL. The probabilities of each pair must sum to 1
 * within 1e-5, or within what their rounding to three or more decimals explains, and are rescaled.
 */
mdpd_model *mdpd_builder_finish(mdpd_builder *builder, mdpd_error *error);

/* A whole model as arrays: its pairs, in any order, and the matrix of their probabilities by next
 * state, in compressed sparse rows. */
typedef struct mdpd_pairs {
    uint32_t n_states, n_pairs;
    const uint32_t *state, *action; /* n_pairs */
    const double *reward;           /* n_pairs; -INFINITY makes a pair unavailable */
    const uint32_t *first;          /* n_pairs + 1: where each row starts, from 0, and the end */
    const uint32_t *next;           /* first[n_pairs] */
    const double *probability;      /* first[n_pairs] */
    const bool *terminal;           /* n_states, or NULL for none */
    const double *worth;            /* n_states, read where terminal; or NULL for zeros */
} mdpd_pairs;

/* Copies the arrays and checks them as the builder would, or returns NULL. No pair may repeat. */
mdpd_model *mdpd_model_from_pairs(const mdpd_pairs *pairs, mdpd_error *error);

/* The model in which a run ends on entering a state of `goal`, or else of `avoid`, which may be
 * NULL. Both have an entry a state. An outcome that is `done` in a goal enters it. Those states
 * have no pairs in the result, which borrows from `model` and must be freed before it.
 *
 * It is solved under MDPD_REACH, for the chance of arriving, or under MDPD_TOTAL, for the total
 * until then. There a policy that may never arrive is worth INFINITY; or -INFINITY, where the total
 * is maximised and some reward is negative. */
mdpd_model *mdpd_model_with_goal(const mdpd_model *model, const bool *goal, const bool *avoid,
                                 mdpd_error *error);

/* Accepts NULL. */
void mdpd_model_free(mdpd_model *model);

uint32_t mdpd_model_states(const mdpd_model *model);
uint32_t mdpd_model_actions(const mdpd_model *model);

/* Pairs are sorted by state, then action. Those of `state` run from this index up to that of
 * `state + 1`; the index for the number of states is the number of pairs. */
uint32_t mdpd_model_first_pair(const mdpd_model *model, uint32_t state);
uint32_t mdpd_model_pair_action(const mdpd_model *model, uint32_t pair);

#ifdef __cplusplus
}
#endif

#endif
