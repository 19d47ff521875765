/* The labels come last in an answer, so a first pass finds them and a second reads the rest. */
#include "formats/answer/stored.h"

#include "base/memory.h"
#include "formats/answer/stored_labels.h"
#include "formats/by_variable.h"

#include <sys/param.h>

enum {
    ATOMS_AT_ONCE = 256
};

typedef struct reader {
    stored_answer *stored;
    json_reader json;
    label_finds states, actions;
    buffer cells, first_pair; /* of the member that is being read, in the order of its entries */
} reader;

static member_id member_named(span key) {
    member_id id = 0;
    while (id < MEMBER_COUNT && !span_is(key, member_kinds[id].key))
        id++;
    return id;
}

static bool count_numbers(json_reader *json, uint32_t *count) {
    span atoms[ATOMS_AT_ONCE];
    token item;
    for (*count = 0;; ++*count) {
        *count += json_atoms(json, atoms, ATOMS_AT_ONCE);
        if (!json_next(json, &item) || !json_skip(json, &item))
            return !json->failed;
    }
}

static bool survey_object(reader *work);

static bool survey_member(reader *work, const token *item) {
    json_reader *json = &work->json;
    label_space *states = &work->stored->whole.states;
    member_id id = member_named(item->key);
    if (span_is(item->key, "n_states"))
        states->count = datum_of_token(item).integer;
    if (!json_item_is_container(item))
        return true;
    if (id == MEMBER_STATE_VARIABLES || id == MEMBER_ACTION_VARIABLES)
        return find_variables(json, id == MEMBER_STATE_VARIABLES ? &work->states : &work->actions);
    if (id == MEMBER_STATES || id == MEMBER_ACTIONS)
        return find_labels(json, id == MEMBER_STATES ? &work->states : &work->actions);
    if (id == MEMBER_VALUES && !states->count)
        return count_numbers(json, &states->count);
    if (!span_is(item->key, "results")) {
        json_leave(json);
        return true;
    }
    for (token result; json_next(json, &result);)
        if (!survey_object(work))
            return false;
    return !json->failed;
}

static bool survey_object(reader *work) {
    for (token item; json_next(&work->json, &item);)
        if (!survey_member(work, &item))
            return false;
    return !work->json.failed;
}

static bool settle(reader *work, mdpd_error *error) {
    stored_answer *stored = work->stored;
    answer_parts *whole = &stored->whole;
    uint32_t *action_rows = NULL;
    bool ok =
        settle_labels(&work->states, &whole->states, &stored->state_labels, &stored->rows, error) &&
        settle_labels(&work->actions, &whole->actions, &stored->action_labels, &action_rows, error);
    mem_free(action_rows);
    whole->at = stored->rows;
    whole->n_at = work->states.count;
    return ok;
}

static bool append(reader *work, buffer *list, const void *item, size_t size) {
    return buffer_append(list, item, size) || fail_memory(work->json.job->error);
}

static bool read_cell(reader *work, const token *item, member_shape shape) {
    double number;
    uint32_t action;
    if (shape == SHAPE_NUMBER || shape == SHAPE_BY_ACTION)
        return (json_item_to_number(item, &number) || refuse_stored(&work->json)) &&
               append(work, &work->cells, &number, sizeof number);
    label_space *actions = &work->stored->whole.actions;
    if (!read_stored_label(&work->json, item, actions->set, &action))
        return false;
    actions->count = MAX(actions->count, action + 1); /* all that is known of unlabelled ones */
    return append(work, &work->cells, &action, sizeof action);
}

static size_t cell_size(member_shape shape) {
    return shape == SHAPE_NUMBER || shape == SHAPE_BY_ACTION ? sizeof(double) : sizeof(uint32_t);
}

/* Takes the numbers that come next, many at a time. */
static bool read_numbers(reader *work) {
    span atoms[ATOMS_AT_ONCE];
    double numbers[ATOMS_AT_ONCE];
    for (size_t count; (count = json_atoms(&work->json, atoms, ATOMS_AT_ONCE));) {
        for (size_t i = 0; i < count; i++)
            if (!json_atom_to_number(atoms[i], &numbers[i]))
                return refuse_stored(&work->json);
        if (!append(work, &work->cells, numbers, count * sizeof *numbers))
            return false;
    }
    return true;
}

static bool read_cells(reader *work, member_shape shape) {
    bool holds_numbers = shape == SHAPE_NUMBER || shape == SHAPE_BY_ACTION;
    for (token item;;) {
        if (holds_numbers && !read_numbers(work))
            return false;
        if (!json_next(&work->json, &item))
            break;
        if (!read_cell(work, &item, shape))
            return false;
    }
    return !work->json.failed;
}

