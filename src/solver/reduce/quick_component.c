#include "solver/reduce/quick_component.h"

#include "solver/certify/certify.h"
#include "solver/fetch.h"
#include "solver/graph/attractor.h"
#include "solver/reduce/closure.h"
#include "solver/search/gauss_seidel.h"
#include "solver/tuning.h"

#include <sys/param.h>

/* ---- Whether to try */

static bool only_graph_matters(const quick_solver *q, const uint32_t *states, uint32_t count) {
    const problem *p = q->whole;
    double worth = NAN;
    for (uint32_t i = count; i-- > 0;)
        FOR_EACH_PAIR (pair, p, states[i]) {
            if (p->reward[pair] != 0)
                return false;
            FOR_EACH_ENTRY (entry, p, pair) {
                known_value next = known_at(q->known, p->next[entry]);
                worth = is_known(next) && isnan(worth) ? next.high : worth;
                if (is_known(next) && next.high != worth)
                    return false;
            }
        }
    return true;
}

bool quick_is_promising(const quick_solver *q, const uint32_t *states, uint32_t count) {
    const problem *p = q->whole;
    if (count <= TINY_COMPONENT)
        return true;
    double pairs = 0, entries = 0;
    for (uint32_t i = 0; i < count; i += count / SMALL_COMPONENT + 1) {
        pairs += p->first_pair[states[i] + 1] - p->first_pair[states[i]];
        entries += first_entry_of(p, states[i] + 1) - first_entry_of(p, states[i]);
    }
    bool is_main = count >= p->n_states / MAIN_GROUP_PARTS;
    return entries < (is_main ? MOSTLY_DETERMINISTIC : SMALL_WIDTH) * pairs ||
           only_graph_matters(q, states, count);
}

/* ---- The copy */

void quick_free(quick_solver *q) {
    scratch_free(&q->owned);
    q->room_for_states = q->room_for_pairs = q->room_for_entries = 0;
}

static size_t grown(size_t room, size_t wanted) {
    return wanted <= room ? room : MAX(wanted, 2 * room);
}

static bool make_room(quick_solver *q, const uint32_t *states, uint32_t count) {
    const problem *p = q->whole;
    size_t pairs = 1, entries = ENTRY_PADDING;
    for (uint32_t i = 0; i < count; i++) {
        pairs += p->first_pair[states[i] + 1] - p->first_pair[states[i]];
        entries += first_entry_of(p, states[i] + 1) - first_entry_of(p, states[i]);
    }
    size_t n = MIN(entries, p->n_states) + 2; /* each member has an entry that stays inside */
    if (n <= q->room_for_states && pairs <= q->room_for_pairs && entries <= q->room_for_entries)
        return true;
    n = q->room_for_states = grown(q->room_for_states, n);
    pairs = q->room_for_pairs = grown(q->room_for_pairs, pairs);
    entries = q->room_for_entries = grown(q->room_for_entries, entries);
    scratch_free(&q->owned);
    q->part = problem_borrow(p);
    q->part.ends = true;
    q->part.rows_sorted = false;
    q->part.reward_is_noise = NULL;
    q->part.first_pair = q->first_pair = scratch_new(&q->owned, uint32_t, n);
    q->part.first_entry = q->first_entry = scratch_new(&q->owned, uint32_t, pairs);
    q->part.next = q->next = scratch_new(&q->owned, uint32_t, entries);
    q->part.probability = q->probability = scratch_new(&q->owned, double, entries);
    q->part.reward = q->reward = scratch_new(&q->owned, double, pairs);
    q->part.worth = q->values = scratch_new(&q->owned, double, n);
    q->upper = scratch_new(&q->owned, double, n);
    q->lower = scratch_new(&q->owned, double, n);
    q->choice = scratch_new(&q->owned, uint32_t, n);
    q->unsure = scratch_new(&q->owned, uint32_t, n);
    q->distance = scratch_new(&q->owned, uint32_t, n);
    q->is_sure = scratch_new(&q->owned, bool, n);
    q->usable = scratch_new(&q->owned, bool, pairs);
    return !q->owned.failed;
}

