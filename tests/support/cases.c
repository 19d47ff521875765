#include "support/cases.h"

#include <glob.h>
#include <stdlib.h>

json_t *cases_load(void) {
    json_t *all = scratch_keep_json(json_array());
    glob_t files;
    cr_assert_eq(glob("tests/cases/*.json", 0, NULL, &files), 0);
    for (char **file = files.gl_pathv; *file; file++) {
        json_error_t error;
        json_t *some = scratch_keep_json(json_load_file(*file, JSON_ALLOW_NUL, &error));
        cr_assert(json_array_size(some), "%s:%d: %s", *file, error.line, error.text);
        json_array_extend(all, some);
    }
    globfree(&files);
    return all;
}

static void set_body(request_setup *setup, json_t *example) {
    json_t *request = json_object_get(example, "request"), *text = json_object_get(example, "text");
    if (request) {
        setup->body = scratch_keep(json_dumps(request, JSON_ENCODE_ANY));
    } else if (text) {
        setup->body = json_string_value(text);
        setup->length = json_string_length(text);
    } else {
        program decoder = program_run((program_setup){
            .path = "base64", .args = LIST("-d"), .input = string_at(example, "base64")});
        setup->body = scratch_read(decoder.out_path, &setup->length);
    }
}

request_setup case_request(json_t *example) {
    json_t *given = json_object_get(example, "headers"), *value;
    const char **headers = scratch_keep(calloc(json_object_size(given) + 1, sizeof *headers));
    const char *name, *path = json_string_value(json_object_get(example, "path"));
    request_setup setup = {.path = path ? path : "/solve", .headers = headers};
    json_object_foreach (given, name, value)
        *headers++ = scratch_format("%s: %s", name, json_string_value(value));
    set_body(&setup, example);
    return setup;
}
