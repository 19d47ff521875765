/* A factor's edges. Parts of its rows are listed on all cores, and joined in order. */
#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "language/factored/cases.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_PARTS = 4096,
    PART_CASES = 1 << 14,
    WAVE_CASES = 1 << 22 /* between checks of the limits */
};

static bool compile(factoring *job, listing *work) {
    const factor_plan *plan = work->plan;
    const turn none = {.allowed = EXPR_TRUE, .digit = EXPR_ZERO},
               *of = plan->turn ? plan->turn : &none;
    expr_graph *graph = &job->graph;
    expr_id *outputs = arena_new(&job->pool, expr_id, plan->n_columns + plan->terms.count + 2);
    node_list inputs = grid_nodes(job, &plan->rows);
    if (!outputs || !inputs.items)
        return false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < plan->n_columns; i++)
        outputs[count++] = plan->columns[i].code;
    for (uint32_t i = 0; i < plan->terms.count; i++) /* what is forbidden must not set the bounds */
        outputs[count++] = plan->kind == FACTOR_CHOICE
                               ? expr_select(graph, of->allowed, plan->terms.items[i], EXPR_ZERO)
                               : plan->terms.items[i];
    if (plan->kind == FACTOR_CHOICE) {
        outputs[count++] = of->allowed;
        outputs[count++] = of->digit;
    }
    bool *needed = arena_new(&job->pool, bool, 2 * (size_t)graph->count),
         *is_old = needed + graph->count;
    expr_id *shared = arena_new(&job->pool, expr_id, of->arguments.count + graph->count + 1);
    if (!needed || !shared || graph->condition)
        return false;
    for (expr_id id = 0; id < graph->count; id++) {
        variable_set uses = expr_at(graph, id)->uses;
        is_old[id] = !set_is_empty(uses) &&
                     !(of->variable && set_has(uses, of->variable - job->model->variables));
    }
    for (uint32_t i = 0; i < count; i++)
        needed[outputs[i]] = true;
    expr_mark_needed(graph, needed, is_old);
    uint32_t end = 0;
    for (; end < of->arguments.count; end++)
        shared[end] = of->arguments.items[end];
    for (expr_id id = 0; id < graph->count; id++)
        if (needed[id] && is_old[id])
            shared[end++] = id;
    shared[end] = of->variable ? of->variable->counter : NO_EXPR;
    work->n_row_inputs = inputs.count;
    work->n_arguments = of->arguments.count;
    work->n_shared = end - of->arguments.count;
    work->n_case_outputs = count;
    return (work->of_rows = kernel_new(graph, inputs.items, inputs.count, shared, end)) &&
           (work->of_cases = kernel_new(graph, shared + work->n_arguments,
                                        work->n_shared + !!of->variable, outputs, count));
}

/* By the size of the factor alone, so that its sums are the same on any number of cores. */
static bool cut_into_parts(factoring *job, listing *work) {
    const factor_plan *plan = work->plan;
    const expr_node *counter =
        plan->turn ? expr_at(&job->graph, plan->turn->variable->counter) : NULL;
    double width = counter ? fmin(counter->high - counter->low + 1, PART_CASES) : 1;
    uint64_t rows = work->made->n_rows;
    work->n_parts =
        (uint32_t)fmin(ceil((double)rows * fmax(width, 1) / PART_CASES), MIN(rows, MOST_PARTS));
    work->n_workers = MIN(work->n_parts, team_cores());
    work->parts = mem_new_zero(part, work->n_parts);
    work->workers = mem_new_zero(worker, work->n_workers);
    for (uint32_t i = 0; work->parts && i < work->n_parts; i++) {
        work->parts[i].first_row = rows * i / work->n_parts;
        work->parts[i].end_row = rows * (i + 1) / work->n_parts;
    }
    return work->parts && work->workers;
}

/* After each wave, the rows so far foretell the whole. */
static bool list_in_waves(factoring *job, listing *work) {
    double edges = 0, whole = 0;
    for (uint32_t done = 0, size = 1; done < work->n_parts; done = work->wave_end) {
        work->next_part = done;
        work->wave_end = MIN(done + size, work->n_parts);
        team_run(MIN(work->wave_end - done, work->n_workers), list_parts, work);
        double cases = 0;
        for (const worker *one = work->workers; one < work->workers + work->n_workers; one++) {
            if (one->out_of_memory)
                return fail_memory(job->error);
            cases += one->cases;
        }
        for (uint32_t i = done; i < work->wave_end; i++)
            edges += work->parts[i].n_edges;
        double scale = (double)work->n_parts / work->wave_end;
        whole = work_of_factor(job, work->plan, scale * cases, scale * edges);
        job->listed = work->plan;
        job->listed_edges = scale * edges;
        if (!(edges <= LIMIT_TRANSITIONS || decline(job)) ||
            !can_afford(job, work->wave_end < work->n_parts ? whole / 2 : whole) ||
            !watch_goes_on(job->limits, job->error))
            return false;
        size = (uint32_t)fmin(16.0 * size, fmax(WAVE_CASES * (work->wave_end / (cases + 1)), 2));
    }
    job->listed = NULL;
    job->work += whole;
    return true;
}

