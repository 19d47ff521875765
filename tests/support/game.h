/* A small random model with uncertain probabilities, and its true answers in quadruple precision.
 * Nature's choices are listed one by one, as the corners of each set. It shares no code with the
 * solver. */
#ifndef SUPPORT_GAME_H
#define SUPPORT_GAME_H

#include "support/exact_chain.h"

enum {
    GAME_STATES = 5, /* the last is terminal, and is the goal if there is one */
    GAME_ACTIONS = 2,
    GAME_OUTCOMES = 3,
    GAME_CORNERS = 6
};

typedef enum game_sets {
    CERTAIN_ROWS,
    INTERVALS,
    BALLS
} game_sets;

typedef struct game_pair {
    uint32_t n_outcomes, n_corners;
    mdpd_outcome outcomes[GAME_OUTCOMES];
    exact corners[GAME_CORNERS][GAME_OUTCOMES];
} game_pair;

typedef struct game {
    uint32_t n_actions[GAME_STATES];
    game_pair pairs[GAME_STATES][GAME_ACTIONS];
    double worth, l1_radius;
    mdpd_model *model;
} game;

/* Probabilities are whole numbers of `parts`, and rewards of `scale`. Free its `model`. */
game game_new(uint64_t seed, game_sets sets, int parts, double scale);

/* [state][action]. NULL stands for the best policy. */
typedef const double (*game_policy)[GAME_ACTIONS];

/* One backup, in place, as the options say. Under MDPD_REACH only the goal is worth anything. */
void game_back_up(const game *g, const mdpd_options *options, game_policy policy, exact *values);

/* The discounted values, by Newton's method from `values`. False if that does not converge. */
bool game_solve(const game *g, const mdpd_options *options, game_policy policy, exact *values);

/* The chances of arriving, from every strategy of both players. */
void game_chances(const game *g, const mdpd_options *options, game_policy policy, exact *chances);

#endif
