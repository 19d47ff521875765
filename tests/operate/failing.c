/* The linker sends the program's calls here, and jansson is told to. */
#include "operate/failing.h"

#include "base/memory.h"

#include <jansson.h>

static atomic_long *counter;

static bool fails(void) {
    return --*counter == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size);
bool __real_mem_reserve(size_t bytes);

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

bool __wrap_mem_reserve(size_t bytes) {
    return !fails() && __real_mem_reserve(bytes);
}

__attribute__((constructor)) static void begin(void) {
    counter = map_counter(getenv("FAILING_COUNTER"));
    json_set_alloc_funcs(__wrap_malloc, free);
}
// NOLINTEND(bugprone-reserved-identifier)

/* A sanitizer sees leaked blocks, but not a leaked share of the budget. */
__attribute__((destructor)) static void end(void) {
    if (mem_used())
        abort();
}
