#include "formats/table.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/sort.h"
#include "formats/pointer.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

/* Of each column, so that a small table is not grown many times. */
#define FIRST_BYTES 896

static bool push(buffer *column, uint32_t value, mdpd_error *error) {
    return buffer_append(column, &value, sizeof value) || fail_memory(error);
}

static bool check_count(size_t count, mdpd_error *error) {
    return count <= LIMIT_TRANSITIONS ||
           fail(error, MDPD_TOO_LARGE, "an array may hold at most %u entries", LIMIT_TRANSITIONS);
}

bool table_start(table *numbers, int rank, mdpd_error *error) {
    numbers->rank = rank;
    size_t room = numbers->by_stage ? 0 : FIRST_BYTES; /* there may be very many stages */
    if (!buffer_reserve(&numbers->value, room) || !buffer_reserve(&numbers->index, room) ||
        (rank > 1 &&
         !(buffer_reserve(&numbers->row_end, room) && buffer_reserve(&numbers->row_length, room))))
        return fail_memory(error);
    return (rank < 2 || push(&numbers->row_end, 0, error)) &&
           (rank < 3 || push(&numbers->block_end, 0, error));
}

bool table_refuse_depth(const table *numbers, mdpd_error *error) {
    return fail_in(
        error, PATH(numbers->key),
        "\"%s\" is too deep; it may have at most 3 axes, after one for the stage in "
        "P_by_stage, transition_probabilities_by_stage, rewards_by_stage or costs_by_stage",
        numbers->key);
}

bool table_refuse_index(const table *numbers, size_t position, double value, mdpd_error *error) {
    const path *place = PATH_INDEX(PATH(numbers->key), position);
    if (value > LIMIT_TRANSITIONS && value < INFINITY)
        error_set(error, MDPD_TOO_LARGE, pointer_to(place).text,
                  "%s[%zu] is %.17g, past the limit of %u; indices count from 0 without gaps",
                  numbers->key, position, value, LIMIT_TRANSITIONS);
    else
        error_set(error, MDPD_INVALID, pointer_to(place).text,
                  "%s[%zu] is %g, but an index is a whole number from 0", numbers->key, position,
                  value);
    return false;
}

static bool add_indices(table *numbers, const double *values, size_t count, mdpd_error *error) {
    if (!buffer_reserve(&numbers->index, count * sizeof(uint32_t)))
        return fail_memory(error);
    uint32_t *to = indices_in(&numbers->index) + numbers->open_length;
    for (size_t i = 0; i < count; i++) {
        to[i] = values[i] >= 0 && values[i] <= LIMIT_TRANSITIONS ? (uint32_t)values[i] : 0;
        if (to[i] != values[i])
            return table_refuse_index(numbers, numbers->open_length + i, values[i], error);
    }
    numbers->index.length += count * sizeof(uint32_t);
    return true;
}

static bool add_nonzeros(table *numbers, const double *values, size_t count, mdpd_error *error) {
    if (!buffer_reserve(&numbers->value, count * sizeof(double)) ||
        !buffer_reserve(&numbers->index, count * sizeof(uint32_t)))
        return fail_memory(error);
    size_t kept = numbers->value.length / sizeof(double);
    double *value = numbers_in(&numbers->value);
    uint32_t *index = indices_in(&numbers->index), start = numbers->open_length;
    for (size_t i = 0; i < count; i++) {
        double number = value[kept] = values[i];
        index[kept] = start + i;
        kept += number != 0;
    }
    numbers->value.length = kept * sizeof(double);
    numbers->index.length = kept * sizeof(uint32_t);
    return check_count(kept, error);
}

bool table_add(table *numbers, const double *values, size_t count, mdpd_error *error) {
    if (!check_count(numbers->open_length + count, error))
        return false;
    bool added =
        numbers->holds_indices ? add_indices(numbers, values, count, error)
        : numbers->rank > 1
            ? add_nonzeros(numbers, values, count, error)
            : buffer_append(&numbers->value, values, count * sizeof(double)) || fail_memory(error);
    numbers->open_length += count;
    numbers->shape[numbers->rank - 1] =
        MAX(numbers->shape[numbers->rank - 1], numbers->open_length);
    return added;
}

bool table_end_row(table *numbers, bool is_null, mdpd_error *error) {
    uint32_t length = is_null ? TABLE_NULL_ROW : numbers->open_length;
    numbers->open_length = 0;
    numbers->shape[0] += numbers->rank == 2;
    return check_count(table_rows(numbers) + 1, error) &&
           push(&numbers->row_length, length, error) &&
           push(&numbers->row_end, numbers->value.length / sizeof(double), error);
}

bool table_end_block(table *numbers, uint32_t rows_so_far, mdpd_error *error) {
    uint32_t rows = rows_so_far - indices_in(&numbers->block_end)[numbers->shape[0]++];
    numbers->shape[1] = MAX(numbers->shape[1], rows);
    return push(&numbers->block_end, rows_so_far, error);
}

void table_free(table *numbers) {
    buffer_free(&numbers->value);
    buffer_free(&numbers->index);
    buffer_free(&numbers->row_end);
    buffer_free(&numbers->row_length);
    buffer_free(&numbers->block_end);
    for (uint32_t stage = 1; stage < table_stages(numbers); stage++)
        table_free(table_of_stage(numbers, stage));
    buffer_free(&numbers->later);
}

static bool copy_column(const buffer *from, buffer *to) {
    *to = (buffer){0};
    return !from->data || buffer_append(to, from->data, from->length);
}

