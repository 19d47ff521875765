/* Factored or flat: which is less work. The unit is one multiplication of a sweep over sparse rows,
 * and the figures are measured ratios to it. They change the time, never the proof. */
#include "base/memory.h"
#include "language/factored/factoring.h"

#include <float.h>
#include <math.h>

#define CASE_WORK 8        /* evaluating one */
#define EDGE_WORK 8        /* storing one */
#define LANE_WORK 0.25     /* of an edge, in vector code */
#define TRANSITION_WORK 16 /* writing out one, and each pair */
#define PAIR_WORK 60
#define OPERATION_WORK 0.5  /* of the evaluator, in the flat expansion */
#define FLAT_SWEEP_WORK 0.5 /* rows are skipped, or in single precision */
#define HARD_STEP_SWEEPS 60 /* an incomplete LU, on one core */
#define USUAL_BACKUPS 10
/* By then the flat model has a preconditioner, and a factored solve may yet turn to it. */
#define MOST_SWEEPS 100
/* No more than sampling the flat model's size would take. */
#define TRIFLING_WORK 1e6
/* Up to this many transitions the flat model takes a fraction of a millisecond, and breaks ties
 * exactly. */
#define FEW_TRANSITIONS 32768

/* Bytes for each cell of a table: it, its neighbour in the chain, and the choices in both. */
#define CELL_BYTES 32
#define EDGE_BYTES 32 /* as it is listed, and as it is kept */

void open_budget(factoring *job, double gamma, uint32_t horizon) {
    job->is_discounted = !horizon && gamma < 1;
    job->backups = horizon ? horizon : USUAL_BACKUPS;
    job->sweeps = horizon ? 0 : fmin(10 / sqrt(1 - gamma), MOST_SWEEPS);
}

static bool fits(factoring *job, double count, double bytes, double limit) {
    if (count <= limit && count * bytes <= (double)mem_budget())
        return true;
    job->too_many = count;
    return false;
}

static uint32_t count_chances(const factoring *job) {
    uint32_t count = 0;
    for (size_t i = 0; i < job->chain.length / sizeof(factor); i++)
        count += ((const factor *)job->chain.data)[i].kind == FACTOR_CHANCE;
    return count;
}

double work_of_table(factoring *job, double cells) {
    bool is_swept = !job->chain.length || count_chances(job);
    return fits(job, cells, CELL_BYTES, LIMIT_TRANSITIONS)
               ? cells * (job->backups + is_swept * job->sweeps)
               : INFINITY;
}

double work_of_factor(factoring *job, const factor_plan *plan, double cases, double edges) {
    double lanes = grid_cells(&job->live) / grid_cells(&plan->rows);
    if (!fits(job, edges, EDGE_BYTES, LIMIT_TRANSITIONS) ||
        !fits(job, cases, 0, LIMIT_FACTORED_CASES))
        return INFINITY;
    double pass = edges * (lanes < LANE_GROUP ? lanes : LANE_WORK * lanes);
    double sweep = plan->kind == FACTOR_CHANCE ? pass : 0;
    if (count_chances(job) == 1) /* only the policy's rows of the first are swept */
        sweep = fmin(sweep, flat_states(job->space) * edges / grid_cells(&plan->rows));
    return CASE_WORK * cases + EDGE_WORK * edges + job->backups * pass + job->sweeps * sweep;
}

static double rows_of_policy(const factoring *job, flat_size size) {
    return size.transitions * flat_states(job->space) / fmax(size.pairs, 1);
}

static double work_of_flat(const factoring *job, flat_size size) {
    if (!flat_may_fit(job->space, size))
        return INFINITY;
    return OPERATION_WORK * size.operations + TRANSITION_WORK * size.transitions +
           PAIR_WORK * size.pairs +
           FLAT_SWEEP_WORK *
               (job->backups * size.transitions + job->sweeps * rows_of_policy(job, size));
}

/* From the paths through the factors so far. */
static flat_size size_so_far(const factoring *job) {
    double states = flat_states(job->space), pairs = states, row = 1;
    for (const factor *one = (factor *)job->chain.data;
         one && one < (factor *)(job->chain.data + job->chain.length); one++)
        if (one->target)
            *(one->kind == FACTOR_CHOICE ? &pairs : &row) *=
                (double)one->first_edge[one->n_rows] / one->n_rows;
    if (job->listed)
        *(job->listed->kind == FACTOR_CHOICE ? &pairs : &row) *=
            job->listed_edges / grid_cells(&job->listed->rows);
    return (flat_size){.pairs = pairs, .transitions = pairs * fmin(row, states + 1)};
}

bool can_afford(factoring *job, double work) {
    work += job->work;
    if (isinf(work))
        return decline(job);
    if (!job->flat_work && work <= fmax(TRIFLING_WORK, work_of_flat(job, size_so_far(job))))
        return true;
    if (!job->flat_work) {
        flat_size size;
        if (flat_estimate(job->space, 0, job->limits, &size, job->error))
            job->flat_work = work_of_flat(job, size) + 1;
        else if (job->error->code == MDPD_TOO_LARGE && watch_goes_on(job->limits, job->error))
            job->flat_work = INFINITY; /* even one state is too large to write out */
        else
            return false;
    }
    return work <= job->flat_work || decline(job);
}

/* Under the other criteria, the rule for ties needs more than a look at the last backup. */
bool settle_cost(factoring *job, model_factors *made) {
    flat_size size = size_so_far(job);
    made->flat_work = job->flat_work ? job->flat_work : work_of_flat(job, size);
    made->flat_step_work =
        isinf(made->flat_work) ? INFINITY : HARD_STEP_SWEEPS * rows_of_policy(job, size);
    made->flat_pairs = round(size.pairs);
    made->flat_transitions = round(size.transitions);
    made->is_small = size.transitions <= FEW_TRANSITIONS;
    return !made->is_small || job->is_discounted || decline(job);
}

bool is_surely_small(const program *model, const flat_space *space) {
    double states = flat_states(space), row = 1;
    for (uint32_t i = model->first_draw; i < model->n_variables; i++) {
        const expr_node *counter = expr_at(&model->graph, model->variables[i].counter);
        row *= model->variables[i].law.kind == LAW_BETWEEN ? 2 : counter->high - counter->low + 1;
    }
    return states * flat_actions(space) * fmin(row, states + 1) <= FEW_TRANSITIONS;
}