/* Reads a list with an entry for each row. */
static bool read_entries(reader *work, member_shape shape) {
    if (shape == SHAPE_NUMBER || shape == SHAPE_ACTION)
        return read_cells(work, shape);
    uint32_t end = 0;
    bool ok = work->first_pair.length || append(work, &work->first_pair, &end, sizeof end);
    for (token item; ok && json_next(&work->json, &item);) {
        ok = (item.kind == TOKEN_ARRAY || refuse_stored(&work->json)) && read_cells(work, shape);
        end = work->cells.length / cell_size(shape);
        ok = ok && append(work, &work->first_pair, &end, sizeof end);
    }
    return ok && !work->json.failed;
}

/* Hands the list over to the stored answer. */
static bool keep(reader *work, buffer *list, const void **array) {
    if (!buffer_reserve(list, 1))
        return fail_memory(work->json.job->error);
    if (!append(work, &work->stored->blocks, &list->data, sizeof list->data))
        return false;
    *array = list->data;
    *list = (buffer){0};
    return true;
}

/* Puts the entries in the order of the states, where the rows are in another. */
static bool sort_entries(reader *work, size_t size, size_t stages) {
    const answer_parts *whole = &work->stored->whole;
    const uint32_t *first = (const uint32_t *)work->first_pair.data;
    uint32_t *row_of = mem_new(uint32_t, whole->states.count), end = 0;
    buffer cells = {0}, first_pair = {0};
    bool ok = row_of && (!first || buffer_append(&first_pair, &end, sizeof end));
    for (uint32_t row = 0; ok && row < whole->n_at; row++)
        row_of[whole->at[row]] = row;
    for (size_t stage = 0; stage < stages; stage++) {
        for (uint32_t state = 0; ok && state < whole->states.count; state++) {
            size_t row = stage * whole->n_at + row_of[state];
            size_t from = first ? first[row] : row, count = first ? first[row + 1] - from : 1;
            end += count;
            ok = (!count || buffer_append(&cells, work->cells.data + from * size, count * size)) &&
                 (!first || buffer_append(&first_pair, &end, sizeof end));
        }
    }
    mem_free(row_of);
    buffer_free(&work->cells);
    buffer_free(&work->first_pair);
    work->cells = cells;
    work->first_pair = first_pair;
    return ok || fail_memory(work->json.job->error);
}

static bool has_every_entry(const reader *work, member_shape shape, size_t stages) {
    const answer_parts *whole = &work->stored->whole;
    size_t rows = answer_state_count(whole), cells = work->cells.length / cell_size(shape);
    if (shape == SHAPE_NUMBER || shape == SHAPE_ACTION)
        return cells == stages * rows;
    return work->first_pair.length / sizeof(uint32_t) == stages * rows + 1 &&
           (shape == SHAPE_ACTION_SET || cells == stages * rows * whole->actions.count);
}

static bool read_array(reader *work, member_id id, const char *name) {
    answer_parts *whole = &work->stored->whole;
    const member_kind *kind = &member_kinds[id];
    member_data data = {id, .stages = !kind->by_stage, .name = name};
    bool ok = kind->by_stage || read_entries(work, kind->shape);
    for (token stage; ok && kind->by_stage && json_next(&work->json, &stage); data.stages++)
        ok = read_entries(work, kind->shape);
    if (ok && kind->shape == SHAPE_BY_ACTION && !whole->actions.set &&
        work->first_pair.length > sizeof(uint32_t))
        whole->actions.count = ((const uint32_t *)work->first_pair.data)[1];
    ok = ok && (has_every_entry(work, kind->shape, data.stages) || refuse_stored(&work->json)) &&
         (!whole->at || sort_entries(work, cell_size(kind->shape), data.stages));
    if (kind->shape == SHAPE_ACTION_SET)
        ok = ok && keep(work, &work->cells, (const void **)&data.pair_action) &&
             keep(work, &work->first_pair, (const void **)&data.first_pair);
    else
        ok = ok && keep(work, &work->cells, &data.array);
    buffer_free(&work->first_pair);
    answer_add(whole, data);
    return ok;
}

static void read_scalar(reader *work, const token *item, member_id id, const char *name) {
    double number;
    answer_add(&work->stored->whole,
               (member_data){id, .name = name,
                             .scalar = json_item_to_number(item, &number) ? number : NAN});
}

