/* Questions about a model beyond its optimum: what a given policy earns, how much the return
 * varies, and where the policy depends on gamma.
 *
 * Each call takes the options of mdpd_solve, whose time limit and monitor cover the whole call, and
 * gives the same answer on any number of threads. It returns NULL on failure. A result owns its
 * arrays, and each free accepts NULL. */
#ifndef MDPD_ANALYSIS_H
#define MDPD_ANALYSIS_H

#include <mdpd/solve.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A state takes its entry of `actions`, or, where that is MDPD_NO_ACTION or the array is NULL,
 * draws one of its pairs by `weights`. A state's weights must sum to 1 within 1e-5, and are
 * rescaled. States with no actions are ignored, and a state with one action need not name it. */
typedef struct mdpd_policy {
    const uint32_t *actions; /* one a state, or NULL */
    const double *weights;   /* one a pair, or NULL */
    bool by_stage;           /* both repeat for each stage of the horizon, stage 0 first */
} mdpd_policy;

/* ---- Evaluation */

typedef struct mdpd_evaluation {
    /* What the policy earns, within its `error_bound`. The status is that of the whole call.
     * `q_values` are for one action followed by the policy. `policy` is NULL for a random one. */
    mdpd_solution *earned;

    /* NULL unless regret was asked for. */
    mdpd_solution *optimum;
    double *regret; /* one a state, at least 0: the loss of value, or of gain under MDPD_AVERAGE */
    double regret_bound;
} mdpd_evaluation;

mdpd_evaluation *mdpd_evaluate(const mdpd_model *model, const mdpd_options *options,
                               const mdpd_policy *policy, bool with_regret, mdpd_error *error);
void mdpd_evaluation_free(mdpd_evaluation *evaluation);

/* ---- Simulation. The seed is that of the options. */

typedef struct mdpd_episodes {
    const mdpd_policy *policy;   /* NULL solves the model and follows the optimal one */
    const double *start_weights; /* one a state, summing to 1; NULL starts in `start` */
    uint32_t start;
    uint32_t count;
    uint32_t steps;        /* the most in an episode; 0 picks a number to suit the criterion */
    uint32_t trajectories; /* this many of the first episodes are written down */
} mdpd_episodes;

typedef struct mdpd_trajectory {
    uint32_t length;   /* of the episode, in steps */
    uint32_t n_moves;  /* of a long one, only the first are kept */
    uint32_t *states;  /* n_moves + 1 */
    uint32_t *actions; /* n_moves */
    double *rewards;   /* n_moves */
    double *times;     /* n_moves + 1, in a model with rates or durations; else NULL */
    bool cut_short;
} mdpd_trajectory;

/* A return is what `values` is the expectation of, terminal and final values included; under
 * MDPD_AVERAGE it is the total reward divided by `steps`. A figure of too few episodes is NaN. */
typedef struct mdpd_simulation {
    mdpd_status status;
    uint32_t episodes; /* a stopped run keeps the first so many */
    uint32_t steps;
    uint32_t cut_short; /* episodes that `steps` ended */
    double *returns;    /* one an episode */
    double *sorted;     /* the same, rising */
    double mean, standard_deviation, standard_error, mean_length;
    double mean_time;     /* of an episode, in a model with rates or durations; else NaN */
    double optimal_value; /* the solver's figure for the mean; NaN where a policy was given */
    mdpd_trajectory *trajectories;
    uint32_t n_trajectories;
} mdpd_simulation;

mdpd_simulation *mdpd_simulate(const mdpd_model *model, const mdpd_options *options,
                               const mdpd_episodes *episodes, mdpd_error *error);
/* The least return that at least `share` of the episodes do not exceed. */
double mdpd_simulation_quantile(const mdpd_simulation *simulation, double share);
void mdpd_simulation_free(mdpd_simulation *simulation);

/* ---- Sweeps of gamma. That of the options is not used. */

#define MDPD_DEFAULT_REFINEMENTS UINT32_MAX

typedef struct mdpd_gammas {
    const double *values; /* in any order */
    uint32_t count;
    uint32_t max_refinements; /* solves to spend on narrowing; the default suits the model */
    double resolution;        /* the width to which a switch is narrowed */
} mdpd_gammas;

typedef struct mdpd_change {
    uint32_t state, from, to;
} mdpd_change;

/* The bound proves each change's `from` better than its `to` at `low`, and worse at `high`. Under a
 * finite horizon these are the actions of stage 0. */
typedef struct mdpd_switch {
    double low, high;
    bool narrowed; /* to the resolution, or as near to it as the bound allows */
    uint32_t n_changes, n_listed;
    mdpd_change *changes; /* the first `n_listed` */
} mdpd_switch;

typedef struct mdpd_sweep {
    mdpd_status status;
    mdpd_solution **results; /* one a gamma, as given; NULL where a stopped sweep did not get to */
    uint32_t n_results;
    mdpd_switch *switches; /* in rising order */
    uint32_t n_switches;
    uint32_t refinements;
} mdpd_sweep;

mdpd_sweep *mdpd_sweep_gammas(const mdpd_model *model, const mdpd_options *options,
                              const mdpd_gammas *gammas, mdpd_error *error);
void mdpd_sweep_free(mdpd_sweep *sweep);

#ifdef __cplusplus
}
#endif

#endif
