/* The revised simplex method in two phases, on a dense basis that is factorised anew at each pivot.
 * Near the optimum the columns agree to nine digits, so each is taken less the limits and less the
 * first one's objective, and no error is carried from one basis to the next. */
#include "analysis/budget/master.h"

#include <math.h>
#include <string.h>

/* Reduced costs and levels below this share of their terms are rounding. */
#define NOISE 0x1p-49
/* The limits are eased by this share, so that at a corner of the frontier the price is that of more
 * slack, not of less. */
#define EASE 0x1p-42
/* A pivot below this share of the largest in its column would make the basis singular. */
#define LEAST_PIVOT 1e-11

enum {
    COLUMNS_A_LIMIT = 6, /* more save few rounds, and each holds a policy */
    PIVOTS_A_ROW = 50    /* ends a cycle of degenerate pivots */
};

/* The variables are the columns, then a surplus for each row, then a shortfall for each. */
static uint32_t surplus_of(const master *lp, uint32_t row) {
    return lp->most_columns + row;
}

static uint32_t shortfall_of(const master *lp, uint32_t row) {
    return lp->most_columns + lp->n_rows + row;
}

static bool is_shortfall(const master *lp, uint32_t variable) {
    return variable >= shortfall_of(lp, 0);
}

static double coefficient(const master *lp, uint32_t variable, uint32_t row) {
    if (variable >= lp->most_columns)
        return (variable == shortfall_of(lp, row)) - (variable == surplus_of(lp, row));
    double share = !lp->is_ray[variable], amount = lp->amounts[variable * lp->n_rows + row];
    return row ? (amount - share * lp->eased[row]) / lp->unit[row] : share;
}

static double objective(const master *lp, uint32_t variable) {
    if (!lp->is_feasible || variable >= lp->most_columns)
        return -(double)is_shortfall(lp, variable);
    return lp->amounts[(size_t)variable * lp->n_rows] - (lp->is_ray[variable] ? 0 : lp->eased[0]);
}

static void swap(double *a, double *b) {
    double kept = *a;
    *a = *b;
    *b = kept;
}

/* ---- The basis, by Gaussian elimination with partial pivoting */

static void factorise(master *lp) {
    size_t m = lp->n_rows;
    double *a = lp->factors;
    for (size_t row = 0; row < m; row++)
        for (size_t k = 0; k < m; k++)
            a[row * m + k] = coefficient(lp, lp->basis[k], row);
    for (size_t k = 0; k < m; k++) {
        size_t pivot = k;
        for (size_t row = k + 1; row < m; row++)
            pivot = fabs(a[row * m + k]) > fabs(a[pivot * m + k]) ? row : pivot;
        lp->pivots[k] = pivot;
        for (size_t j = 0; j < m; j++)
            swap(&a[k * m + j], &a[pivot * m + j]);
        for (size_t row = k + 1; row < m; row++) {
            double factor = a[row * m + k] /= a[k * m + k];
            for (size_t j = k + 1; j < m; j++)
                a[row * m + j] -= factor * a[k * m + j];
        }
    }
}

static void solve_basis(const master *lp, double *x) {
    size_t m = lp->n_rows;
    const double *a = lp->factors;
    for (size_t k = 0; k < m; k++) {
        swap(&x[k], &x[lp->pivots[k]]);
        for (size_t j = 0; j < k; j++)
            x[k] -= a[k * m + j] * x[j];
    }
    for (size_t k = m; k--; x[k] /= a[k * m + k])
        for (size_t j = k + 1; j < m; j++)
            x[k] -= a[k * m + j] * x[j];
}

static void solve_transposed(const master *lp, double *y) {
    size_t m = lp->n_rows;
    const double *a = lp->factors;
    for (size_t k = 0; k < m; y[k] /= a[k * m + k], k++)
        for (size_t j = 0; j < k; j++)
            y[k] -= a[j * m + k] * y[j];
    for (size_t k = m; k--;)
        for (size_t j = k + 1; j < m; j++)
            y[k] -= a[j * m + k] * y[j];
    for (size_t k = m; k--;)
        swap(&y[k], &y[lp->pivots[k]]);
}

