/* Solving a model, with a proof.
 *
 * In every state, `values` is within `error_bound` of the optimal value and of what `policy` really
 * earns, rounding included, also when a run stops early. The same call gives the same answer on any
 * number of threads, unless a clock or a cancellation stopped it. */
#ifndef MDPD_SOLVE_H
#define MDPD_SOLVE_H

#include <mdpd/model.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mdpd_criterion {
    MDPD_DISCOUNTED,
    MDPD_TOTAL,
    MDPD_FINITE_HORIZON,
    MDPD_AVERAGE,
    MDPD_REACH, /* the chance of arriving, in a model from mdpd_model_with_goal */
    MDPD_CRITERION_COUNT
} mdpd_criterion;

typedef enum mdpd_algorithm {
    MDPD_AUTO,
    MDPD_VALUE_ITERATION,
    MDPD_Q_ITERATION,
    MDPD_GAUSS_SEIDEL,
    MDPD_POLICY_ITERATION,
    MDPD_MODIFIED_POLICY_ITERATION,
    MDPD_Q_LEARNING,
    MDPD_ALGORITHM_COUNT
} mdpd_algorithm;

typedef enum mdpd_status {
    MDPD_OPTIMAL,
    MDPD_ITERATION_LIMIT,
    MDPD_TIME_LIMIT,
    MDPD_PRECISION_LIMIT, /* rounding keeps the bound from the tolerance, or from being accurate */
    MDPD_CANCELLED,
    MDPD_STATUS_COUNT
} mdpd_status;

/* What a solve may have used on the way. docs/architecture.md describes each. */
typedef enum mdpd_method {
    MDPD_METHOD_COMPONENTS,
    MDPD_METHOD_END_COMPONENTS,
    MDPD_METHOD_BEST_EXITS,
    MDPD_METHOD_BEST_FIRST,
    MDPD_METHOD_GAUSS_SEIDEL,
    MDPD_METHOD_PRIORITIZED_SWEEPING,
    MDPD_METHOD_RICHARDSON,
    MDPD_METHOD_SUBSTITUTION,
    MDPD_METHOD_INCOMPLETE_LU,
    MDPD_METHOD_SPARSE_LU,
    MDPD_METHOD_BACKWARD_INDUCTION,
    MDPD_METHOD_VARIABLE_ELIMINATION,
    MDPD_METHOD_COUNT
} mdpd_method;

/* Indexed by the enums above, such as "finite_horizon". */
extern const char *const mdpd_criterion_names[MDPD_CRITERION_COUNT];
extern const char *const mdpd_algorithm_names[MDPD_ALGORITHM_COUNT];
extern const char *const mdpd_status_names[MDPD_STATUS_COUNT];
extern const char *const mdpd_method_names[MDPD_METHOD_COUNT];

/* One iteration. */
typedef struct mdpd_step {
    uint64_t iteration;  /* from 1 */
    double residual;     /* the largest change of a value */
    double total_change; /* the sum of the changes */
    double error_bound;  /* INFINITY while there is none */
    uint32_t policy_changes;
    uint32_t n_tracked;
    const double *tracked; /* their values; during a run, NaN for one that is solved apart */
} mdpd_step;

/* Both calls are optional, are made on the thread that called mdpd_solve, and must be quick. */
typedef struct mdpd_monitor {
    bool (*cancelled)(void *context);
    /* `target` is the bound that the run aims for. `step` lasts until the call returns. */
    void (*progress)(void *context, const mdpd_step *step, double target);
    void *context;
} mdpd_monitor;

#define MDPD_DEFAULT_TOLERANCE (-1.0)

/* Start from mdpd_default_options. The arrays are borrowed for the call. */
typedef struct mdpd_options {
    mdpd_criterion criterion; /* MDPD_DISCOUNTED with gamma 1 is taken as MDPD_TOTAL */
    mdpd_algorithm algorithm;
    bool minimize;
    double gamma;                 /* in [0, 1]; unused under MDPD_AVERAGE and MDPD_REACH */
    uint32_t horizon;             /* of MDPD_FINITE_HORIZON; or of MDPD_REACH, where 0 is none */
    const double *final_values;   /* one a state, perhaps an infinite loss; NULL is zeros */
    const double *initial_values; /* one a state; NULL is a cold start */
    double tolerance;             /* the bound to reach; 0 runs until rounding stops progress */
    uint64_t max_iterations;      /* 0 is no cap */
    double time_limit;            /* seconds; INFINITY is none */
    uint64_t seed;                /* for MDPD_Q_LEARNING */
    bool q_values, optimal_actions, values_by_stage; /* optional parts of the solution */
    const uint32_t *track;                           /* states whose values the history holds */
    uint32_t n_track;
    mdpd_monitor monitor;
    double discount_rate; /* if `gamma` is exp(-this), rates and durations use this, unrounded */

    /* Above 0, logit choice: a policy also earns this times its entropy at each step. `values` and
     * the bound are then about `policy_probabilities`, and `policy` is the likeliest action. */
    double temperature;

    /* Above 0, nature picks each row from those within this L1 distance, on the same next states.
     * `confidence` is for a model of counts, and gives each row its own radius. */
    double l1_radius, confidence;
    bool nature_helps; /* it picks the best case, not the worst */
    bool nature_model; /* an optional part of the solution */

    bool q_values_by_stage; /* another, of mdpd_solve under a horizon; it implies `q_values` */
} mdpd_options;

/* The solution owns its arrays. Optional ones are NULL unless they apply. */
typedef struct mdpd_solution {
    mdpd_status status;
    mdpd_criterion criterion;
    double *values;     /* one a state; may be infinite under MDPD_TOTAL, or from `final_values` */
    uint32_t *policy;   /* one action a state, or MDPD_NO_ACTION */
    double error_bound; /* INFINITY where a stopped run has no finite bound yet */
    double tolerance;   /* the bound that the run aimed for */
    uint64_t iterations;
    mdpd_step *history; /* a step an iteration, thinned evenly in a long run */
    size_t history_length;
    double *q_values;          /* one a pair */
    bool *optimal_actions;     /* one a pair: the bound cannot tell it from the best */
    double *gain;              /* MDPD_AVERAGE: one a state; the bound is about this */
    uint32_t *policy_by_stage; /* under a horizon: stages x states, stage 0 first */
    double *values_by_stage;   /* (stages + 1) x states, ending with the final values */
    uint32_t stages;           /* the horizon; in a stopped run, the last stages, those solved */
    uint32_t methods;          /* bit 1 << m for each mdpd_method m that was used */

    /* Of a policy that draws its actions, as the `weights` of an mdpd_policy. */
    double *policy_probabilities;          /* one a pair; under a horizon, of stage 0 */
    double *policy_probabilities_by_stage; /* for each of `stages` */

    mdpd_model *nature_model; /* with the rows that nature chose; under a horizon, at stage 0 */

    double *q_values_by_stage; /* stages x states x actions; NaN where one is not available */
} mdpd_solution;

/* Maximises the reward discounted by `gamma`, by MDPD_AUTO, to the default tolerance. */
mdpd_options mdpd_default_options(double gamma);

/* NULL for invalid options, a model with no answer under the criterion, or too little memory. */
mdpd_solution *mdpd_solve(const mdpd_model *model, const mdpd_options *options, mdpd_error *error);

/* Accepts NULL. */
void mdpd_solution_free(mdpd_solution *solution);

#ifdef __cplusplus
}
#endif

#endif
