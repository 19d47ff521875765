/* The list is cut into pieces, which are first measured and then written in their places, on all
 * cores. Neighbouring states mostly share an action, and such a run is copied in bulk. */
#include "formats/answer/long_policy.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/vector.h"

#include <sys/param.h>

enum {
    LEAST_USES_OF_AN_ACTION = 16, /* for its text to be worth keeping */
    ROWS_IN_A_PIECE = 4096,
    GROUP = 16,     /* actions that are compared at once */
    ROWS_A_UNIT = 8 /* of parallel_range's work */
};

/* An action's JSON with a comma after it, in one piece that is quick to copy. */
typedef struct action_text {
    char text[31];
    unsigned char length;
} action_text;

typedef struct policy_text {
    const answer_parts *whole;
    const member_data *data;
    action_text *texts; /* by action + 1, so that MDPD_NO_ACTION is first */
    size_t pieces_a_stage;
    size_t *ends; /* of each piece: first its length, and then its end in `text` */
    char *text;   /* NULL while measuring */
} policy_text;

static bool make_texts(policy_text *job) {
    label_space actions = job->whole->actions;
    writer one = {.limit = SIZE_MAX - 1};
    bool fits = (job->texts = mem_new_zero(action_text, actions.count + (size_t)1));
    for (size_t i = 0; fits && i <= actions.count; i++) {
        one.bytes.length = 0;
        write_label_at(&one, actions.set, (uint32_t)i - 1);
        write_raw(&one, span_of(","));
        if ((fits = !one.out_of_memory && one.bytes.length <= sizeof job->texts->text))
            memcpy(job->texts[i].text, one.bytes.data, job->texts[i].length = one.bytes.length);
    }
    buffer_free(&one.bytes);
    return fits;
}

/* How many of the actions are the first one, in whole groups. */
ALWAYS_INLINE size_t run_length(const uint32_t *actions, size_t count) {
    size_t run = 0;
    for (uint32_t differ = 0; run + GROUP <= count; run += GROUP) {
        for (size_t i = 0; i < GROUP; i++)
            differ |= actions[run + i] ^ actions[0];
        if (differ)
            break;
    }
    return run;
}

static void repeat(char *to, const action_text *one, size_t bytes) {
    memcpy(to, one->text, one->length);
    for (size_t done = one->length; done < bytes; done *= 2)
        memcpy(to + done, to, MIN(done, bytes - done));
}

/* Returns their length, and writes them too unless `to` is NULL. A whole action_text is copied only
 * where it stays within `room`, since the next piece may be another thread's. */
ALWAYS_INLINE size_t put_actions(const action_text *texts, const uint32_t *actions, size_t count,
                                 char *to, size_t room) {
    size_t length = 0;
    for (size_t row = 0; row < count;) {
        size_t run = run_length(actions + row, count - row);
        const action_text *one = &texts[(uint32_t)(actions[row] + 1)];
        if (to && run)
            repeat(to + length, one, run * one->length);
        length += run * one->length;
        row += run;
        for (size_t end = MIN(row + GROUP, count); row < end; row++, length += one->length) {
            one = &texts[(uint32_t)(actions[row] + 1)];
            if (to && length + sizeof *one <= room)
                memcpy(to + length, one, sizeof *one);
            else if (to)
                memcpy(to + length, one->text, one->length);
        }
    }
    return length;
}

/* A stage is its list and a comma: "[a,b," and then "c],". */
VECTORISED static void put_pieces(void *context, range pieces) {
    const policy_text *job = context;
    const answer_parts *whole = job->whole;
    uint32_t picked[ROWS_IN_A_PIECE];
    for (size_t piece = pieces.begin; piece < pieces.end; piece++) {
        size_t first = piece % job->pieces_a_stage * ROWS_IN_A_PIECE;
        size_t count = MIN(ROWS_IN_A_PIECE, answer_state_count(whole) - first);
        size_t opens = first == 0, closes = first + count == answer_state_count(whole);
        const uint32_t *stage =
            (const uint32_t *)job->data->array + piece / job->pieces_a_stage * whole->states.count;
        for (size_t i = 0; whole->at && i < count; i++)
            picked[i] = stage[whole->at[first + i]];
        const uint32_t *actions = whole->at ? picked : stage + first;
        if (!job->text) {
            job->ends[piece] = opens + put_actions(job->texts, actions, count, NULL, 0) + closes;
            continue;
        }
        char *start = job->text + (piece ? job->ends[piece - 1] : 0);
        char *end = job->text + job->ends[piece];
        *start = '[';
        put_actions(job->texts, actions, count, start + opens, end - start - opens);
        if (closes) {
            end[-2] = ']';
            end[-1] = ',';
        }
    }
}

static void write_pieces(writer *out, policy_text *job, size_t pieces, size_t work) {
    bool by_stage = member_kinds[job->data->id].by_stage;
    parallel_range(pieces, work, put_pieces, job);
    for (size_t piece = 1; piece < pieces; piece++)
        job->ends[piece] += job->ends[piece - 1];
    size_t length = job->ends[pieces - 1];
    out->too_large |= length > out->limit;
    if (by_stage)
        write_open(out, '[');
    /* With some room for what follows, since growing may copy it all. */
    if (!(job->text = write_room(out, length + length / 32 + job->whole->outline.bytes.length)))
        return;
    parallel_range(pieces, work, put_pieces, job);
    out->bytes.length += length - strlen(",");
    if (by_stage)
        write_close(out, ']');
}

bool write_long_policy(writer *out, const answer_parts *whole, const member_data *data) {
    size_t rows = answer_state_count(whole);
    size_t stages = member_kinds[data->id].by_stage ? data->stages : 1;
    policy_text job = {whole, data, .pieces_a_stage = howmany(rows, ROWS_IN_A_PIECE)};
    size_t pieces = stages * job.pieces_a_stage;
    if (stages * rows < LEAST_USES_OF_AN_ACTION * (whole->actions.count + (size_t)1) ||
        pieces > UINT32_MAX)
        return false;
    bool is_ready = make_texts(&job) && (job.ends = mem_new(size_t, pieces));
    if (is_ready)
        write_pieces(out, &job, pieces, stages * rows / ROWS_A_UNIT);
    mem_free(job.texts);
    mem_free(job.ends);
    return is_ready;
}