/* Lists the boundary as it meets it. */
static void copy_members(quick_solver *q, uint32_t *index, uint32_t *listed) {
    const problem p = *q->whole;
    uint32_t count = q->n_members, n_states = count, n_pairs = 0, n_entries = 0;
    uint32_t *first_entry = q->first_entry, *next = q->next;
    double *probability = q->probability, *reward = q->reward;
    interval rewards = {0};
    bool has_noise = false;
    for (uint32_t member = 0; member < count; member++) {
        if (member + FETCH_DISTANCE < count)
            fetch_rows_ahead(&p, listed + member, 1);
        uint32_t pair = p.first_pair[listed[member]], last = p.first_pair[listed[member] + 1];
        uint32_t entry = p.first_entry[pair], end = p.first_entry[last];
        for (q->first_pair[member] = n_pairs; pair < last; pair++) {
            first_entry[n_pairs] = n_entries + (p.first_entry[pair] - entry);
            rewards = widened(rewards, reward[n_pairs++] = p.reward[pair]);
            has_noise |= p.reward_is_noise && p.reward_is_noise[pair];
        }
        for (; entry < end; entry++) {
            uint32_t state = listed[n_states] = p.next[entry], place = index[state];
            next[n_entries] = index[state] = MIN(place, n_states);
            n_states += place == NONE;
            probability[n_entries++] = p.probability[entry];
        }
    }
    q->part.n_states = n_states;
    q->part.n_pairs = q->first_pair[n_states] = n_pairs;
    q->part.n_entries = q->first_entry[n_pairs] = n_entries;
    q->rewards = rewards;
    q->has_noise = has_noise;
}

bool quick_load(quick_solver *q, const uint32_t *states, uint32_t count, uint32_t *index,
                uint32_t *listed) {
    if (!make_room(q, states, count))
        return false;
    q->listed = listed;
    q->n_members = count;
    for (uint32_t member = 0; member < count; member++)
        index[listed[member] = states[count - 1 - member]] = member;
    copy_members(q, index, listed);
    q->beyond = (boundary){0};
    for (uint32_t state = count; state < q->part.n_states; state++) {
        q->first_pair[state] = q->part.n_pairs;
        q->values[state] = q->known->high[listed[state]];
        boundary_add(&q->beyond, known_at(q->known, listed[state]));
    }
    for (uint32_t state = 0; state < q->part.n_states; state++)
        index[listed[state]] = NONE;
    return true;
}

static void take_member(const quick_solver *q, uint32_t member, double own_error) {
    uint32_t state = q->listed[member];
    make_known(q->known, state,
               (known_value){q->values[member], 0, rounded_up(own_error + q->beyond.error)});
    q->chosen[state] = q->whole->first_pair[state] + (q->choice[member] - q->first_pair[member]);
}

/* ---- By the graph. With no rewards, no state is worth more than the best that it can end with. */

static bool any_is_sure(const quick_solver *q) {
    return memchr(q->is_sure, true, q->n_members);
}

/* Every member may be sure to end with `worth`. */
static void aim_at(quick_solver *q, double worth) {
    for (uint32_t state = 0; state < q->part.n_states; state++)
        q->is_sure[state] = state < q->n_members || q->values[state] == worth;
    q->is_sure[q->part.n_states] = false;
}

/* Keeps the sure members that can reach the sure boundary. Sets `*kept_all` if that is each. */
static bool keep_arriving(quick_solver *q, bool *kept_all) {
    const problem p = q->part;
    bool *is_sure = q->is_sure, *usable = q->usable;
    if (memchr(is_sure, false, p.n_states))
        for (uint32_t state = 0; state < q->n_members; state++)
            FOR_EACH_PAIR (pair, &p, state)
                usable[pair] = is_sure[state] && stays_inside(&p, pair, is_sure);
    else
        memset(usable, true, p.n_pairs);
    for (uint32_t state = 0; state <= p.n_states; state++)
        q->distance[state] = state >= q->n_members && is_sure[state] ? 0 : NONE;
    if (!find_near_attractor(&p, usable, q->distance, q->choice, q->unsure))
        return false;
    *kept_all = true;
    for (uint32_t state = 0; state < q->n_members; state++) {
        *kept_all &= !is_sure[state] || q->distance[state] != NONE;
        is_sure[state] = q->distance[state] != NONE;
    }
    return true;
}

/* A gain must be collected, so staying for ever will not do. It gives up where that takes long to
 * settle, since few states are sure then. */
static bool find_sure_of_gain(quick_solver *q, double gain) {
    bool settled = false;
    aim_at(q, gain);
    for (int round = 0; !settled && round < PLAIN_COMPONENT_ROUNDS &&
                        try_to_keep_closed(&q->part, q->is_sure, q->unsure) && any_is_sure(q);
         round++)
        if (!keep_arriving(q, &settled))
            return false;
    if (!settled)
        memset(q->is_sure, false, q->n_members);
    return true;
}

