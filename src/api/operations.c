#include "api/batch.h"
#include "api/operation.h"
#include "formats/values.h"

#include <string.h>

static const api_operation *const operations[] = {
    &solve_operation, &validate_operation, &evaluate_operation, &simulate_operation,
    &sweep_operation, &frontier_operation, &batch_operation,
};

const api_operation *api_operation_at(size_t index) {
    return index < sizeof operations / sizeof *operations ? operations[index] : NULL;
}

const api_operation *api_find_operation(const char *name) {
    const api_operation *operation;
    for (size_t i = 0; (operation = api_operation_at(i)); i++)
        if (strcmp(operation->name, name) == 0)
            break;
    return operation;
}

const char *api_operation_name(const api_operation *operation) {
    return operation->name;
}

const api_operation *operation_named(const json_t *value, mdpd_error *error) {
    const char *names[16];
    int count = 0, choice = 0;
    for (; count < 16 && api_operation_at(count); count++)
        names[count] = api_operation_at(count)->name;
    if (!read_choice(value, PATH("operation"), names, count, &choice, error))
        return NULL;
    return value ? api_operation_at(choice) : &solve_operation;
}

void list_option_keys(const char *keys[MOST_OPTION_KEYS]) {
    size_t count = 0;
    for (size_t i = 0; api_operation_at(i); i++)
        for (const char *const *key = api_operation_at(i)->keys;
             key && *key && count + 1 < MOST_OPTION_KEYS; key++)
            keys[count++] = *key;
    keys[count] = NULL;
}
