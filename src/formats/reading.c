#include "formats/reading.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"

#include <math.h>

enum {
    VALUE_BYTES = 48,      /* with malloc's overhead and a place in an array */
    CONTAINER_BYTES = 240, /* with its first table */
    RESERVE_STEP = 1 << 16 /* so that a small request never touches the shared counter */
};

bool reading_goes_on(const reading *job) {
    if (job->monitor.cancelled && job->monitor.cancelled(job->monitor.context))
        return fail(job->error, MDPD_ABANDONED, "cancelled while the request was being read");
    return true;
}

static bool reserve(reading *job) {
    size_t owed = job->tree_bytes - job->reserved;
    if (owed < RESERVE_STEP)
        return true;
    if (job->tree_bytes > LIMIT_OPTION_BYTES)
        return fail(job->error, MDPD_TOO_LARGE,
                    "the options and labels need more than the limit of %zu MiB of memory",
                    LIMIT_OPTION_BYTES >> 20);
    if (!mem_reserve(owed))
        return fail_memory(job->error);
    job->reserved += owed;
    return reading_goes_on(job);
}

json_t *reading_charge(reading *job, json_t *value, size_t text_bytes) {
    bool is_container = json_is_array(value) || json_is_object(value);
    job->tree_bytes += text_bytes + (is_container ? CONTAINER_BYTES : VALUE_BYTES);
    if ((value || fail_memory(job->error)) && reserve(job))
        return value;
    json_decref(value);
    return NULL;
}

json_t *reading_string(reading *job, const char *text, size_t length) {
    return reading_charge(job, json_stringn_nocheck(text, length), length + VALUE_BYTES);
}

json_t *reading_number(reading *job, double number) {
    if (!isfinite(number)) {
        const char *text = isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
        return reading_charge(job, json_string(text), VALUE_BYTES);
    }
    bool whole = fabs(number) < 0x1p63 && number == (double)(json_int_t)number;
    return reading_charge(job, whole ? json_integer((json_int_t)number) : json_real(number), 0);
}

bool reading_append(reading *job, json_t *array, json_t *value) {
    return value && (json_array_append_new(array, value) == 0 || fail_memory(job->error));
}

void reading_release(reading *job) {
    if (job->reserved)
        mem_unreserve(job->reserved);
    job->tree_bytes = job->reserved = 0;
}
