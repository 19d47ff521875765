#include "api/operation.h"

#include <string.h>

static const api_operation *const operations[] = {
    &solve_operation,    &validate_operation, &evaluate_operation,
    &simulate_operation, &sweep_operation,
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
