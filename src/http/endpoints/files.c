/* The files built into the program: the dashboard, the examples and the API's description. */
#include "base/error.h"
#include "http/endpoints/endpoints.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* For each of EMBEDDED_FILES, which rules.mk lists: its path, NUL, its length and its bytes. */
__asm__(".pushsection .rodata\n"
        "embedded_files:\n"
        ".irp path," EMBEDDED_FILES "\n"
        "  .asciz \"\\path\"\n"
        "  .4byte 2f - 1f\n"
        "1:.incbin \"\\path\"\n"
        "2:\n"
        ".endr\n"
        ".byte 0\n"
        ".popsection\n");
extern const char embedded_files[] __attribute__((visibility("hidden")));

typedef struct file {
    const char *path, *name, *data;
    uint32_t length;
} file;

#define WEB_FOLDER "src/web/"

/* Start from a zeroed file. False after the last. */
static bool next_file(file *entry) {
    entry->path = entry->path ? entry->data + entry->length : embedded_files;
    if (!*entry->path)
        return false;
    bool is_web = strncmp(entry->path, WEB_FOLDER, strlen(WEB_FOLDER)) == 0;
    entry->name = is_web ? entry->path + strlen(WEB_FOLDER) : basename(entry->path);
    const char *length = entry->path + strlen(entry->path) + 1;
    memcpy(&entry->length, length, sizeof entry->length);
    entry->data = length + sizeof entry->length;
    return true;
}

static bool is_example(const file *entry) {
    return strncmp(entry->path, "docs/examples/", strlen("docs/examples/")) == 0;
}

static const char *content_type_of(const char *name) {
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"}, {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},   {".svg", "image/svg+xml"},
        {".yaml", "application/yaml"},         {".mdpd", "text/x-mdpd; charset=utf-8"},
    };
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(strrchr(name, '.'), types[i][0]) == 0)
            return types[i][1];
    return "application/json";
}

static bool serve(exchange *call, const char *name, bool example) {
    for (file entry = {0}; next_file(&entry);)
        if (is_example(&entry) == example && strcmp(entry.name, name) == 0)
            return reply_constant(call, content_type_of(name), entry.data, entry.length);
    return fail(
        &call->error, MDPD_NOT_FOUND,
        example ? "there is no example %s: GET /examples lists them" : "there is no file %s", name);
}

bool handle_index(exchange *call) {
    return serve(call, "index.html", false);
}

bool handle_web_file(exchange *call) {
    return serve(call, call->argument, false);
}

bool handle_description(exchange *call) {
    return serve(call, call->path + 1, false);
}

/* Formulas are listed as NAME-formulas, since some share their name with a JSON example. */
#define FORMULAS_SUFFIX "-formulas"

typedef struct example_name {
    char text[128];
} example_name;

static bool is_formulas(const file *entry) {
    return strcmp(strrchr(entry->name, '.'), ".mdpd") == 0;
}

static example_name name_of(const file *entry) {
    example_name name;
    snprintf(name.text, sizeof name.text, "%.*s%s", (int)strcspn(entry->name, "."), entry->name,
             is_formulas(entry) ? FORMULAS_SUFFIX : "");
    return name;
}

/* Formulas take their title from the file's name, and their description from the first line. */
static json_t *request_of(const file *entry) {
    if (!is_formulas(entry))
        return json_loadb(entry->data, entry->length, 0, NULL);
    example_name title = name_of(entry);
    title.text[strlen(title.text) - strlen(FORMULAS_SUFFIX)] = '\0';
    title.text[0] = (char)toupper((unsigned char)title.text[0]);
    for (char *dash; (dash = strchr(title.text, '-'));)
        *dash = ' ';
    const char *comment = entry->data + strspn(entry->data, "# ");
    return json_pack("{ss ss% ss%}", "title", title.text, "description", comment,
                     strcspn(comment, "\n"), "formulas", entry->data, (size_t)entry->length);
}

bool handle_example(exchange *call) {
    for (file entry = {0}; next_file(&entry);)
        if (is_example(&entry) && strcmp(name_of(&entry).text, call->argument) == 0)
            return is_formulas(&entry) ? reply_json(call, request_of(&entry))
                                       : serve(call, entry.name, true);
    return serve(call, call->argument, true);
}

static json_t *describe_example(const file *entry) {
    example_name name = name_of(entry);
    json_t *request = request_of(entry);
    json_t *description = json_pack("{ss sO sO ss+ ss+}", "name", name.text, "title",
                                    json_object_get(request, "title"), "description",
                                    json_object_get(request, "description"), "url", "/examples/",
                                    name.text, "file_url", "/examples/", entry->name);
    json_decref(request);
    return description;
}

/* It is kept, since making it parses every example, on the network thread. */
bool handle_list_examples(exchange *call) {
    json_t **list = &call->host->examples;
    if (!*list) {
        *list = json_array();
        for (file entry = {0}; *list && next_file(&entry);) {
            if (is_example(&entry) && json_array_append_new(*list, describe_example(&entry))) {
                json_decref(*list);
                *list = NULL;
            }
        }
    }
    return reply_json(call, json_incref(*list));
}
