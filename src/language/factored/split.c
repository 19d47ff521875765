/* New axes, from the keys that a factor's edges lead to. Values that different turns read get axes
 * of their own, so that each passes through the other's factor, unless they are so tied together
 * that most of their combinations never come about. */
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "language/factored/factoring.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* The most cells that the axes may have for each key that some edge leads to. */
#define MOST_WASTE 4

typedef uint64_t column_mask;

typedef struct splitting {
    factoring *job;
    const factor_plan *plan;
    factor *made;
    uint32_t n_possible, n_keys;
    uint32_t *keys;          /* those that edges lead to, rising */
    uint32_t *digits;        /* of those: [column][key] */
    uint32_t *parts, *cells; /* of each key */
    uint32_t *table;         /* n_possible: work space */
    bool falls[MOST_RANGES];
} splitting;

bool add_axis(factoring *job, live_axis *axis, int32_t place) {
    axis->id = job->axes.length / sizeof(factor_axis);
    return buffer_append(&job->axes, &(factor_axis){axis->extent, place}, sizeof(factor_axis));
}

static uint32_t *digits_of(const splitting *work, uint32_t column) {
    return work->digits + (size_t)column * work->n_keys;
}

/* A key's part is the key of only these columns. This finds each, counts the distinct ones, and
 * leaves their ranks in the table. */
static uint32_t rank_parts(const splitting *work, column_mask columns) {
    uint32_t possible = 1, count = 0, n_keys = work->n_keys, *parts = work->parts;
    memset(parts, 0, n_keys * sizeof *parts);
    for (column_mask rest = columns; rest; rest &= rest - 1) {
        uint32_t radix = work->plan->columns[__builtin_ctzll(rest)].radix;
        const uint32_t *digits = digits_of(work, __builtin_ctzll(rest));
        for (uint32_t i = 0; i < n_keys; i++)
            parts[i] = parts[i] * radix + digits[i];
        possible *= radix;
    }
    memset(work->table, 0, possible * sizeof *work->table);
    for (uint32_t i = 0; i < n_keys; i++)
        work->table[parts[i]] = 1;
    for (uint32_t part = 0; part < possible; part++) {
        uint32_t is_there = work->table[part];
        work->table[part] = count;
        count += is_there;
    }
    return count;
}

static bool find_keys(splitting *work) {
    const factor *made = work->made;
    work->n_possible = 1;
    for (uint32_t i = 0; i < work->plan->n_columns; i++)
        work->n_possible *= work->plan->columns[i].radix;
    if (!(work->table = mem_new_zero(uint32_t, work->n_possible)))
        return false;
    for (uint32_t edge = 0, end = made->first_edge[made->n_rows]; edge < end; edge++)
        if (made->target[edge] != FAULTY_KEY)
            work->table[made->target[edge]] = 1;
    for (uint32_t key = 0; key < work->n_possible; key++)
        work->n_keys += work->table[key];
    work->keys = mem_new(uint32_t, work->n_keys);
    work->cells = mem_new_zero(uint32_t, work->n_keys);
    for (uint32_t key = 0, count = 0; work->keys && key < work->n_possible; key++)
        if (work->table[key])
            work->keys[count++] = key;
    return work->keys && work->cells;
}

static bool find_digits(splitting *work) {
    uint32_t n_keys = work->n_keys, *rest = work->parts = mem_new(uint32_t, n_keys);
    if (!rest || !(work->digits = mem_alloc(work->plan->n_columns, n_keys * sizeof(uint32_t))))
        return false;
    memcpy(rest, work->keys, n_keys * sizeof *rest);
    for (uint32_t column = work->plan->n_columns; column-- > 0;) {
        uint32_t radix = work->plan->columns[column].radix, *digits = digits_of(work, column);
        for (uint32_t i = 0; i < n_keys; i++) {
            uint32_t whole = rest[i];
            rest[i] = whole / radix;
            digits[i] = whole % radix;
        }
    }
    return true;
}

static column_mask read_with(const factor_plan *plan, uint32_t column) {
    column_mask group = 0;
    for (uint32_t i = 0; i < plan->n_columns; i++)
        group |= (column_mask)(plan->columns[i].reader == plan->columns[column].reader) << i;
    return group;
}

/* One group for each turn that reads some. Where one settles another, they become one: apart, their
 * waste would multiply from factor to factor. Returns their number. */
static uint32_t group_by_reader(const splitting *work, column_mask *groups) {
    uint32_t count = 0, sizes[MOST_AXES];
    double cells = 1;
    for (uint32_t i = 0; i < work->plan->n_columns; i++) {
        groups[count] = read_with(work->plan, i);
        if ((uint32_t)__builtin_ctzll(groups[count]) == i) {
            cells *= sizes[count] = rank_parts(work, groups[count]);
            count++;
        }
    }
    for (uint32_t i = 0; cells > work->n_keys && i < count; i++) {
        for (uint32_t j = count; --j > i;) {
            if (rank_parts(work, groups[i] | groups[j]) > MAX(sizes[i], sizes[j]))
                continue;
            groups[i] |= groups[j];
            sizes[i] = MAX(sizes[i], sizes[j]);
            count--;
            memmove(groups + j, groups + j + 1, (count - j) * sizeof *groups);
            memmove(sizes + j, sizes + j + 1, (count - j) * sizeof *sizes);
        }
    }
    return count;
}

