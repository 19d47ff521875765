/* Files that list a model state by state (docs/explicit.md). Each reader fills this one shape. */
#ifndef FORMATS_EXPLICIT_EXPLICIT_H
#define FORMATS_EXPLICIT_EXPLICIT_H

#include "base/buffer.h"
#include "formats/text.h"
#include "language/fault.h"
#include "language/watch.h"
#include "model/draft.h"

#include <jansson.h>

/* Each part holds doubles. Those past its end are 0. */
typedef struct listed_rewards {
    span name; /* may be empty */
    buffer by_state, by_row, by_outcome;
} listed_rewards;

typedef struct listed_model {
    /* In */
    model_draft *draft;
    const watch *limits;
    mdpd_error *error;
    json_t *defaults; /* takes the options that the file sets */

    bool is_chain, has_costs;
    labels *label_names; /* NULL while there are none */
    buffer members;      /* bool *: the states of each label */
    buffer rewards;      /* listed_rewards; the draft has none where there are some */
    buffer row_lines;    /* uint32_t: where each row of the draft begins; may be empty */
    buffer uses;         /* of each action's name */
    json_t *names;       /* holds those of the rewards, unless the text does; may be NULL */
} listed_model;

/* Leaves the draft and the defaults. */
void listed_model_free(listed_model *m);

/* Each takes the text under its own key, or keys, which must outlast the model. */
typedef bool explicit_reader(listed_model *m, const json_t *members);
explicit_reader read_drn, read_umb, read_tra, read_cassandra;

/* Whether a text of no stated type is one. */
bool drn_starts(span text);
bool umb_starts(span bytes);
bool cassandra_starts(span text);

/* ---- For the readers. */

typedef struct line_reader {
    listed_model *model;
    span rest, line; /* the line is trimmed, and its words are taken off it */
    source_place place;
} line_reader;

#define fail_on_line(in, ...) fail_in_source((in)->model->error, (in)->place, __VA_ARGS__)

/* Refuses a member that is no text. */
bool lines_open(line_reader *in, listed_model *m, const json_t *members, const char *key);
/* Skips blank lines, and those that start with `comment`. False at the end. */
bool lines_next(line_reader *in, const char *comment);
/* Now and then, asks whether the request goes on. */
bool lines_go_on(const line_reader *in);
/* Up to white space or one of `stops`, which is left. Empty at the end of the line. */
span take_word(line_reader *in, const char *stops);
bool take_sign(line_reader *in, char sign);
/* Always false. */
bool refuse_text(const line_reader *in, span found, const char *expected);
bool expect_line_end(const line_reader *in);

/* False for anything but digits. */
bool text_to_index(span word, uint32_t *index);
bool read_count_of(const line_reader *in, span word, const char *what, uint32_t *count);
bool read_state_index(const line_reader *in, span word, uint32_t *state);
/* A finite number, or a fraction such as 1/3. */
bool read_amount(const line_reader *in, span word, double *amount);

bool set_state_count(const line_reader *in, uint32_t count);
/* The same, where the rest of the file has to list them. */
bool set_listed_state_count(const line_reader *in, uint32_t count);
/* The states of a label, which is added if it is new. NULL on failure. */
bool *members_of_label(const line_reader *in, span name);
/* NULL when out of memory. It moves at the next call. */
listed_rewards *add_rewards(listed_model *m, span name);
bool add_amount(listed_model *m, buffer *amounts, size_t index, double amount);
/* Starts the row of a state's choice number `position`, which is its action if it has no name. All
 * of a state's choices must come together. */
bool start_choice(const line_reader *in, uint32_t state, uint32_t position, span name);
/* For a state with no choice, as the model checkers do. */
bool add_self_loop(const line_reader *in, uint32_t state);

static inline listed_rewards *rewards_at(const listed_model *m, size_t index) {
    return (listed_rewards *)m->rewards.data + index;
}

static inline size_t count_rewards(const listed_model *m) {
    return m->rewards.length / sizeof(listed_rewards);
}

static inline double amount_at(const buffer *amounts, size_t index) {
    return index < amounts->length / sizeof(double) ? ((const double *)amounts->data)[index] : 0;
}

#endif
