#include "formats/explicit/explicit.h"

#include "base/limits.h"
#include "base/memory.h"
#include "formats/label_input.h"
#include "formats/values.h"

#include <math.h>
#include <stdio.h>

#define LINES_BETWEEN_CHECKS 65536

void listed_model_free(listed_model *m) {
    for (size_t i = 0; i < m->members.length / sizeof(bool *); i++)
        mem_free(((bool **)m->members.data)[i]);
    for (size_t i = 0; i < count_rewards(m); i++) {
        buffer_free(&rewards_at(m, i)->by_state);
        buffer_free(&rewards_at(m, i)->by_row);
        buffer_free(&rewards_at(m, i)->by_outcome);
    }
    labels_free(m->label_names);
    buffer_free(&m->members);
    buffer_free(&m->rewards);
    buffer_free(&m->row_lines);
    buffer_free(&m->uses);
    json_decref(m->names);
}

/* ---- Lines and words */

bool lines_open(line_reader *in, listed_model *m, const json_t *members, const char *key) {
    const json_t *text = member(members, key);
    *in = (line_reader){m, json_is_string(text) ? value_span(text) : span_of(""), span_of(""),
                        .place = {.column = 1, .source = key}};
    return !text || json_is_string(text) ||
           refuse_value(text, PATH(key), "the text of the file", m->error);
}

bool lines_next(line_reader *in, const char *comment) {
    while (in->rest.length) {
        in->line = span_take_line(&in->rest);
        in->place.line++;
        if (span_starts_with(in->rest, "\n") && in->rest.data[-1] == '\r')
            in->rest = span_after(in->rest, 1);
        if (in->line.length && !span_starts_with(in->line, comment))
            return true;
    }
    in->line = span_of("");
    return false;
}

bool lines_go_on(const line_reader *in) {
    return in->place.line % LINES_BETWEEN_CHECKS ||
           watch_goes_on(in->model->limits, in->model->error);
}

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static void drop(line_reader *in, size_t count) {
    while (count < in->line.length && is_space(in->line.data[count]))
        count++;
    in->line = span_after(in->line, count);
}

span take_word(line_reader *in, const char *stops) {
    span word = {in->line.data, 0};
    for (; word.length < in->line.length; word.length++) {
        char c = word.data[word.length];
        if (!is_digit(c) && (is_space(c) || (c && strchr(stops, c))))
            break;
    }
    drop(in, word.length);
    return word;
}

bool take_sign(line_reader *in, char sign) {
    bool found = in->line.length && *in->line.data == sign;
    drop(in, found);
    return found;
}

bool refuse_text(const line_reader *in, span found, const char *expected) {
    found = found.length ? found : in->line;
    return fail_on_line(in, "expected %s, but found %s", expected,
                        found.length ? span_quoted(found).text : "nothing more");
}

bool expect_line_end(const line_reader *in) {
    return !in->line.length || refuse_text(in, in->line, "the end of the line");
}

/* ---- Numbers */

bool text_to_index(span word, uint32_t *index) {
    uint64_t value = 0;
    for (size_t i = 0; i < word.length; i++)
        if (!is_digit(word.data[i]) || (value = 10 * value + (word.data[i] - '0')) >= UINT32_MAX)
            return false;
    *index = value;
    return word.length;
}

bool read_count_of(const line_reader *in, span word, const char *what, uint32_t *count) {
    return text_to_index(word, count) || refuse_text(in, word, what);
}

bool read_state_index(const line_reader *in, span word, uint32_t *state) {
    uint32_t count = in->model->draft->n_states;
    return read_count_of(in, word, "the number of a state", state) &&
           (*state < count ||
            fail_on_line(in, "there is no state %u; they run from 0 to %u", *state, count - 1));
}

bool read_amount(const line_reader *in, span word, double *amount) {
    const char *slash = memchr(word.data, '/', word.length);
    span above = {word.data, slash ? (size_t)(slash - word.data) : word.length};
    double below = 1;
    return (text_to_number(above, amount) &&
            (!slash || text_to_number(span_after(word, above.length + 1), &below)) &&
            isfinite(below) && isfinite(*amount /= below)) ||
           refuse_text(in, word, "a finite number");
}

/* ---- Parts of the model */

bool set_state_count(const line_reader *in, uint32_t count) {
    in->model->draft->n_states = count;
    if (count > LIMIT_STATES)
        fault_set(in->model->error, MDPD_TOO_LARGE, in->place, "%u states are past the limit of %u",
                  count, LIMIT_STATES);
    return count <= LIMIT_STATES && (count || fail_on_line(in, "the model has no states"));
}

