#include "base/memory.h"

#include "base/error.h"
#include "base/pages.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The sanitizers watch only what malloc hands out. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LARGE_BLOCK SIZE_MAX
#else
#define LARGE_BLOCK (4 * PAGES_UNIT)
#endif

/* Stands just before each block. */
typedef struct header {
    size_t charged; /* the whole allocation, this header included */
    size_t lead;    /* from its start to the block; more than a header if it is a run of pages */
} header;

static atomic_size_t budget = SIZE_MAX, used;

struct mem_tally {
    _Atomic int64_t held;
    atomic_size_t wanted; /* with the last allocation that failed */
};

static _Thread_local mem_tally own_tally, *joined_tally;

mem_tally *mem_current_tally(void) {
    return joined_tally ? joined_tally : &own_tally;
}

void mem_join_tally(mem_tally *tally) {
    joined_tally = tally;
}

static bool refuse(size_t bytes) {
    mem_tally *tally = mem_current_tally();
    tally->wanted = (bytes < SIZE_MAX / 2 ? bytes : SIZE_MAX / 2) + mem_request_bytes();
    return false;
}

static bool (*reclaimer)(void *context, size_t bytes);
static void *reclaimer_context;

void mem_set_reclaimer(bool (*reclaim)(void *context, size_t bytes), void *context) {
    reclaimer = reclaim;
    reclaimer_context = context;
}

/* What it frees was not this request's, so it comes off no real tally. */
static bool reclaim_room(size_t bytes) {
    mem_close_credit();
    mem_tally *joined = joined_tally, nobodys = {0};
    joined_tally = &nobodys;
    bool has_room = reclaimer && bytes <= budget && reclaimer(reclaimer_context, bytes);
    joined_tally = joined;
    return has_room;
}

/* Reserved, and not yet in use. It is topped up by one step, and holds at most two. */
#define CREDIT_STEP ((size_t)32 << 10)
static _Thread_local struct {
    bool is_open;
    size_t bytes;
} credit;

void mem_open_credit(void) {
    credit.is_open = true;
}

void mem_close_credit(void) {
    credit.is_open = false;
    mem_unreserve(credit.bytes);
    credit.bytes = 0;
}

/* Near the end of the budget it gives up, so that no request is refused for what lies idle. */
static bool spend_credit(size_t bytes) {
    if (bytes > credit.bytes && bytes <= CREDIT_STEP) {
        size_t before = used;
        if (before + CREDIT_STEP > budget - budget / 8)
            mem_close_credit();
        else if (atomic_compare_exchange_strong(&used, &before, before + CREDIT_STEP)) {
            mem_current_tally()->held += (int64_t)CREDIT_STEP;
            credit.bytes += CREDIT_STEP;
        }
    }
    bool suffices = bytes <= credit.bytes;
    credit.bytes -= suffices ? bytes : 0;
    return suffices;
}

bool mem_reserve(size_t bytes) {
    if (credit.is_open && spend_credit(bytes))
        return true;
    size_t limit = budget, before = used;
    do {
        for (; before > limit || bytes > limit - before; before = used)
            if (!reclaim_room(bytes))
                return refuse(bytes);
    } while (!atomic_compare_exchange_weak(&used, &before, before + bytes));
    mem_current_tally()->held += (int64_t)bytes;
    return true;
}

void mem_unreserve(size_t bytes) {
    if (credit.is_open && credit.bytes + bytes <= 2 * CREDIT_STEP) {
        credit.bytes += bytes;
        return;
    }
    used -= bytes;
    mem_current_tally()->held -= (int64_t)bytes;
}

/* A budget grants the process that much, so it may keep all that is not in use. Without one, this
 * is a library in someone else's program, and keeps no more than it is using. */
static void limit_kept_pages(void) {
    size_t limit = budget, held = used;
    pages_keep_at_most(limit == SIZE_MAX ? held : limit > held ? limit - held : 0);
}

static bool byte_count(size_t count, size_t size, size_t *bytes) {
    return (!__builtin_mul_overflow(count, size, bytes) && *bytes < SIZE_MAX / 4) ||
           refuse(SIZE_MAX);
}

static header layout_for(size_t bytes) {
    if (bytes < LARGE_BLOCK)
        return (header){bytes + sizeof(header), sizeof(header)};
    /* Arrays that are walked together would share cache sets if all began on a page boundary. */
    static atomic_uint turn;
    size_t lead = 64 + 576 * (size_t)(turn++ % 32);
    return (header){pages_round_up(bytes + lead), lead};
}

