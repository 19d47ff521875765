#include "support/scratch.h"

#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct kept {
    void *block;
    json_t *value;
    struct kept *next;
} kept;

static kept *_Atomic everything;
static char folder[4096];

static void keep(void *block, json_t *value) {
    kept *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (kept){block, value, NULL};
    entry->next = atomic_exchange(&everything, entry);
}

void *scratch_keep(void *block_from_malloc) {
    keep(block_from_malloc, NULL);
    return block_from_malloc;
}

json_t *scratch_keep_json(json_t *value) {
    keep(NULL, value);
    return value;
}

char *scratch_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    return scratch_keep(text);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_folder(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/mdpd-test-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        abort();
    atexit(remove_folder);
}

const char *scratch_path(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_uint count;
    pthread_once(&once, make_folder);
    return scratch_format("%s/%u-%s", folder, ++count, name);
}

const char *scratch_file(const char *name, const void *data, size_t length) {
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "we");
    cr_assert(file && fwrite(data, 1, length, file) == length && fclose(file) == 0);
    return path;
}

char *scratch_read(const char *path, size_t *length) {
    FILE *file = fopen(path, "re");
    cr_assert(file, "cannot read %s", path);
    char *text, piece[1 << 16];
    size_t whole;
    FILE *copy = open_memstream(&text, &whole);
    while (!feof(file) && !ferror(file))
        fwrite(piece, 1, fread(piece, 1, sizeof piece, file), copy);
    fclose(copy);
    fclose(file);
    if (length)
        *length = whole;
    return scratch_keep(text);
}

json_t *json_at(json_t *value, const char *path) {
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        long index = strtol(path, NULL, 10);
        value =
            json_is_array(value)
                ? json_array_get(value, index < 0 ? json_array_size(value) + index : (size_t)index)
                : json_object_getn(value, path, length);
    }
    return value;
}

static const char *shown(const json_t *value) {
    return value ? scratch_keep(json_dumps(value, JSON_ENCODE_ANY)) : "nothing";
}

double number_at(json_t *value, const char *path) {
    json_t *member = json_at(value, path);
    cr_assert(json_is_number(member), "no number at %s in %.2000s", path, shown(value));
    return json_number_value(member);
}

const char *string_at(json_t *value, const char *path) {
    json_t *member = json_at(value, path);
    cr_assert(json_is_string(member), "no string at %s in %.2000s", path, shown(value));
    return json_string_value(member);
}