bool set_listed_state_count(const line_reader *in, uint32_t count) {
    return set_state_count(in, count) &&
           (count <= in->rest.length ||
            fail_on_line(in, "the file is too short to list %u states", count));
}

bool *members_of_label(const line_reader *in, span name) {
    listed_model *m = in->model;
    if (!name.length || name.length > LIMIT_LABEL_BYTES || memchr(name.data, 0, name.length)) {
        refuse_text(in, name, "the name of a label");
        return NULL;
    }
    size_t count = m->members.length / sizeof(bool *);
    m->label_names = m->label_names ? m->label_names : labels_new();
    uint32_t index = m->label_names
                         ? labels_add(m->label_names, label_of_name(name.data, name.length))
                         : LABEL_MISSING;
    if (index < count)
        return ((bool **)m->members.data)[index];
    if (count == LIMIT_VARIABLES) {
        fault_set(m->error, MDPD_TOO_LARGE, in->place,
                  "the model has more than the limit of %u labels", LIMIT_VARIABLES);
        return NULL;
    }
    bool *members = index == count ? mem_new_zero(bool, m->draft->n_states) : NULL;
    if (members && buffer_append(&m->members, (const void *)&members, sizeof members))
        return members;
    mem_free(members);
    mem_explain_failure(m->error);
    return NULL;
}

listed_rewards *add_rewards(listed_model *m, span name) {
    if (buffer_append(&m->rewards, &(listed_rewards){.name = name}, sizeof(listed_rewards)))
        return rewards_at(m, count_rewards(m) - 1);
    mem_explain_failure(m->error);
    return NULL;
}

static bool extend_with_zeros(listed_model *m, buffer *array, size_t length) {
    if (length <= array->length)
        return true;
    if (!buffer_reserve(array, length - array->length))
        return fail_memory(m->error);
    memset(array->data + array->length, 0, length - array->length);
    array->length = length;
    return true;
}

bool add_amount(listed_model *m, buffer *amounts, size_t index, double amount) {
    if (amount == 0)
        return true;
    bool ok = extend_with_zeros(m, amounts, (index + 1) * sizeof amount);
    if (ok)
        ((double *)amounts->data)[index] += amount;
    return ok;
}

typedef struct action_use {
    uint32_t after_state; /* one more than the last state that had it */
    uint32_t count;       /* in that state */
} action_use;

/* Counts the use, in `*count`. */
static bool use_action(listed_model *m, uint32_t state, label name, uint32_t *action,
                       uint32_t *count) {
    model_draft *draft = m->draft;
    if (!draft->action_labels && !(draft->action_labels = labels_new()))
        return fail_memory(m->error);
    if (!label_intern(draft->action_labels, name, false, action, m->error) ||
        !extend_with_zeros(m, &m->uses, (*action + (size_t)1) * sizeof(action_use)))
        return false;
    action_use *use = (action_use *)m->uses.data + *action;
    *use = (action_use){state + 1, use->after_state == state + 1 ? use->count + 1 : 1};
    *count = use->count;
    draft->n_actions = labels_count(draft->action_labels);
    return true;
}

/* A state's second choice called "send" is the action "send#2". */
static bool name_choice(listed_model *m, uint32_t state, uint32_t position, span name,
                        uint32_t *action) {
    char text[LIMIT_LABEL_BYTES];
    uint32_t count;
    if (!use_action(m, state, name.length ? label_of_text(name) : label_of_integer(position),
                    action, &count))
        return false;
    if (count == 1)
        return true;
    int length = name.length ? snprintf(text, sizeof text, "%.*s#%u",
                                        (int)fmin(name.length, sizeof text - 16), name.data, count)
                             : snprintf(text, sizeof text, "%u#%u", position, count);
    return use_action(m, state, label_of_name(text, length), action, &count);
}

bool start_choice(const line_reader *in, uint32_t state, uint32_t position, span name) {
    listed_model *m = in->model;
    uint32_t action = 0, line = in->place.line;
    if (m->is_chain && position)
        return fail_on_line(in, "state %u has a second choice, but the model is a Markov chain",
                            state);
    if (m->is_chain)
        m->draft->n_actions = 1;
    return (m->is_chain || name_choice(m, state, position, name, &action)) &&
           draft_start_row(m->draft, state, action, m->error) &&
           (buffer_append(&m->row_lines, &line, sizeof line) || fail_memory(m->error));
}

bool add_self_loop(const line_reader *in, uint32_t state) {
    return start_choice(in, state, 0, span_of("(deadlock)")) &&
           draft_add_outcome(in->model->draft, state, 1, 0, in->model->error);
}
