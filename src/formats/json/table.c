/* Arrays of numbers in JSON, one to three deep. */
#include "formats/json/body.h"

#include <sys/param.h>

enum {
    BATCH = 256
};

static bool add_atoms(json_reader *json, const span *atoms, size_t count, table *numbers) {
    double values[BATCH];
    size_t good = 0;
    while (good < count && json_atom_to_number(atoms[good], &values[good]))
        good++;
    return table_add(numbers, values, good, json->job->error) &&
           (good == count || json_refuse_atom(json, atoms[good]));
}

static bool read_numbers(json_reader *json, table *numbers) {
    for (;;) {
        span atoms[BATCH];
        token item;
        double number;
        if (!add_atoms(json, atoms, json_atoms(json, atoms, BATCH), numbers))
            return false;
        if (!json_next(json, &item))
            return !json->failed;
        if (!json_item_to_number(&item, &number))
            return json_refuse(json, &item, "a number");
        if (!table_add(numbers, &number, 1, json->job->error))
            return false;
    }
}

static bool read_rows(json_reader *json, table *numbers) {
    for (token row; json_next(json, &row);) {
        bool is_null = json_item_is(&row, "null");
        if (!is_null && row.kind != TOKEN_ARRAY)
            return json_refuse(json, &row, "a list of numbers");
        if ((!is_null && !read_numbers(json, numbers)) ||
            !table_end_row(numbers, is_null, json->job->error))
            return false;
    }
    return !json->failed;
}

static bool read_blocks(json_reader *json, table *numbers) {
    for (token block; json_next(json, &block);) {
        bool is_null = json_item_is(&block, "null");
        if (!is_null && block.kind != TOKEN_ARRAY)
            return json_refuse(json, &block, "a list of lists of numbers");
        if ((!is_null && !read_rows(json, numbers)) ||
            !table_end_block(numbers, table_rows(numbers), json->job->error))
            return false;
    }
    return !json->failed;
}

int json_table_rank(span array, const table *numbers) {
    return numbers->holds_indices ? 1 : MAX(1, MIN(json_peek_depth(array), 3));
}

static bool read_table(json_reader *json, const token *item, table *numbers) {
    if (item->kind != TOKEN_ARRAY)
        return json_refuse(json, item, "a list");
    if (json_peek_depth(item->text) > 3)
        return table_refuse_depth(numbers, json->job->error);
    int rank = json_table_rank(item->text, numbers);
    return table_start(numbers, rank, json->job->error) &&
           (rank == 1   ? read_numbers
            : rank == 2 ? read_rows
                        : read_blocks)(json, numbers);
}

bool json_read_table(json_reader *json, const token *item, table *numbers) {
    if (!numbers->by_stage || item->kind != TOKEN_ARRAY)
        return read_table(json, item, numbers);
    for (token stage; json_next(json, &stage);) {
        table *next = table_add_stage(numbers, json->job->error);
        if (!next || !read_table(json, &stage, next))
            return false;
    }
    return !json->failed &&
           (numbers->rank ||
            fail_in(json->job->error, PATH(numbers->key),
                    "\"%s\" is empty; give an array for each stage", numbers->key));
}
