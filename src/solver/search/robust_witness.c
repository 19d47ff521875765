/* The witness is b + h. The states form classes, and b is the greatest value in each. On the
 * quotient, h is the most that can be earned from the changes of b, with a small bonus for each.
 * Every end component lies within a class, where nothing is earned and the witness is exactly
 * level, so the bonus cannot be collected for ever.
 *
 * Classes of about equal value also hide the plateaus on which a run can linger. But they may join
 * states into loops that the model does not have, so the end components alone are tried too. */
#include "solver/search/robust_witness.h"

#include "base/memory.h"
#include "base/sort.h"
#include "solver/certify/robust.h"
#include "solver/graph/staying.h"
#include "solver/tuning.h"

typedef struct quotient {
    const lone_player *player;
    const uint32_t *root; /* of each state's end component; NULL for classes by value */
    uint32_t *order;      /* the states, by rising root or else value */
    uint32_t *class_of;   /* one a state, and the sink */
    double *level;        /* b, by class, then 0 for the sink */
    sets_writer out;
} quotient;

bool solve_rows_for_total(const nature_search *s, control *c, const problem *p, settings how,
                          result *out) {
    (void)s;
    return solve_total(c, p, how, out);
}

/* No end is worth more. */
static double ceiling_of(const lone_player *player) {
    return larger(player->prize, 0);
}

static double value_of(const lone_player *player, uint32_t state) {
    bool is_never = player->never && player->never[state];
    return is_never ? 0 : clamped(player->values[state], widened((interval){0}, player->prize));
}

static uint32_t *order_states(const quotient *q) {
    uint32_t n = q->player->sets->rows.n_states;
    uint64_t *keys = mem_new(uint64_t, n);
    for (uint32_t state = 0; keys && state < n; state++)
        keys[state] =
            q->root ? q->root[state] : (uint64_t)((value_of(q->player, state) + 1) * 0x1p51);
    uint32_t *order = keys ? sort_order(keys, n) : NULL;
    mem_free(keys);
    return order;
}

/* Classes 0 and 1 are terminal: the ends of least worth, and all states near the ceiling. */
enum {
    FLOOR_CLASS,
    CEILING_CLASS
};

/* By value, a state that is within `width` of the next is in its class. Returns their number. */
static uint32_t form_classes(quotient *q, double width) {
    const problem *p = &q->player->sets->rows;
    double ceiling = ceiling_of(q->player), above = ceiling;
    uint32_t current = CEILING_CLASS, root = NONE;
    q->level[FLOOR_CLASS] = ceiling - 1;
    q->level[CEILING_CLASS] = ceiling;
    for (uint32_t i = p->n_states; i-- > 0;) {
        uint32_t state = q->order[i];
        double value = value_of(q->player, state);
        if (is_terminal(p, state) || ceiling - value <= width) {
            q->class_of[state] =
                is_terminal(p, state) && value != ceiling ? FLOOR_CLASS : CEILING_CLASS;
            continue;
        }
        if (q->root ? q->root[state] != root : above - value > width)
            q->level[++current] = value;
        q->level[current] = larger(q->level[current], value);
        q->class_of[state] = current;
        root = q->root ? q->root[state] : NONE;
        above = value;
    }
    q->class_of[p->n_states] = ceiling == 0 ? CEILING_CLASS : FLOOR_CLASS;
    q->level[current + 1] = 0;
    return current + 1;
}

/* The bonus also covers the check's own rounding. */
static void add_pair(quotient *q, uint32_t class_id, uint32_t pair, double bonus) {
    sets_writer *out = &q->out;
    uint32_t first = sets_copy_pair(out, q->player->sets, pair, q->class_of);
    uint32_t end = out->sets.rows.n_entries;
    double margin = 2 * CHOSEN_ROW_ERROR + 4 * (end - first + 8) * ROUNDOFF;
    for (uint32_t at = first; at < end; at++) {
        double change = q->level[out->next[at]] - q->level[class_id];
        out->pay[at] = out->next[at] == class_id ? 0 : change + margin * fabs(change) + bonus;
    }
}