/* Returns the number of groups. */
static uint32_t group_columns(const splitting *work, column_mask *groups) {
    column_mask rest = ((column_mask)1 << work->plan->n_columns) - 1;
    uint32_t count = 0, candidates = group_by_reader(work, groups);
    double apart = 1; /* the cells of the groups so far */
    for (uint32_t i = 0; i < candidates && groups[i] != rest; i++) {
        double with = apart * rank_parts(work, groups[i]);
        if (with * rank_parts(work, rest & ~groups[i]) <= (double)MOST_WASTE * work->n_keys) {
            rest &= ~groups[i];
            groups[count++] = groups[i];
            apart = with;
        }
    }
    groups[count] = rest;
    return count + (rest != 0);
}

static bool add_group(splitting *work, column_mask columns) {
    factoring *job = work->job;
    uint32_t width = __builtin_popcountll(columns), extent = rank_parts(work, columns);
    live_axis *axis = arena_new(&job->pool, live_axis, 1);
    expr_id *nodes = arena_new(&job->pool, expr_id, width);
    double *values = arena_new(&job->pool, double, (size_t)width *extent);
    if (!axis || !nodes || !values)
        return false;
    *axis = (live_axis){.extent = extent, .nodes = {nodes, width}, .values = values};
    for (uint32_t i = 0; i < work->n_keys; i++) {
        uint32_t coordinate = work->table[work->parts[i]];
        work->cells[i] = work->cells[i] * extent + coordinate;
        size_t at = 0;
        for (column_mask rest = columns; rest; rest &= rest - 1, at++) {
            const carried *of = &work->plan->columns[__builtin_ctzll(rest)];
            uint32_t digit = digits_of(work, __builtin_ctzll(rest))[i];
            nodes[at] = of->node;
            values[at * extent + coordinate] = digit == of->range ? NAN
                                               : of->values       ? of->values[digit]
                                                                  : of->low + digit;
        }
    }
    if (!add_axis(job, axis, work->plan->columns[__builtin_ctzll(columns)].place))
        return false;
    work->made->makes.id[work->made->makes.count++] = axis->id;
    job->live.axes[job->live.count++] = axis;
    return true;
}

/* Those that use the variable come last, so that a row's targets are neighbours. */
static bool add_groups(splitting *work, const column_mask *groups, uint32_t count) {
    column_mask moving = 0;
    for (uint32_t i = 0; i < work->plan->n_columns; i++)
        moving |= (column_mask)work->plan->columns[i].is_new << i;
    bool ok = true;
    for (int last = 0; last <= 1; last++)
        for (uint32_t i = 0; ok && i < count; i++)
            ok = !!(groups[i] & moving) != last || add_group(work, groups[i]);
    return ok;
}

static void reverse_edges(const factor *made, uint32_t low, uint32_t high) {
    for (; low < high; low++, high--) {
        uint32_t target = made->target[low];
        double weight = made->weight[low];
        made->target[low] = made->target[high];
        made->weight[low] = made->weight[high];
        made->target[high] = target;
        made->weight[high] = weight;
    }
}

static void retarget_rows(void *context, range rows) {
    splitting *work = context;
    const factor *made = work->made;
    const uint32_t *cell = work->table;
    uint32_t *target = made->target;
    bool falls = false;
    for (uint32_t row = rows.begin; row < rows.end; row++) {
        uint32_t first = made->first_edge[row], end = made->first_edge[row + 1];
        for (uint32_t edge = first; edge < end; edge++)
            target[edge] = target[edge] == FAULTY_KEY ? 0 : cell[target[edge]];
        if (made->weight && target[first] > target[end - 1])
            reverse_edges(made, first, end - 1);
        for (uint32_t edge = first + 1; edge < end; edge++)
            falls |= target[edge] <= target[edge - 1];
    }
    work->falls[rows.slot] = falls;
}

static void retarget(splitting *work) {
    factor *made = work->made;
    for (uint32_t i = 0; i < work->n_keys; i++)
        work->table[work->keys[i]] = work->cells[i];
    made->n_targets = (uint32_t)cells_of((const factor_axis *)work->job->axes.data, &made->makes);
    made->targets_rise = true;
    for (uint32_t ranges =
             parallel_range(made->n_rows, made->first_edge[made->n_rows], retarget_rows, work);
         ranges-- > 0;)
        made->targets_rise &= !work->falls[ranges];
}

bool split_targets(factoring *job, const factor_plan *plan, factor *made) {
    grid passing = {0};
    for (uint32_t i = 0; i < job->live.count; i++)
        if (!axes_have(&made->reads, job->live.axes[i]->id))
            passing.axes[passing.count++] = job->live.axes[i];
    if (passing.count + plan->n_columns >= MOST_AXES)
        return decline(job);
    job->live = passing;
    splitting work = {.job = job, .plan = plan, .made = made};
    column_mask groups[MOST_AXES];
    bool ok = ((find_keys(&work) && find_digits(&work)) || fail_memory(job->error)) &&
              ((work.n_keys && (double)MOST_WASTE * work.n_keys <= UINT32_MAX) || decline(job)) &&
              (add_groups(&work, groups, group_columns(&work, groups)) || fail_memory(job->error));
    if (ok)
        retarget(&work);
    mem_free(work.keys);
    mem_free(work.digits);
    mem_free(work.parts);
    mem_free(work.cells);
    mem_free(work.table);
    double passes = work_of_table(job, grid_cells(&job->live));
    ok = ok && can_afford(job, passes);
    job->work += passes;
    return ok;
}
