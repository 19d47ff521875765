#include "solver/operator/nature.h"

#include "base/memory.h"
#include "solver/operator/advantage.h"

/* Up to here, sorting is quicker than selecting. */
#define FEW_CANDIDATES 12

/* A ball's centre is rounded too, so more than LEAST_SHARE may be left of what was none. */
#define LEAST_SHARE_OF_BALL (4 * LEAST_SHARE)

bool nature_room_open(nature_room *room, const problem *p) {
    size_t count = p->longest_row;
    double *block = mem_alloc(count, 3 * sizeof(double) + sizeof(candidate));
    *room = (nature_room){0};
    if (block)
        *room = (nature_room){block, block + count, block + 2 * count,
                              (candidate *)(block + 3 * count)};
    return block;
}

void nature_room_close(nature_room *room) {
    mem_free(room->merit);
}

/* The probability that is yet to be handed out, in twice the precision: the last outcome gets what
 * is left, which must be accurate however little that is. */
typedef struct share {
    double high, low;
} share;

ALWAYS_INLINE share plus(share sum, double term) {
    double lost;
    split_sum(sum.high, term, &sum.high, &lost);
    sum.low += lost;
    return sum;
}

typedef struct box {
    const double *lower; /* NULL is zeros */
    const double *upper;
    double least_share;
    double *row;
} box;

ALWAYS_INLINE share after_filling(const box *b, share left, uint32_t at) {
    return plus(b->lower ? plus(left, b->lower[at]) : left, -b->upper[at]);
}

ALWAYS_INLINE bool is_some(const box *b, share left) {
    return left.high + left.low > b->least_share;
}

/* Moves the candidates above `pivot` to the front, and returns their number. */
ALWAYS_INLINE uint32_t partition(candidate *list, uint32_t count, double pivot) {
    uint32_t above = 0;
    for (uint32_t i = 0; i < count; i++) {
        candidate one = list[i];
        list[i] = list[above];
        list[above] = one;
        above += one.merit > pivot;
    }
    return above;
}

ALWAYS_INLINE void sort_best_first(candidate *list, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        candidate one = list[i];
        uint32_t to = i;
        for (; to > 0 && list[to - 1].merit < one.merit; to--)
            list[to] = list[to - 1];
        list[to] = one;
    }
}

/* Quickselect, by weight, until few candidates are left or all are equal. */
ALWAYS_INLINE void fill_in_order(const box *b, candidate *list, uint32_t count, share left) {
    for (uint32_t draw = count; count > FEW_CANDIDATES;) {
        draw = draw * 1664525 + 1013904223;
        double pivot = list[(uint64_t)draw * count >> 32].merit;
        uint32_t above = partition(list, count, pivot);
        above = above ? above : partition(list, count, nextafter(pivot, -INFINITY));
        if (above == 0 || above == count)
            break;
        share rest = left;
        for (uint32_t i = 0; i < above; i++)
            rest = after_filling(b, rest, list[i].at);
        if (!is_some(b, rest)) {
            count = above;
            continue;
        }
        for (uint32_t i = 0; i < above; i++)
            b->row[list[i].at] = b->upper[list[i].at];
        left = rest;
        list += above;
        count -= above;
    }
    sort_best_first(list, count);
    for (uint32_t i = 0; i < count && is_some(b, left); i++) {
        uint32_t at = list[i].at;
        share all = plus(left, b->row[at]);
        b->row[at] = smaller(b->upper[at], all.high + all.low);
        left = after_filling(b, left, at);
    }
}

static void fill(const box *b, const nature_room *room, uint32_t length, share left) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < length; i++) {
        b->row[i] = b->lower ? b->lower[i] : 0;
        left = b->lower ? plus(left, -b->lower[i]) : left;
        room->candidates[count] = (candidate){room->merit[i], i};
        count += b->upper[i] > b->row[i];
    }
    fill_in_order(b, room->candidates, count, left);
}

/* The best outcome that can gain probability, and the worst that can lose some. */
ALWAYS_INLINE interval best_move(const box *b, const double *merit, uint32_t length) {
    static const double barred[2] = {INFINITY, 0}; /* a table, since a branch cannot be predicted */
    interval move = {INFINITY, -INFINITY};
    for (uint32_t i = 0; i < length; i++) {
        move.high = larger(move.high, merit[i] - barred[b->row[i] < b->upper[i]]);
        move.low = smaller(move.low, merit[i] + barred[b->row[i] > (b->lower ? b->lower[i] : 0)]);
    }
    return move;
}

ALWAYS_INLINE bool is_indifferent(indifference doubt, interval move, double *forgone) {
    double gain = move.high - move.low;
    if (gain > smaller(doubt.absolute, doubt.relative * larger(fabs(move.low), fabs(move.high))))
        return false;
    *forgone = larger(*forgone, gain);
    return true;
}

static bool improve_in_ball(const row_sets *s, uint32_t pair, const nature_room *room,
                            indifference doubt, double *row, double *forgone) {
    const double *centre = s->rows.probability + s->rows.first_entry[pair], *merit = room->merit;
    uint32_t length = row_length(&s->rows, pair), best = 0, raised = NONE;
    double shift = s->shift[pair], top = merit[0], lost = 0;
    for (uint32_t i = 0; i < length; i++) {
        best = merit[i] > top ? i : best;
        top = larger(top, merit[i]);
        raised = row[i] > centre[i] ? i : raised;
        room->upper[i] = centre[i];
    }
    box b = {NULL, room->upper, smaller(LEAST_SHARE_OF_BALL, shift / 1024), NULL};
    b.row = row;
    raised = raised == NONE ? best : raised;
    room->upper[raised] += shift;
    if (is_indifferent(doubt, (interval){merit[raised], top}, &lost) &&
        is_indifferent(doubt, best_move(&b, merit, length), &lost)) {
        *forgone = larger(*forgone, 2 * lost);
        return false;
    }
    share total = {0};
    for (uint32_t i = 0; i < length; i++)
        total = plus(total, centre[i]);
    room->upper[raised] = centre[raised];
    room->upper[best] += shift;
    fill(&b, room, length, total);
    return true;
}

bool nature_improve(const row_sets *s, uint32_t pair, const nature_room *room, indifference doubt,
                    double *row, double *forgone) {
    uint32_t first = s->rows.first_entry[pair], length = row_length(&s->rows, pair);
    if (s->shift)
        return s->shift[pair] > 0 && improve_in_ball(s, pair, room, doubt, row, forgone);
    box b = {s->lower + first, s->upper + first, LEAST_SHARE, row};
    if (is_indifferent(doubt, best_move(&b, room->merit, length), forgone))
        return false;
    fill(&b, room, length, (share){1, 0});
    return true;
}

best_merit nature_best_merit(const row_sets *s, uint32_t pair, const nature_room *room) {
    uint32_t length = row_length(&s->rows, pair);
    double forgone = 0;
    memcpy(room->row, s->rows.probability + s->rows.first_entry[pair], length * sizeof(double));
    nature_improve(s, pair, room, (indifference){0}, room->row, &forgone);
    best_merit found = {0};
    for (uint32_t i = 0; i < length; i++) {
        found.mean += room->row[i] * room->merit[i];
        found.size += room->row[i] * fabs(room->merit[i]);
    }
    return found;
}