static void join_part(void *context, size_t index) {
    const listing *work = context;
    part *from = &work->parts[index];
    factor *made = work->made;
    size_t at = made->first_edge[from->first_row];
    double *numbers = made->kind == FACTOR_CHOICE ? made->reward : made->weight;
    if (!from->n_edges)
        return;
    memcpy(made->target + at, from->key.data, from->n_edges * sizeof(uint32_t));
    memcpy(numbers + at, from->number.data, from->n_edges * sizeof(double));
    if (made->digit)
        memcpy(made->digit + at, from->digit.data, from->n_edges * sizeof(uint32_t));
}

static bool join_parts(listing *work) {
    factor *made = work->made;
    for (uint32_t row = 0; row < made->n_rows; row++)
        made->first_edge[row + 1] += made->first_edge[row];
    size_t edges = made->first_edge[made->n_rows];
    bool ok = (made->target = mem_new(uint32_t, edges)) &&
              (made->kind == FACTOR_CHOICE ? (made->digit = mem_new(uint32_t, edges)) &&
                                                 (made->reward = mem_new(double, edges))
                                           : !!(made->weight = mem_new(double, edges)));
    if (ok)
        team_run(work->n_parts, join_part, work);
    return ok;
}

/* A chance adds up its outcomes one by one, into weights and rewards and then in each backup.
 * A reward meets both sums whole, since the backup starts from it. */
static bool take_findings(factoring *job, const listing *work) {
    uint32_t n_terms = work->plan->terms.count;
    double *extremes = arena_new(&job->pool, double, 2 * (size_t)n_terms), longest = 0;
    bool had_faulty_guard = job->has_faulty_guard, has_dead_end = false;
    for (const worker *one = work->workers; extremes && one < work->workers + work->n_workers;
         one++) {
        for (uint32_t i = 0; one->room && i < 2 * n_terms; i++)
            extremes[i] = fmax(extremes[i], one->extremes[i]);
        longest = fmax(longest, one->longest);
        job->may_fail |= one->has_fault || one->has_dead_end;
        job->has_faulty_guard |= one->has_faulty_guard;
        has_dead_end |= one->has_dead_end;
    }
    if (!extremes)
        return fail_memory(job->error);
    add_extremes(&job->rewards, extremes, n_terms);
    job->rewards.relative += (n_terms + 2) * 0x1p-53;
    if (work->plan->kind == FACTOR_CHANCE)
        job->rewards.relative += ((n_terms ? 2 : 1) * longest + 2) * 0x1p-53 + MODEL_RELATIVE_ERROR;
    /* A choice with no way on would hide the fault of an earlier one. */
    return !(had_faulty_guard && has_dead_end) || decline(job);
}

bool list_edges(factoring *job, const factor_plan *plan, factor *made) {
    double keys = 1;
    for (uint32_t i = 0; i < plan->n_columns; i++)
        keys *= plan->columns[i].radix;
    if (keys > LIMIT_STATES)
        return decline(job);
    if (!can_afford(job, keys + work_of_factor(job, plan, made->n_rows, made->n_rows)))
        return false;
    listing work = {.plan = plan, .made = made};
    made->digit_stride = plan->turn ? plan->turn->digit_stride : 1;
    made->n_digits = plan->turn ? plan->turn->n_digits : 1;
    bool ok =
        (compile(job, &work) && cut_into_parts(job, &work) &&
         (made->first_edge = mem_new_zero(uint32_t, made->n_rows + (size_t)1)) &&
         (plan->kind == FACTOR_CHOICE || (made->reward = mem_new_zero(double, made->n_rows)))) ||
        fail_memory(job->error);
    ok = ok && list_in_waves(job, &work) && take_findings(job, &work) &&
         (join_parts(&work) || fail_memory(job->error));
    for (uint32_t i = 0; work.parts && i < work.n_parts; i++) {
        buffer_free(&work.parts[i].key);
        buffer_free(&work.parts[i].number);
        buffer_free(&work.parts[i].digit);
    }
    for (uint32_t i = 0; work.workers && i < work.n_workers; i++) {
        mem_free(work.workers[i].room);
        law_cache_free(&work.workers[i].cache);
    }
    mem_free(work.parts);
    mem_free(work.workers);
    kernel_free(work.of_rows);
    kernel_free(work.of_cases);
    return ok;
}
