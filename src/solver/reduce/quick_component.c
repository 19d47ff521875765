#include "solver/reduce/quick_component.h"

#include "solver/certify/certify.h"
#include "solver/fetch.h"
#include "solver/graph/attractor.h"
#include "solver/reduce/closure.h"
#include "solver/search/gauss_seidel.h"
#include "solver/tuning.h"

#include <sys/param.h>

/* ---- Whether to try */

/* Nothing is earned, and all ways out lead to one `*worth`. Sets `*beyond` if so. */
static bool only_graph_matters(const quick_solver *q, const uint32_t *states, uint32_t count,
                               double *worth, boundary *beyond) {
    const problem *p = q->whole;
    *worth = NAN;
    for (uint32_t i = count; i-- > 0;) {
        if (i >= FETCH_DISTANCE)
            fetch_rows_ahead(p, states + i, -1);
        FOR_EACH_PAIR (pair, p, states[i]) {
            if (p->reward[pair] != 0 || slack_of(p, pair) != 0)
                return false;
            FOR_EACH_ENTRY (entry, p, pair) {
                if (q->known->mark[p->next[entry]] == NONE)
                    continue;
                known_value next = known_at(q->known, p->next[entry]);
                if (next.high != *worth && !isnan(*worth))
                    return false;
                *worth = next.high;
                boundary_add(beyond, next);
            }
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
    double worth;
    return entries < (is_main ? MOSTLY_DETERMINISTIC : SMALL_WIDTH) * pairs ||
           only_graph_matters(q, states, count, &worth, &(boundary){0});
}

/* Any member can reach a way out, so a policy that always heads for one is sure of the gain. */
bool quick_settle_in_place(quick_solver *q, const uint32_t *states, uint32_t count) {
    const problem *p = q->whole;
    boundary beyond = {0};
    double worth;
    if (count <= GROUP_STATES || count < p->n_states / MAIN_GROUP_PARTS ||
        !only_graph_matters(q, states, count, &worth, &beyond) ||
        !(worth > 0 && worth < LARGEST_VALUE))
        return true;
    scratch arrays = {0};
    uint32_t *distance = scratch_zero(&arrays, uint32_t, p->n_states + (size_t)1);
    uint32_t *listed = scratch_new(&arrays, uint32_t, p->n_states);
    for (uint32_t i = 0; distance && i < count; i++)
        distance[states[i]] = NONE;
    bool found = !arrays.failed && find_near_attractor(p, NULL, distance, q->chosen, listed);
    for (uint32_t i = 0; found && i < count; i++)
        make_known(q->known, states[i], (known_value){worth, 0, rounded_up(beyond.error)});
    note_method(q->control, MDPD_METHOD_BEST_EXITS);
    scratch_free(&arrays);
    return found;
}

/* ---- The copy */

void quick_free(quick_solver *q) {
    mixed_sweeps_free(&q->mixed);
    scratch_free(&q->owned);
    q->room_for_states = q->room_for_pairs = q->room_for_entries = 0;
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
    size_t used_pairs = pairs, used_entries = entries;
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
    q->usable = scratch_new(&q->owned, bool, MAX(pairs, n));
    parallel_touch(q->first_entry, used_pairs * sizeof *q->first_entry);
    parallel_touch(q->reward, used_pairs * sizeof *q->reward);
    parallel_touch(q->next, used_entries * sizeof *q->next);
    parallel_touch(q->probability, used_entries * sizeof *q->probability);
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

static bool is_free(const quick_solver *q) {
    return q->rewards.low == 0 && q->rewards.high == 0;
}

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
    return (precision){relative, settles_each_state(q->control) ? LEAST_QUANTUM : relative * size};
}

static estimate list_unsure(quick_solver *q, double share) {
    estimate guess = {&q->part, q->unsure, 0, q->values, q->choice, precision_for(q, share)};
    for (uint32_t member = q->n_members; member-- > 0;)
        if (!q->is_sure[member])
            q->choice[q->unsure[guess.count++] = member] = q->first_pair[member];
    return guess;
}

/* Sets `*sign` to that of all values, if they have one and no loop earns nothing; else to 0. Small
 * models are left to plain sweeps, which get their last digits right. So is a model that is
 * mostly one component of costs: those give up sooner, and it suits a best-first guess. */
static bool find_sign_for_mixing(quick_solver *q, const estimate *guess, interval ends,
                                 double *sign) {
    const problem *p = &q->part;
    interval all = widened(widened(q->rewards, ends.low), ends.high);
    bool is_small = guess->count <= TINY_COMPONENT || q->whole->n_states <= GROUP_STATES;
    bool is_maze = q->rewards.low < 0 && guess->count > q->whole->n_states / 2;
    *sign = is_small || is_maze ? 0 : all.low == 0 ? 1 : all.high == 0 ? -1 : 0;
    if (*sign == 0 || (*sign < 0 && is_free(q))) /* then those that can stay are sure */
        return true;
    bool *idles = memset(q->usable, false, p->n_states + (size_t)1);
    for (uint32_t i = 0; i < guess->count; i++)
        idles[guess->states[i]] = true;
    if (!keep_closed(p, SOME_FREE_PAIR, NULL, idles))
        return false;
    *sign = memchr(idles, true, q->n_members) ? 0 : *sign;
    return true;
}

static void start_at(const estimate *guess, double value) {
    for (uint32_t i = 0; i < guess->count; i++)
        guess->values[guess->states[i]] = value;
}

static void copy_into_witnesses(const quick_solver *q) {
    memcpy(q->upper, q->values, q->part.n_states * sizeof *q->values);
    memcpy(q->lower, q->values, q->part.n_states * sizeof *q->values);
}

/* `relative` is the error that a value may have, as a share of its own size. */
static void take_if_proven(quick_solver *q, const estimate *guess, witnesses found, unsigned passes,
                           double share, double relative) {
    if (!widen_into_witnesses(guess, passes + SPARE_WIDENINGS, found))
        return;
    double size = largest_size(q), allowed = share * control_target(q->control, size);
    bool is_close = size < LARGEST_VALUE;
    for (uint32_t i = 0; i < guess->count; i++) {
        uint32_t member = guess->states[i];
        double value = q->values[member];
        q->upper[member] = larger(q->upper[member] - value, value - q->lower[member]);
        is_close &= q->upper[member] <= smaller(relative * fabs(value) + NEGLIGIBLE, allowed);
    }
    for (uint32_t i = 0; is_close && i < guess->count; i++)
        take_member(q, guess->states[i], q->upper[guess->states[i]]);
    if (is_close)
        note_method(q->control, MDPD_METHOD_GAUSS_SEIDEL);
}

static bool settle_by_sweeps(quick_solver *q, interval ends, allowance share) {
    estimate guess = list_unsure(q, share.aim);
    witnesses found = {q->upper, q->lower, {q->is_sure, q->usable}};
    double sign;
    if (!find_sign_for_mixing(q, &guess, ends, &sign))
        return false;
    if (sign == 0) {
        /* Sweeps that only rise, or only fall, cannot be held up by a loop that earns nothing. */
        start_at(&guess, (is_free(q) ? ends.high : q->rewards.high) > 0 ? ends.low : ends.high);
        unsigned sweeps = gauss_seidel_converge(q->control, &guess);
        copy_into_witnesses(q);
        if (sweeps)
            take_if_proven(q, &guess, found, sweeps, share.most, INFINITY);
        return true;
    }
    /* From below where a bound is known, since values that are too high reward a long delay. */
    start_at(&guess, q->rewards.low == 0 ? ends.low : ends.high);
    copy_into_witnesses(q);
    guess.within = (precision){larger(guess.within.relative / MIXED_QUANTA, LEAST_MIXED_QUANTUM),
                               LEAST_QUANTUM};
    sweeping_outcome outcome = mixed_sweeps_solve(&q->mixed, q->control, &guess, sign, found);
    if (outcome == SWEEPS_SETTLED)
        take_if_proven(q, &guess, found, 0, share.most,
                       settles_each_state(q->control) ? STATE_ACCURACY : INFINITY);
    return outcome != SWEEPS_NO_MEMORY;
}

bool quick_solve(quick_solver *q, allowance share) {
    interval ends = {INFINITY, -INFINITY};
    for (uint32_t state = q->n_members; state < q->part.n_states; state++)
        ends = q->values[state] > -INFINITY ? widened(ends, q->values[state]) : ends;
    if (q->has_noise || !(ends.high < LARGEST_VALUE))
        return true;
    if (!is_free(q))
        memset(q->is_sure, false, q->n_members);
    else if (!settle_by_graph(q, ends.high))
        return false;
    return ends.high == -INFINITY || !memchr(q->is_sure, false, q->n_members) ||
           settle_by_sweeps(q, ends, share);
}