static bool keep_to(quick_solver *q, double worth) {
    aim_at(q, worth);
    return (q->n_members <= SMALL_COMPONENT &&
            try_to_keep_closed(&q->part, q->is_sure, q->unsure)) ||
           keep_closed(&q->part, SOME_PAIR, NULL, q->is_sure);
}

/* Staying is worth 0. Where no member can, the run is sure to leave, by whatever pairs. */
static bool find_sure_of_least_loss(quick_solver *q, double *best) {
    if (!keep_to(q, 0))
        return false;
    if (any_is_sure(q))
        *best = 0;
    else if (*best < 0 && *best > -INFINITY && !keep_to(q, *best))
        return false;
    for (uint32_t state = 0; state < q->n_members; state++)
        for (q->choice[state] = q->first_pair[state];
             q->is_sure[state] && !stays_inside(&q->part, q->choice[state], q->is_sure);)
            q->choice[state]++;
    return true;
}

static bool settle_by_graph(quick_solver *q, double best) {
    if (!(best > 0 ? find_sure_of_gain(q, best) : find_sure_of_least_loss(q, &best)))
        return false;
    for (uint32_t member = 0; member < q->n_members; member++)
        if (q->is_sure[member]) {
            q->values[member] = best;
            take_member(q, member, 0);
            note_method(q->control, MDPD_METHOD_BEST_EXITS);
        }
    return true;
}

/* ---- By sweeps */

static double largest_size(const quick_solver *q) {
    double size = q->beyond.magnitude;
    for (uint32_t member = 0; member < q->n_members; member++)
        size = larger(size, fabs(q->values[member]));
    return size;
}

/* The finest that is asked of a value, and by default also of each relative to its own size. */
static precision precision_for(const quick_solver *q, double share) {
    double size = larger(q->beyond.magnitude, larger(q->rewards.high, -q->rewards.low));
    double relative = share * control_target(q->control, size) / (size * QUANTA_IN_A_BOUND);
    if (q->whole->n_states <= GROUP_STATES) /* where the last digits cost next to nothing */
        relative = 0;
    relative = clamped(relative, (interval){2 * ROUNDOFF, STATE_ACCURACY / QUANTA_IN_A_BOUND});
    return (precision){relative,
                       settles_each_state(q->control) ? NEGLIGIBLE / 1e6 : relative * size};
}

static void settle_by_sweeps(quick_solver *q, double start, double share) {
    estimate guess = {&q->part, q->unsure, 0, q->values, q->choice, precision_for(q, share)};
    for (uint32_t member = q->n_members; member-- > 0;)
        if (!q->is_sure[member]) {
            q->values[q->unsure[guess.count++] = member] = start;
            q->choice[member] = q->first_pair[member];
        }
    unsigned sweeps = gauss_seidel_converge(q->control, &guess);
    witnesses found = {q->upper, q->lower, q->is_sure};
    if (!sweeps || !widen_into_witnesses(&guess, sweeps + SPARE_WIDENINGS, found))
        return;
    double size = largest_size(q), allowed = share * control_target(q->control, size);
    bool is_close = size < LARGEST_VALUE;
    for (uint32_t i = 0; i < guess.count; i++) {
        uint32_t member = q->unsure[i];
        double value = q->values[member];
        q->upper[member] = larger(q->upper[member] - value, value - q->lower[member]);
        is_close &= q->upper[member] <= allowed;
    }
    for (uint32_t i = 0; is_close && i < guess.count; i++)
        take_member(q, q->unsure[i], q->upper[q->unsure[i]]);
    if (is_close)
        note_method(q->control, MDPD_METHOD_GAUSS_SEIDEL);
}

bool quick_solve(quick_solver *q, double share) {
    interval ends = {INFINITY, -INFINITY};
    for (uint32_t state = q->n_members; state < q->part.n_states; state++)
        ends = q->values[state] > -INFINITY ? widened(ends, q->values[state]) : ends;
    if (q->has_noise || !(ends.high < LARGEST_VALUE))
        return true;
    bool is_free = q->rewards.low == 0 && q->rewards.high == 0;
    if (!is_free)
        memset(q->is_sure, false, q->n_members);
    else if (!settle_by_graph(q, ends.high))
        return false;
    /* Sweeps that only rise, or only fall, cannot be held up by a loop that earns nothing. */
    bool rises = is_free ? ends.high > 0 : q->rewards.high > 0;
    if (ends.high > -INFINITY && memchr(q->is_sure, false, q->n_members))
        settle_by_sweeps(q, rises ? ends.low : ends.high, share);
    return true;
}
