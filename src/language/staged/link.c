#include "language/staged/link.h"

#include "base/extremes.h"
#include "base/parallel.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define NO_CODE UINT64_MAX
#define CODES_AT_ONCE 256

typedef struct tally {
    double gains, losses;
    uint32_t faulty;
} tally;

typedef struct pass {
    const step_link *link;
    const program *model;
    const flat_space *space;
    tally parts[MOST_RANGES];
} pass;

typedef struct term_range {
    quad high, depth; /* `depth` is the greatest loss */
    quad sum;         /* NaN if an entry is */
} term_range;

ALWAYS_INLINE void add_four(double *reward, const double *term, bool is_first, term_range *found) {
    quad some = *(const quad *)term;
    found->sum += some;
    raise_lanes(&found->high, &some);
    raise_lanes(&found->depth, (quad[]){-some});
    if (!is_first)
        some += *(quad *)reward;
    *(quad *)reward = some;
}

/* Adds the term to the reward, and tallies it. */
ALWAYS_INLINE tally add_term(double *reward, const double *term, size_t count, bool is_first) {
    term_range even = {0}, odd = {0};
    size_t row = 0;
    for (; row + 8 <= count; row += 8) {
        add_four(reward + row, term + row, is_first, &even);
        add_four(reward + row + 4, term + row + 4, is_first, &odd);
    }
    raise_lanes(&even.high, &odd.high);
    raise_lanes(&even.depth, &odd.depth);
    even.sum += odd.sum;
    tally found = {.gains = greatest_lane(&even.high), .losses = greatest_lane(&even.depth)};
    double sum = (even.sum[0] + even.sum[1]) + (even.sum[2] + even.sum[3]);
    for (; row < count; row++) {
        reward[row] = is_first ? term[row] : reward[row] + term[row];
        sum += term[row];
        found.gains = MAX(term[row], found.gains);
        found.losses = MAX(-term[row], found.losses);
    }
    found.faulty = NO_CASE;
    if (isnan(sum) || MAX(found.gains, found.losses) > LIMIT_VALUE)
        for (found.faulty = 0; fabs(term[found.faulty]) <= LIMIT_VALUE;)
            found.faulty++;
    return found;
}

VECTORISED static void add_terms(void *context, range rows) {
    pass *job = context;
    const step_link *link = job->link;
    double *reward = (double *)link->reward.data + rows.begin;
    size_t count = rows.end - rows.begin;
    tally all = {.faulty = NO_CASE};
    for (uint32_t i = 0; i < link->plan->terms.count; i++) {
        const double *term = frame_column(&link->cases, link->plan->terms.items[i]) + rows.begin;
        tally one = i ? add_term(reward, term, count, false) : add_term(reward, term, count, true);
        all.gains += one.gains;
        all.losses += one.losses;
        if (one.faulty != NO_CASE)
            all.faulty = MIN(all.faulty, rows.begin + one.faulty);
    }
    job->parts[rows.slot] = all;
}

bool link_add_up_rewards(step_link *link) {
    uint32_t rows = link->cases.rows, terms = link->plan->terms.count;
    if (!renew(&link->reward, double, terms ? rows : 0))
        return false;
    pass job; /* not zeroed: most of `parts` is never used */
    job.link = link;
    uint32_t ranges = parallel_range(rows, (size_t)rows * terms, add_terms, &job);
    link->gains = link->losses = 0;
    for (const tally *part = job.parts; part < job.parts + ranges; part++) {
        link->gains = MAX(link->gains, part->gains);
        link->losses = MAX(link->losses, part->losses);
        link->faulty = MIN(link->faulty, part->faulty);
    }
    return true;
}

bool link_merge(step_link *link) {
    index_list kept = link->plan->kept;
    uint32_t *target = renew(&link->target, uint32_t, link->cases.rows);
    return target && frame_merge(&link->cases, kept, target, &link->nodes, kept.count);
}

/* `codes` gets the next states of some cases, or NO_CODE where a next value is a fault. */
static void find_codes(const pass *job, uint32_t first, size_t count, uint64_t *codes) {
    const program *model = job->model;
    const uint32_t *column = job->link->plan->kept.items + 1;
    memset(codes, 0, count * sizeof *codes);
    for (uint32_t i = model->first_state; i < model->first_action; i++) {
        const double *position = frame_column(&job->link->cases, *column++) + first;
        uint64_t size = model->variables[i].domain->count;
        for (size_t row = 0; row < count; row++)
            codes[row] = isnan(position[row]) || codes[row] == NO_CODE
                             ? NO_CODE
                             : codes[row] * size + (uint32_t)position[row];
    }
}

static void find_landings(void *context, range rows) {
    pass *job = context;
    const double *done = frame_column(&job->link->cases, job->link->plan->kept.items[0]);
    uint32_t *target = (uint32_t *)job->link->target.data;
    uint32_t n = flat_states(job->space), faulty = NO_CASE;
    bool is_product = !flat_state_codes(job->space);
    uint64_t codes[CODES_AT_ONCE];
    for (uint32_t row = rows.begin; row < rows.end;) {
        size_t count = MIN(CODES_AT_ONCE, rows.end - row);
        find_codes(job, row, count, codes);
        for (const uint64_t *code = codes; code < codes + count; code++, row++) {
            uint32_t next = *code == NO_CODE ? NO_STATE
                            : is_product     ? (uint32_t)*code
                                             : flat_find_state(job->space, *code);
            if (isnan(done[row]) || (done[row] == 0 && next == NO_STATE))
                faulty = MIN(faulty, row);
            target[row] = MIN(next, n) + (done[row] == 0 ? 0 : n);
        }
    }
    job->parts[rows.slot].faulty = faulty;
}

bool link_land(step_link *link, const program *model, const flat_space *space) {
    uint32_t rows = link->cases.rows;
    if (!renew(&link->target, uint32_t, rows))
        return false;
    pass job;
    job.link = link;
    job.model = model;
    job.space = space;
    uint32_t ranges =
        parallel_range(rows, (size_t)rows * link->plan->kept.count, find_landings, &job);
    for (uint32_t slot = 0; slot < ranges; slot++)
        link->faulty = MIN(link->faulty, job.parts[slot].faulty);
    return true;
}

void link_free(step_link *link) {
    draw_table_free(&link->draw);
    buffer_free(&link->cases.cells);
    buffer_free(&link->nodes.cells);
    buffer_free(&link->target);
    buffer_free(&link->reward);
}