/* The levels of the basic variables that just meet `limits`. */
static void find_levels(master *lp, const double *limits) {
    for (uint32_t row = 0; row < lp->n_rows; row++)
        lp->level[row] = row ? (limits[row] - lp->eased[row]) / lp->unit[row] : 1;
    solve_basis(lp, lp->level);
}

/* ---- Pivoting */

static bool is_basic(const master *lp, uint32_t variable) {
    for (uint32_t k = 0; k < lp->n_rows; k++)
        if (lp->basis[k] == variable)
            return true;
    return false;
}

/* 0 where it is within rounding of that. */
static double reduced_cost(const master *lp, uint32_t variable) {
    double cost = objective(lp, variable), size = fabs(cost);
    for (uint32_t row = 0; row < lp->n_rows; row++) {
        double term = lp->dual[row] * coefficient(lp, variable, row);
        cost -= term;
        size += fabs(term);
    }
    return cost > NOISE * size && !is_basic(lp, variable) ? cost : 0;
}

static bool choose_entering(master *lp, uint32_t *entering) {
    for (uint32_t k = 0; k < lp->n_rows; k++)
        lp->dual[k] = objective(lp, lp->basis[k]);
    solve_transposed(lp, lp->dual);
    double best = 0;
    for (uint32_t i = 0; i + 1 < lp->n_columns + lp->n_rows; i++) {
        uint32_t variable = i < lp->n_columns ? i : surplus_of(lp, i - lp->n_columns + 1);
        double cost = reduced_cost(lp, variable);
        if (cost > best) {
            best = cost;
            *entering = variable;
        }
    }
    return best > 0;
}

/* The ratio test. Among ties it takes the largest pivot. */
static bool choose_leaving(master *lp, uint32_t entering, uint32_t *leaving) {
    double *d = lp->direction, largest = 0, step = INFINITY;
    for (uint32_t row = 0; row < lp->n_rows; row++)
        d[row] = coefficient(lp, entering, row);
    solve_basis(lp, d);
    for (uint32_t k = 0; k < lp->n_rows; k++)
        largest = fmax(largest, fabs(d[k]));
    for (uint32_t k = 0; k < lp->n_rows; k++) {
        if (lp->basis[k] == surplus_of(lp, 0)) /* which must stay 0 */
            d[k] = fabs(d[k]);
        double ratio = fmax(lp->level[k], 0) / d[k];
        if (d[k] > LEAST_PIVOT * largest &&
            (ratio < step || (ratio == step && d[k] > d[*leaving]))) {
            step = ratio;
            *leaving = k;
        }
    }
    return step < INFINITY;
}

static bool falls_short(const master *lp) {
    for (uint32_t k = 0; k < lp->n_rows; k++)
        if (is_shortfall(lp, lp->basis[k]) && lp->level[k] > 0)
            return true;
    return false;
}

void master_forgive(master *lp) {
    find_levels(lp, lp->eased);
    for (uint32_t k = 0; k < lp->n_rows; k++) {
        if (!is_shortfall(lp, lp->basis[k]))
            continue;
        uint32_t row = lp->basis[k] - shortfall_of(lp, 0);
        double shortfall = fmax(lp->level[k], 0) * lp->unit[row];
        lp->least[row] -= shortfall;
        lp->eased[row] -= shortfall;
        lp->basis[k] = surplus_of(lp, row);
    }
    lp->is_feasible = true;
}

static void read_solution(master *lp) {
    lp->price[0] = lp->is_feasible;
    lp->value = lp->price[0] * lp->eased[0] + lp->dual[0];
    double dearest = 0;
    for (uint32_t row = 1; row < lp->n_rows; row++)
        dearest = fmax(dearest, -lp->dual[row]);
    for (uint32_t row = 1; row < lp->n_rows; row++) {
        /* At a price that is only rounding, a loop would still gain without limit. */
        bool is_slack = is_basic(lp, surplus_of(lp, row)) || -lp->dual[row] <= NOISE * dearest;
        lp->price[row] = is_slack ? 0 : -lp->dual[row] / lp->unit[row];
        lp->value += lp->price[row] * lp->eased[row];
    }
    find_levels(lp, lp->least);
    memset(lp->weight, 0, lp->n_columns * sizeof *lp->weight);
    lp->calls++;
    for (uint32_t k = 0; k < lp->n_rows; k++) {
        if (lp->basis[k] >= lp->most_columns)
            continue;
        lp->weight[lp->basis[k]] = fmax(lp->level[k], 0);
        lp->last_used[lp->basis[k]] = lp->calls;
    }
}

