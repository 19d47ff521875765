#include "language/staged/frame.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/vector.h"
#include "language/hash.h"
#include "model/column.h"

#include <stdatomic.h>
#include <sys/param.h>

enum {
    BLOCK = 512, /* rows that are computed at a time, and so the length of a clock value's column */
    WORK_BETWEEN_CHECKS = 1 << 27, /* operations */
    SLOTS_A_GROUP = 4,             /* or more, since each collision is a mispredicted branch */
    LEAST_SLOTS = 1024
};

bool frame_resize(frame *of, uint32_t rows, uint32_t columns) {
    of->rows = rows;
    of->stride = lanes_padded(rows);
    return renew(&of->cells, double, of->stride *columns);
}

void frame_pad(const frame *of, uint32_t column) {
    double *cells = frame_column(of, column);
    for (size_t row = of->rows; row < of->stride; row++)
        cells[row] = cells[row - 1];
}

typedef struct gathering {
    const frame *to, *from;
    index_list columns;
    const uint32_t *rows;
} gathering;

static void gather_rows(void *context, range part) {
    const gathering *job = context;
    for (uint32_t i = 0; i < job->columns.count; i++) {
        const double *from = frame_column(job->from, job->columns.items[i]);
        double *to = frame_column(job->to, i);
        for (uint32_t row = part.begin; row < part.end; row++)
            to[row] = from[job->rows[row]];
    }
}

void frame_gather(const frame *to, const frame *from, index_list columns, const uint32_t *rows) {
    parallel_range(to->rows, (size_t)to->rows * columns.count, gather_rows,
                   &(gathering){to, from, columns, rows});
    for (uint32_t i = 0; i < columns.count; i++)
        frame_pad(to, i);
}

/* ---- Computing. */

typedef struct computation {
    const frame *of;
    const routine *work;
    const double *clock;
    size_t first_block;
    atomic_bool out_of_memory;
} computation;

static void compute_blocks(void *context, range blocks) {
    computation *job = context;
    const routine *work = job->work;
    size_t lanes = MIN(BLOCK, job->of->stride), n_inputs = work->columns.count + work->clock.count;
    size_t n_columns = n_inputs + work->outputs.count;
    double *scratch =
        mem_new(double, n_columns + work->clock.count * lanes + kernel_scratch(work->code));
    if (!scratch) {
        job->out_of_memory = true;
        return;
    }
    double **columns = (double **)scratch, *spare = scratch + n_columns;
    for (uint32_t i = 0; i < work->clock.count; i++, spare += lanes) {
        columns[work->columns.count + i] = spare;
        for (size_t lane = 0; lane < lanes; lane++)
            spare[lane] = job->clock[work->clock.items[i]];
    }
    for (size_t block = blocks.begin; block < blocks.end; block++) {
        size_t row = (job->first_block + block) * BLOCK;
        for (uint32_t i = 0; i < work->columns.count; i++)
            columns[i] = frame_column(job->of, work->columns.items[i]) + row;
        for (uint32_t i = 0; i < work->outputs.count; i++)
            columns[n_inputs + i] = frame_column(job->of, work->outputs.items[i]) + row;
        kernel_run(work->code, (const double *const *)columns, columns + n_inputs,
                   MIN(BLOCK, job->of->stride - row), spare);
    }
    mem_free(scratch);
}

bool frame_compute(const frame *of, const routine *work, const double *clock, const watch *limits,
                   mdpd_error *error) {
    if (!work->code)
        return true;
    computation job = {of, work, clock, 0, false};
    size_t blocks = howmany(of->rows, BLOCK);
    size_t block_work = MIN(BLOCK, of->stride) * kernel_length(work->code);
    while (job.first_block < blocks) {
        size_t count = MIN(blocks - job.first_block, howmany(WORK_BETWEEN_CHECKS, block_work));
        parallel_range(count, count * block_work, compute_blocks, &job);
        if (job.out_of_memory)
            return fail_memory(error);
        if ((job.first_block += count) < blocks && !watch_goes_on(limits, error))
            return false;
    }
    return true;
}

/* ---- Merging, by a hash table with linear probing. Keys are compared as bits, so that faults
 * equal each other. */

typedef struct merger {
    const frame *from;
    index_list keys;
    uint32_t *slots; /* 1 + a group, or 0 */
    size_t n_slots;  /* a power of two */
    uint32_t n_groups;
    uint32_t *first; /* the first row of each group */
    uint64_t *held;  /* the keys of each group, side by side */
} merger;

/* The slot of the group with these keys, or the empty one where it belongs. */
ALWAYS_INLINE uint32_t *slot_of(const merger *job, const uint64_t *keys, size_t n_keys) {
    for (size_t at = hash_words(keys, n_keys) >> (64 - __builtin_ctzll(job->n_slots));;
         at = (at + 1) & (job->n_slots - 1)) {
        uint64_t differ = 0;
        for (size_t key = 0; job->slots[at] && key < n_keys; key++)
            differ |= keys[key] ^ job->held[(job->slots[at] - 1) * n_keys + key];
        if (!differ)
            return &job->slots[at];
    }
}

static bool grow_table(merger *job, size_t n_slots) {
    size_t room = n_slots / SLOTS_A_GROUP, n_keys = job->keys.count;
    mem_free(job->slots);
    if (!(job->slots = mem_new_zero(uint32_t, job->n_slots = n_slots)) ||
        !resize_column(job->first, room) || !resize_column(job->held, room * n_keys))
        return false;
    for (uint32_t group = 0; group < job->n_groups; group++)
        *slot_of(job, job->held + group * n_keys, n_keys) = group + 1;
    return true;
}

/* Goes on from `row` until the table is full, and returns the row that it got to. The place after
 * the last group holds the keys that are being looked up. */
ALWAYS_INLINE uint32_t group_rows(merger *shared, uint32_t row, uint32_t *restrict group,
                                  size_t n_keys) {
    merger job = *shared;
    const frame from = *job.from;
    for (; row < from.rows && job.n_groups < job.n_slots / SLOTS_A_GROUP; row++) {
        uint64_t *keys = job.held + job.n_groups * n_keys;
        for (size_t key = 0; key < n_keys; key++)
            keys[key] = bits_of(frame_column(&from, job.keys.items[key])[row]);
        uint32_t *slot = slot_of(&job, keys, n_keys);
        if (!*slot) {
            job.first[job.n_groups++] = row;
            *slot = job.n_groups;
        }
        group[row] = *slot - 1;
    }
    shared->n_groups = job.n_groups;
    return row;
}

static bool find_groups(merger *job, uint32_t *group) {
    size_t n_keys = job->keys.count;
    for (uint32_t row = 0; row < job->from->rows;) {
        if (!grow_table(job, job->n_slots ? 4 * job->n_slots : LEAST_SLOTS))
            return false;
        row = n_keys == 1   ? group_rows(job, row, group, 1)
              : n_keys == 2 ? group_rows(job, row, group, 2)
                            : group_rows(job, row, group, n_keys);
    }
    return true;
}

bool frame_merge(const frame *from, index_list keys, uint32_t *group, frame *merged,
                 uint32_t columns) {
    merger job = {.from = from, .keys = keys};
    bool done = find_groups(&job, group) && frame_resize(merged, job.n_groups, columns);
    if (done)
        frame_gather(merged, from, keys, job.first);
    mem_free(job.slots);
    mem_free(job.first);
    mem_free(job.held);
    return done;
}