static bool is_paged(header layout) {
    return layout.lead > sizeof(header);
}

static void *place(char *start, header layout) {
    memcpy(start + layout.lead - sizeof layout, &layout, sizeof layout);
    return start + layout.lead;
}

static void *allocate(size_t count, size_t size, bool zero) {
    size_t bytes;
    if (!byte_count(count, size, &bytes))
        return NULL;
    header layout = layout_for(bytes);
    if (!mem_reserve(layout.charged))
        return NULL;
    bool zeroed = false;
    char *start = is_paged(layout) ? pages_take(layout.charged, &zeroed) : malloc(layout.charged);
    if (!start) {
        mem_unreserve(layout.charged);
        return NULL;
    }
    limit_kept_pages();
    if (zero && !zeroed)
        memset(start + layout.lead, 0, bytes);
    return place(start, layout);
}

void *mem_alloc(size_t count, size_t size) {
    return allocate(count, size, false);
}

void *mem_zalloc(size_t count, size_t size) {
    return allocate(count, size, true);
}

void mem_free(void *block) {
    if (!block)
        return;
    header layout = ((header *)block)[-1];
    char *start = (char *)block - layout.lead;
    if (is_paged(layout))
        pages_give(start, layout.charged);
    else
        free(start);
    mem_unreserve(layout.charged);
    limit_kept_pages();
}

static void *resize_pages(void *block, size_t bytes, bool *refused) {
    header old = ((header *)block)[-1], layout = {pages_round_up(bytes + old.lead), old.lead};
    char *start = (char *)block - old.lead;
    if (layout.charged < old.charged) {
        pages_give(start + layout.charged, old.charged - layout.charged);
        mem_unreserve(old.charged - layout.charged);
        limit_kept_pages();
    } else if (layout.charged > old.charged) {
        if ((*refused = !mem_reserve(layout.charged - old.charged)))
            return NULL;
        start = pages_grow(start, old.charged, layout.charged);
        if (!start) {
            mem_unreserve(layout.charged - old.charged);
            return NULL;
        }
    }
    return place(start, layout);
}

void *mem_resize(void *block, size_t count, size_t size) {
    size_t bytes;
    if (!block || !byte_count(count, size, &bytes))
        return mem_alloc(count, size);
    header old = ((header *)block)[-1];
    /* Copying would cost more than a little spare room does; but the sanitizers need exact ends. */
    size_t capacity = old.charged - old.lead;
    if (LARGE_BLOCK != SIZE_MAX && !is_paged(old) && bytes <= capacity && bytes >= capacity / 2)
        return block;
    bool refused = false; /* a copy would be refused too, and would overstate the need */
    void *resized =
        is_paged(old) && bytes >= LARGE_BLOCK ? resize_pages(block, bytes, &refused) : NULL;
    if (resized || refused)
        return resized;
    resized = mem_alloc(count, size);
    if (resized) {
        memcpy(resized, block, capacity < bytes ? capacity : bytes);
        mem_free(block);
    }
    return resized;
}

void mem_begin_request(size_t held) {
    /* A large block is charged in whole pages. */
    own_tally.held = (int64_t)(held < LARGE_BLOCK ? held : pages_round_up(held));
    own_tally.wanted = 0;
}

size_t mem_request_bytes(void) {
    int64_t held = mem_current_tally()->held;
    return held > 0 ? (size_t)held : 0;
}

void mem_explain_failure(mdpd_error *error) {
    double limit = (double)budget, mebibyte = 1 << 20;
    /* The server never has the whole budget free. */
    if ((double)mem_current_tally()->wanted > limit - limit / 64)
        error_set(error, MDPD_TOO_LARGE, "",
                  "this request needs more than the memory budget of %.0f MiB: send a smaller "
                  "model, ask for less, or raise --memory",
                  limit / mebibyte);
    else
        error_set(error, MDPD_BUSY, "", "the memory budget is in use: try again shortly");
}

void mem_set_budget(size_t bytes) {
    budget = bytes;
}

size_t mem_budget(void) {
    return budget;
}

size_t mem_used(void) {
    return used;
}

void mem_trim(void) {
    pages_keep_at_most(0);
}