static bool pose_quotient(quotient *q, double width, double bonus) {
    const problem *p = &q->player->sets->rows;
    sets_size size = {form_classes(q, width), p->n_pairs, p->n_entries};
    sets_writer *out = &q->out;
    if (!sets_writer_open(out, q->player->sets, size, true))
        return false;
    out->sets.favour = 1;
    out->sets.rows.possible = ANY_VALUE;
    out->sets.rows.ends = true;
    for (uint32_t i = p->n_states; i-- > 0;) {
        uint32_t state = q->order[i], class_id = q->class_of[state];
        if (class_id <= CEILING_CLASS)
            continue;
        while (out->sets.rows.n_states < class_id)
            sets_end_state(out, 0);
        FOR_EACH_PAIR (pair, p, state)
            add_pair(q, class_id, pair, bonus);
    }
    while (out->sets.rows.n_states < size.states)
        sets_end_state(out, 0);
    return true;
}

static bool solve_finite_total(const nature_search *s, control *c, const problem *p, settings how,
                               result *out) {
    bool solved = solve_rows_for_total(s, c, p, how, out);
    for (uint32_t state = 0; solved && state < p->n_states; state++)
        out->refused = isfinite(out->values[state]) ? out->refused : ENDLESS_GAIN_RISKS_LOSS;
    return solved && !out->refused;
}

static double gap_of(const quotient *q, const double *rise) {
    double gap = 0;
    for (uint32_t state = 0; state < q->player->sets->rows.n_states; state++) {
        uint32_t class_id = q->class_of[state];
        gap =
            larger(gap, larger(0, q->level[class_id] - q->player->values[state]) + rise[class_id]);
    }
    return rounded_up(gap);
}

/* With a rise of at least 0, the witness is nowhere below the floor. */
static bool try_witness(control *c, quotient *q, double bonus, double *gap) {
    const row_sets *s = &q->out.sets;
    control inner = *c;
    inner.tolerance = bonus / 16;
    scratch arrays = {0};
    result found = result_new(&arrays, s->rows.n_states);
    general_operator t;
    iterate at = {0};
    bool going = general_operator_open(&t, s, 0, (policy_source){0}) &&
                 iterate_open(&at, t.op, NULL) && !arrays.failed;
    nature_search search = {&inner,         &t, &at, silently(NULL, 1), solve_finite_total,
                            .found = &found};
    if (going)
        copy_chosen_forth(&q->out, t.robust.chosen, q->player->sets, q->player->chosen);
    bool holds = going && search_for_nature(&search);
    going = holds || found.refused;
    for (uint32_t state = 0; holds && state < s->rows.n_states; state++)
        found.values[state] = larger(found.values[state], q->level[FLOOR_CLASS] - q->level[state]);
    if (holds)
        going = check_no_row_improves(s, (split_vector){q->level, found.values}, &holds);
    *gap = going && holds ? gap_of(q, found.values) : INFINITY;
    iterate_close(&at);
    general_operator_close(&t);
    scratch_free(&arrays);
    return going;
}

/* Lowers `*gap` if it can. */
static bool try_classes(control *c, quotient *q, double width, double *gap) {
    double found = INFINITY, bonus = BONUS_A_WIDTH * width;
    bool going = (q->order || (q->order = order_states(q))) && pose_quotient(q, width, bonus) &&
                 try_witness(c, q, bonus, &found);
    problem_free(&q->out.sets.rows);
    *gap = smaller(*gap, found);
    return going;
}

static bool have_end_components(control *c, quotient *q, scratch *owner) {
    const row_sets *s = q->player->sets;
    if (q->root)
        return true;
    uint32_t *root = scratch_new(owner, uint32_t, s->rows.n_states);
    return (q->root = root) && find_robust_end_components(c, s, root);
}

bool bound_lone_player(control *c, const lone_player *player, double target, double *gap) {
    static const double widths[] = {CLASS_WIDTHS};
    size_t n = player->sets->rows.n_states;
    scratch arrays = {0};
    quotient by_value = {.player = player,
                         .class_of = scratch_new(&arrays, uint32_t, n + 1),
                         .level = scratch_new(&arrays, double, n + 3)};
    quotient by_graph = by_value;
    bool going = !arrays.failed;
    *gap = INFINITY;
    for (size_t i = 0; going && i < 2 * (sizeof widths / sizeof *widths); i++) {
        double width = widths[i / 2] * larger(target, LEAST_WITNESS_TARGET);
        if (*gap <= target || *gap < width || control_interrupted(c))
            continue;
        going = i % 2 ? have_end_components(c, &by_graph, &arrays) &&
                            try_classes(c, &by_graph, width, gap)
                      : try_classes(c, &by_value, width, gap);
    }
    mem_free(by_value.order);
    mem_free(by_graph.order);
    scratch_free(&arrays);
    return going;
}