bool table_copy(const table *numbers, table *copy) {
    *copy = *numbers;
    bool ok = copy_column(&numbers->value, &copy->value);
    ok &= copy_column(&numbers->index, &copy->index);
    ok &= copy_column(&numbers->row_end, &copy->row_end);
    ok &= copy_column(&numbers->row_length, &copy->row_length);
    return copy_column(&numbers->block_end, &copy->block_end) && ok;
}

table *table_add_stage(table *numbers, mdpd_error *error) {
    if (!numbers->rank)
        return numbers;
    table next = {.key = numbers->key, .by_stage = true};
    if (buffer_append(&numbers->later, &next, sizeof next))
        return table_of_stage(numbers, table_stages(numbers) - 1);
    mem_explain_failure(error);
    return NULL;
}

table table_take_stage(table *numbers, uint32_t stage) {
    table *from = table_of_stage(numbers, stage), taken = *from;
    *from = (table){.key = taken.key, .by_stage = true, .later = taken.later};
    taken.later = (buffer){0};
    return taken;
}

uint32_t table_row(const table *numbers, uint32_t i, uint32_t j) {
    const uint32_t *block_end = indices_in(&numbers->block_end);
    return i < numbers->shape[0] && j < block_end[i + 1] - block_end[i] ? block_end[i] + j
                                                                        : TABLE_NO_ROW;
}

double table_at(const table *numbers, uint32_t row, uint32_t column) {
    uint32_t length = row < table_rows(numbers) ? indices_in(&numbers->row_length)[row] : 0;
    if (length == TABLE_NULL_ROW || column >= length)
        return NAN;
    uint32_t first = indices_in(&numbers->row_end)[row];
    uint32_t count = indices_in(&numbers->row_end)[row + 1] - first;
    const uint32_t *index = indices_in(&numbers->index) + first;
    uint32_t at = count == length ? column : first_at_least(index, count, column);
    return at < count && index[at] == column ? numbers_in(&numbers->value)[first + at] : 0;
}

static bool check_row(const table *numbers, uint32_t row, const path *place, uint32_t length,
                      bool full, mdpd_error *error) {
    uint32_t found = row == TABLE_NO_ROW ? TABLE_NULL_ROW : indices_in(&numbers->row_length)[row];
    if (found == length || (found == TABLE_NULL_ROW && !full))
        return true;
    return fail_in(error, place, "%s has %u entries, but needs %u", pointer_to(place).text,
                   found == TABLE_NULL_ROW ? 0 : found, length);
}

bool table_check_rows(const table *numbers, uint32_t length, bool full, mdpd_error *error) {
    const path *top = PATH(numbers->key);
    for (uint32_t i = 0; i < numbers->shape[0]; i++) {
        const path *outer = PATH_INDEX(top, i);
        if (numbers->rank == 2 && !check_row(numbers, i, outer, length, full, error))
            return false;
        for (uint32_t j = 0; numbers->rank == 3 && j < numbers->shape[1]; j++) {
            uint32_t row = table_row(numbers, i, j);
            if (row == TABLE_NO_ROW && !full)
                break;
            if (!check_row(numbers, row, PATH_INDEX(outer, j), length, full, error))
                return false;
        }
    }
    return true;
}

/* A counting sort of the entries by their new row. */
static void deal_entries(const table *from, table *to) {
    const uint32_t *row_end = indices_in(&from->row_end), *column = indices_in(&from->index);
    uint32_t *place = indices_in(&to->row_end) + 1, rows = table_rows(from);
    for (uint32_t row = 0; row < rows; row++)
        for (uint32_t i = row_end[row]; i < row_end[row + 1]; i++)
            place[row / from->shape[1] * from->shape[2] + column[i]]++;
    for (uint32_t row = 0, start = 0; row < table_rows(to); row++) {
        uint32_t count = place[row];
        place[row] = start;
        start += count;
    }
    for (uint32_t row = 0; row < rows; row++) {
        for (uint32_t i = row_end[row]; i < row_end[row + 1]; i++) {
            uint32_t at = place[row / from->shape[1] * from->shape[2] + column[i]]++;
            indices_in(&to->index)[at] = row % from->shape[1];
            numbers_in(&to->value)[at] = numbers_in(&from->value)[i];
        }
    }
}

bool table_swap_inner_axes(table *numbers, mdpd_error *error) {
    table swapped = {.key = numbers->key, .shape = {0, 0, numbers->shape[1]}};
    bool ok = table_start(&swapped, 3, error);
    for (uint32_t i = 0; ok && i < numbers->shape[0]; i++) {
        for (uint32_t k = 0; ok && k < numbers->shape[2]; k++) {
            swapped.open_length = numbers->shape[1];
            ok = table_end_row(&swapped, false, error);
        }
        ok = ok && table_end_block(&swapped, table_rows(&swapped), error);
    }
    if (!ok || !((buffer_reserve(&swapped.value, numbers->value.length) &&
                  buffer_reserve(&swapped.index, numbers->index.length)) ||
                 fail_memory(error))) {
        table_free(&swapped);
        return false;
    }
    swapped.value.length = numbers->value.length;
    swapped.index.length = numbers->index.length;
    deal_entries(numbers, &swapped);
    table_free(numbers);
    *numbers = swapped;
    return true;
}

shape_text table_shape_text(const table *numbers) {
    shape_text made = {""};
    for (int level = 0, at = 0; level < numbers->rank; level++)
        at += snprintf(made.text + at, sizeof made.text - at, "%s%u", level ? " x " : "",
                       numbers->shape[level]);
    return made;
}
