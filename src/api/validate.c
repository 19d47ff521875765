#include "api/operation.h"

static bool validate(api_call *call, mdpd_error *error) {
    writer *out = &call->out;
    write_string(write_key(out, "form"), call->form);
    write_integer(write_key(out, "n_states"), call->model->n_states);
    write_integer(write_key(out, "n_actions"), call->model->n_actions);
    write_integer(write_key(out, "n_pairs"), call->model->n_pairs);
    write_integer(write_key(out, "n_transitions"), call->model->n_transitions);
    return writer_check(out, error);
}

const api_operation validate_operation = {
    .name = "validate", .gamma_is_optional = true, .run = validate};