static bool read_named(reader *work, member_id id) {
    writer *outline = &work->stored->whole.outline;
    bool ok = true;
    write_open(write_key(outline, member_kinds[id].key), member_kinds[id].is_list ? '[' : '{');
    for (token item = {0}; ok && json_next(&work->json, &item);) { /* a list sets no key */
        buffer text = {0};
        const void *name = NULL;
        ok = (!item.key.length || append(work, &text, item.key.data, item.key.length)) &&
             append(work, &text, "", 1) && keep(work, &text, &name);
        buffer_free(&text);
        if (ok && member_kinds[id].shape == SHAPE_SCALAR)
            read_scalar(work, &item, id, name);
        else
            ok = ok && read_array(work, id, name);
    }
    write_close(outline, member_kinds[id].is_list ? ']' : '}');
    return ok && !work->json.failed;
}

static bool read_object(reader *work);

static bool read_results(reader *work) {
    answer_parts *whole = &work->stored->whole;
    answer_open_results(whole);
    for (token result; json_next(&work->json, &result); answer_close_result(whole)) {
        answer_open_result(whole);
        if (!read_object(work))
            return false;
    }
    write_close(&whole->outline, ']');
    return !work->json.failed;
}

static void note_status(stored_answer *stored, const token *item) {
    if (span_is(item->key, "stop_requested"))
        stored->is_stop_requested = json_item_is(item, "true");
    for (int i = 0; span_is(item->key, "status") && i < MDPD_STATUS_COUNT; i++)
        if (span_is(item->text, mdpd_status_names[i])) {
            stored->whole.status = i;
            /* Release 0.1.0 did not say. A table with a status column hides nothing. */
            stored->is_stop_requested = i != MDPD_PRECISION_LIMIT;
        }
}

static bool read_member(reader *work, const token *item) {
    answer_parts *whole = &work->stored->whole;
    member_id id = member_named(item->key);
    if (span_is(item->key, "results"))
        return read_results(work);
    if (!whole->open_result)
        note_status(work->stored, item);
    if (id == MEMBER_COUNT || (member_kinds[id].is_named && !json_item_is_container(item)))
        return copy_item(&work->json, item, &whole->outline);
    if (member_kinds[id].is_named)
        return read_named(work, id);
    if (member_kinds[id].shape == SHAPE_SCALAR) {
        read_scalar(work, item, id, NULL);
        return true;
    }
    if (member_kinds[id].shape > SHAPE_STATE)
        return read_array(work, id, NULL);
    json_leave(&work->json);
    answer_add(whole, (member_data){.id = id});
    return true;
}

static bool read_object(reader *work) {
    for (token item; json_next(&work->json, &item);)
        if (!read_member(work, &item))
            return false;
    return !work->json.failed;
}

static bool go_through(reader *work, buffer *text, bool (*read)(reader *), mdpd_error *error) {
    reading job = {.error = error};
    token root;
    bool ok = json_open(&work->json, &job, text, &root) && read(work);
    json_close(&work->json);
    return ok;
}

static bool choose_states(stored_answer *stored, const json_t *at, mdpd_error *error) {
    answer_parts *whole = &stored->whole;
    if (!at || !(whole->states.set || whole->states.count))
        return true;
    bool ok = read_slice(whole->states, at, PATH("at"), &stored->chosen, &whole->n_at, error);
    whole->at = stored->chosen;
    if (!answer_has(whole, MEMBER_STATES))
        answer_add(whole, (member_data){.id = MEMBER_STATES});
    return ok;
}

bool stored_answer_read(stored_answer *stored, buffer *text, size_t limit, const json_t *at,
                        mdpd_error *error) {
    *stored = (stored_answer){
        .whole = {.outline.limit = limit, .states.noun = "state", .actions.noun = "action"}};
    reader work = {.stored = stored, .states.is_searched = at != NULL, .actions.is_searched = true};
    write_open(&stored->whole.outline, '{');
    bool ok = go_through(&work, text, survey_object, error) && settle(&work, error) &&
              go_through(&work, text, read_object, error) && choose_states(stored, at, error);
    label_finds_free(&work.states);
    label_finds_free(&work.actions);
    buffer_free(&work.cells);
    buffer_free(&work.first_pair);
    return ok;
}

void stored_answer_free(stored_answer *stored) {
    for (size_t i = 0; i < stored->blocks.length / sizeof(void *); i++)
        mem_free(((void **)stored->blocks.data)[i]);
    buffer_free(&stored->blocks);
    answer_free(&stored->whole);
    labels_free(stored->state_labels);
    labels_free(stored->action_labels);
    mem_free(stored->rows);
    mem_free(stored->chosen);
}
