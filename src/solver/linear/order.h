#ifndef SOLVER_LINEAR_ORDER_H
#define SOLVER_LINEAR_ORDER_H

#include "solver/linear/chain.h"

/* Lists the states by rising value, to about single precision. False when out of memory. */
bool order_by_value(const double *values, uint32_t n_states, uint32_t *order);

/* Lists the states so that the chain mostly flows from earlier to later ones. A good policy climbs
 * or descends its own values, so they are sorted by `values` (plus `base`, unless NULL); nothing
 * depends on how the caller numbered them. False when out of memory. */
bool order_by_flow(const chain *c, const double *values, const double *base, uint32_t *order);

/* Of a sample of the chain's moves: the share that go back in an order, and their mean length. */
typedef struct order_fit {
    double backward, stride;
} order_fit;

/* `position` is spare room, with an entry a state. */
order_fit measure_order(const chain *c, const uint32_t *order, uint32_t *position);

/* Lists the states by their numbers, up or down, and tells whether the chain keeps to that. Stages
 * are mostly numbered so, and no other order is as quick to find or to follow. */
bool order_by_number(const chain *c, uint32_t *order, uint32_t *position);

#endif
