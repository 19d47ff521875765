#include "solver/scratch.h"

#include "base/memory.h"

#include <assert.h>

void *scratch_take(scratch *arrays, size_t count, size_t size, bool zeroed) {
    assert(arrays->count < sizeof arrays->blocks / sizeof *arrays->blocks);
    if (arrays->failed)
        return NULL;
    void *block = zeroed ? mem_zalloc(count, size) : mem_alloc(count, size);
    arrays->failed = !block;
    arrays->blocks[arrays->count++] = block;
    return block;
}

void scratch_free(scratch *arrays) {
    while (arrays->count)
        mem_free(arrays->blocks[--arrays->count]);
    arrays->failed = false;
}