bool master_solve(master *lp) {
    for (uint32_t pivots = 0, entering = 0, leaving = 0;; pivots++) {
        factorise(lp);
        find_levels(lp, lp->eased);
        if (!lp->is_feasible && !falls_short(lp)) {
            master_forgive(lp);
            continue;
        }
        if (!choose_entering(lp, &entering) || pivots > PIVOTS_A_ROW * lp->n_rows)
            break;
        if (!choose_leaving(lp, entering, &leaving))
            return false;
        lp->basis[leaving] = entering;
    }
    read_solution(lp);
    return true;
}

/* ---- Columns */

/* If the first column is a ray, the sum of the weights has a shortfall too. */
static void start_from(master *lp, const double *amounts, bool is_ray) {
    lp->eased[0] = is_ray ? 0 : amounts[0];
    lp->basis[0] = is_ray ? shortfall_of(lp, 0) : 0;
    for (uint32_t row = 1; row < lp->n_rows; row++) {
        double size = fmax(fabs(amounts[row]), fabs(lp->least[row]));
        bool is_free = isinf(lp->least[row]); /* in its infinite unit, every amount is 0 */
        lp->unit[row] = size > 0 ? size : 1;
        lp->least[row] = is_free ? 0 : lp->least[row];
        lp->eased[row] = lp->least[row] - EASE * fabs(lp->least[row]);
        bool is_kept = is_ray || is_free || amounts[row] >= lp->eased[row];
        lp->basis[row] = is_kept ? surplus_of(lp, row) : shortfall_of(lp, row);
    }
}

static uint32_t longest_idle(const master *lp) {
    uint32_t idle = 0;
    for (uint32_t column = 1; column < lp->n_columns; column++)
        idle = lp->last_used[column] < lp->last_used[idle] ? column : idle;
    return idle;
}

uint32_t master_add(master *lp, const double *amounts, bool is_ray) {
    if (!lp->n_columns)
        start_from(lp, amounts, is_ray);
    uint32_t column = lp->n_columns < lp->most_columns ? lp->n_columns++ : longest_idle(lp);
    memcpy(lp->amounts + (size_t)column * lp->n_rows, amounts, lp->n_rows * sizeof *amounts);
    lp->is_ray[column] = is_ray;
    lp->last_used[column] = lp->calls;
    return column;
}

bool master_open(master *lp, uint32_t n_amounts, const double *least) {
    size_t m = n_amounts, most = m > 2 ? COLUMNS_A_LIMIT * (m - 1) : m + 1;
    *lp = (master){.n_rows = n_amounts, .most_columns = most};
    double **by_row[] = {&lp->price, &lp->least, &lp->eased,    &lp->unit,
                         &lp->level, &lp->dual,  &lp->direction};
    for (size_t i = 0; i < sizeof by_row / sizeof *by_row; i++)
        *by_row[i] = scratch_zero(&lp->owned, double, m);
    lp->weight = scratch_zero(&lp->owned, double, most);
    lp->amounts = scratch_new(&lp->owned, double, most *m);
    lp->is_ray = scratch_new(&lp->owned, bool, most);
    lp->last_used = scratch_new(&lp->owned, uint64_t, most);
    lp->basis = scratch_new(&lp->owned, uint32_t, m);
    lp->pivots = scratch_new(&lp->owned, uint32_t, m);
    lp->factors = scratch_new(&lp->owned, double, m *m);
    if (lp->owned.failed)
        return false;
    memcpy(lp->least, least, m * sizeof *least);
    lp->price[0] = 1;
    return true;
}

void master_close(master *lp) {
    scratch_free(&lp->owned);
}
