/* State-action pairs with a matrix of pairs by next states. The arrays become the model's own. */
#include "base/limits.h"
#include "base/memory.h"
#include "formats/forms/form.h"
#include "formats/values.h"

#include <sys/param.h>

#define FROM_ZERO "; indices count from 0, so subtract 1 from those of MATLAB, Julia or R"

static const table *table_of(const assembly *work, table_id id) {
    return &work->request->tables[id];
}

static bool check_length(const assembly *work, table_id id, uint32_t length, const char *reason) {
    const table *numbers = table_of(work, id);
    return numbers->shape[0] == length ||
           fail_in(work->error, PATH(numbers->key), "\"%s\" has %u entries, but needs %u: %s",
                   numbers->key, numbers->shape[0], length, reason);
}

static bool check_offsets(const assembly *work, uint32_t pairs, uint32_t entries) {
    const uint32_t *indptr = indices_in(&table_of(work, TABLE_INDPTR)->index);
    for (uint32_t i = 0; i < pairs; i++)
        if (indptr[i] > indptr[i + 1])
            return fail_in(work->error, PATH_INDEX(PATH("indptr"), i + 1),
                           "indptr falls from %u to %u; offsets never fall", indptr[i],
                           indptr[i + 1]);
    if (indptr[0] != 0 || indptr[pairs] != entries)
        return fail_in(work->error, PATH_INDEX(PATH("indptr"), indptr[0] ? 0 : pairs),
                       "indptr runs from %u to %u, but must run from 0 to %u, the length of data%s",
                       indptr[0], indptr[pairs], entries, indptr[0] == 1 ? FROM_ZERO : "");
    return true;
}

static bool take_sparse_matrix(assembly *work, uint32_t pairs) {
    table *tables = work->request->tables;
    uint32_t entries = tables[TABLE_DATA].shape[0];
    if (!assembly_need(work, TABLE_INDPTR, "indptr", 1, 1, "the row offsets of the CSR matrix") ||
        !assembly_need(work, TABLE_INDICES, "indices", 1, 1, "the next state of each entry") ||
        !assembly_need(work, TABLE_DATA, "data", 1, 1, "the probability of each entry") ||
        !check_length(work, TABLE_INDPTR, pairs + 1, "one for each pair and one more, as in CSR") ||
        !check_length(work, TABLE_INDICES, entries, "one for each entry of data") ||
        !check_offsets(work, pairs, entries))
        return false;
    work->draft->n_outcomes = entries;
    work->draft->first = take_column(&tables[TABLE_INDPTR].index);
    work->draft->next = take_column(&tables[TABLE_INDICES].index);
    work->draft->probability = take_column(&tables[TABLE_DATA].value);
    return true;
}

static bool take_dense_matrix(assembly *work, uint32_t pairs) {
    table *tables = work->request->tables, *matrix = &tables[TABLE_PROBABILITIES];
    if (tables[TABLE_INDPTR].key || tables[TABLE_INDICES].key || tables[TABLE_DATA].key)
        return fail_in(work->error, PATH(matrix->key),
                       "give the matrix as \"%s\" or as indptr, indices and data, not both",
                       matrix->key);
    return assembly_need(work, TABLE_PROBABILITIES, "Q", 2, 2, "a row for each pair") &&
           check_length(work, TABLE_PROBABILITIES, pairs, "a row for each of s_indices") &&
           table_check_rows(matrix, matrix->shape[1], false, work->error) &&
           assembly_take_rows(work, matrix);
}

static uint32_t count_up_to_largest(const uint32_t *indices, size_t count) {
    uint32_t end = 0;
    for (size_t i = 0; i < count; i++)
        end = MAX(end, indices[i] + 1);
    return end;
}

/* Terminal states need no pairs, so the last of them may lie beyond s_indices. */
static uint32_t count_states(const assembly *work) {
    const model_draft *draft = work->draft;
    const json_t *members = work->request->members;
    uint32_t count = count_up_to_largest(draft->state, draft->n_rows);
    if (draft->state_labels)
        return MAX(count, labels_count(draft->state_labels));
    if (table_of(work, TABLE_PROBABILITIES)->key)
        return MAX(count, table_of(work, TABLE_PROBABILITIES)->shape[1]);
    if (!member(members, "terminal"))
        return count;
    json_int_t stated = json_integer_value(member(members, "n_states"));
    count = MAX(count, count_up_to_largest(draft->next, draft->n_outcomes));
    return stated > count && stated <= LIMIT_STATES ? stated : count;
}

/* One stray index would otherwise make a vast model of empty states. */
static bool check_state_count(const assembly *work, uint32_t n_states) {
    const json_t *terminal = member(work->request->members, "terminal");
    size_t named = work->draft->n_rows + MAX(json_object_size(terminal), list_size(terminal));
    return n_states <= 2 * named + 1000 ||
           fail_in(work->error, PATH("s_indices"),
                   "the indices go up to state %u, but there are only %u pairs; number the states "
                   "from 0 without gaps, or use rows, whose labels may be any integers",
                   n_states - 1, work->draft->n_rows);
}

static bool counts_from_one(const model_draft *draft) {
    uint32_t least = UINT32_MAX;
    for (uint32_t row = 0; row < draft->n_rows; row++)
        least = MIN(least, draft->state[row]);
    return least == 1;
}

static bool check_within_matrix(const assembly *work) {
    const table *matrix = table_of(work, TABLE_PROBABILITIES);
    const model_draft *draft = work->draft;
    if (!matrix->key || work->request->job.edition < EDITION_2)
        return true;
    for (uint32_t row = 0; row < draft->n_rows; row++)
        if (draft->state[row] >= matrix->shape[1])
            return fail_in(
                work->error, PATH_INDEX(PATH("s_indices"), row),
                "s_indices has the state %u, but \"%s\" has columns for only %u states%s",
                draft->state[row], matrix->key, matrix->shape[1],
                counts_from_one(draft) ? FROM_ZERO : "");
    return true;
}

/* Where there are as many entries as pairs, the rewards are the pairs'. */
static bool pays_by_entry(const assembly *work) {
    const table *data = table_of(work, TABLE_DATA);
    uint32_t count = table_of(work, TABLE_REWARDS)->shape[0];
    return data->key && count == data->shape[0] &&
           count != table_of(work, TABLE_S_INDICES)->shape[0];
}

/* Rates and upper bounds have one name for a dense matrix and for a sparse one's entries. */
static void take_flat_matrix_as_data(table *tables) {
    table *matrix = &tables[TABLE_PROBABILITIES];
    if (matrix->key && matrix->rank == 1 && !tables[TABLE_DATA].key &&
        (strcmp(matrix->key, "rates") == 0 || strcmp(matrix->key, "upper") == 0)) {
        tables[TABLE_DATA] = *matrix;
        *matrix = (table){0};
    }
}

static bool assemble_pairs(assembly *work) {
    model_draft *draft = work->draft;
    table *tables = work->request->tables;
    uint32_t pairs = tables[TABLE_S_INDICES].shape[0];
    take_flat_matrix_as_data(tables);
    if (!assembly_need(work, TABLE_S_INDICES, "s_indices", 1, 1, "the state of each pair") ||
        !assembly_need(work, TABLE_A_INDICES, "a_indices", 1, 1, "the action of each pair") ||
        !assembly_stand_in_rewards(work, pairs) ||
        !assembly_need(work, TABLE_REWARDS, "rewards", 1, 1, "one number for each pair") ||
        !check_length(work, TABLE_A_INDICES, pairs, "one for each of s_indices") ||
        !(pays_by_entry(work) ||
          check_length(work, TABLE_REWARDS, pairs,
                       tables[TABLE_DATA].key ? "one for each of s_indices, or of indices"
                                              : "one for each of s_indices")) ||
        !(tables[TABLE_PROBABILITIES].key ? take_dense_matrix : take_sparse_matrix)(work, pairs))
        return false;
    draft->n_rows = pairs;
    draft->unique_rows = true;
    draft->state = take_column(&tables[TABLE_S_INDICES].index);
    draft->action = take_column(&tables[TABLE_A_INDICES].index);
    *(pays_by_entry(work) ? &draft->reward : &draft->row_reward) =
        take_column(&tables[TABLE_REWARDS].value);
    uint32_t n_states = count_states(work), n_actions = count_up_to_largest(draft->action, pairs);
    if (draft->action_labels)
        n_actions = MAX(n_actions, labels_count(draft->action_labels));
    return check_within_matrix(work) && assembly_set_size(work, n_states, n_actions) &&
           check_state_count(work, n_states);
}

static void locate_pair(const assembly *work, const draft_place *place) {
    const char *dense = table_of(work, TABLE_PROBABILITIES)->key;
    const path *matrix_row = PATH_INDEX(PATH(dense ? dense : "indptr"), place->row);
    const char *entries = place->field == DRAFT_NEXT ? "indices" : table_of(work, TABLE_DATA)->key;
    if (place->field == DRAFT_NEXT && place->next == 0 && counts_from_one(work->draft))
        error_set(work->error, MDPD_INVALID, "",
                  "s_indices has no state 0, which the matrix leads to" FROM_ZERO
                  "; or list 0 in \"terminal\"");
    if (place->field == DRAFT_PAIR)
        error_point_to(work->error, PATH_INDEX(PATH("a_indices"), place->row));
    else if (place->field == DRAFT_REWARD)
        error_point_to(work->error, PATH_INDEX(PATH(work->rewards->key),
                                               pays_by_entry(work) ? place->outcome : place->row));
    else if (dense && place->field != DRAFT_DISTRIBUTION)
        error_point_to(work->error, PATH_INDEX(matrix_row, place->next));
    else if (dense || place->outcome == table_of(work, TABLE_DATA)->shape[0])
        error_point_to(work->error, matrix_row);
    else
        error_point_to(work->error, PATH_INDEX(PATH(entries), place->outcome));
}

static bool has_pairs(const document *request) {
    for (table_id id = TABLE_S_INDICES; id <= TABLE_DATA; id++)
        if (request->tables[id].key)
            return true;
    return false;
}

const model_form pairs_form = {
    .name = "pairs",
    .keys = (const char *const[]){"s_indices", "a_indices", "rewards", "indptr", "indices", "data",
                                  "transition_probabilities", "lower", NULL},
    .assemble = assemble_pairs,
    .locate = locate_pair,
    .is_given = has_pairs};
