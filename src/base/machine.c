#include "base/machine.h"

#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PATH_SIZE = 4096
};

typedef struct allowance {
    double cores, memory;
} allowance;

/* One of a file's numbers. A missing file, "max" and -1 all mean no limit. */
static double read_limit(const char *folder, const char *name, int field) {
    char path[PATH_SIZE + 32], line[128] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    double value = 0;
    for (int i = 0; rest && i <= field; i++)
        value = strtod(rest, &rest);
    return value > 0 ? value : INFINITY;
}

static double cores_in(double quota, double period) {
    return isfinite(quota) && isfinite(period) ? quota / period : INFINITY;
}

static void apply_group(allowance *allowed, const char *group) {
    double cores = fmin(cores_in(read_limit(group, "cpu.max", 0), read_limit(group, "cpu.max", 1)),
                        cores_in(read_limit(group, "cpu.cfs_quota_us", 0),
                                 read_limit(group, "cpu.cfs_period_us", 0)));
    allowed->cores = fmin(allowed->cores, cores);
    /* Past memory.high a process is not killed, but slowed to a crawl. */
    static const char *const limits[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        allowed->memory = fmin(allowed->memory, read_limit(group, limits[i], 0));
}

/* `line` is "id:controllers:path". Any ancestor may hold the limit, and a container may see its own
 * group mounted as the top one. */
static void apply_hierarchy(allowance *allowed, const char *root, char *line) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":"), *path = strsep(&line, "\n");
    if (!path)
        return;
    char group[PATH_SIZE];
    size_t top = strlen(root) + strlen("/sys/fs/cgroup/") + strlen(controllers);
    snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s%s/", root, controllers, path);
    for (char *end; (end = strrchr(group, '/')) && (size_t)(end - group) >= top;) {
        *end = '\0';
        apply_group(allowed, group);
    }
}

machine machine_measure(const char *root) {
    cpu_set_t cpus;
    allowance allowed = {
        .cores = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : CPU_COUNT(&cpus),
        .memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
    };
    char line[PATH_SIZE];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    while (groups && fgets(line, sizeof line, groups))
        apply_hierarchy(&allowed, root, line);
    if (groups)
        fclose(groups);
    return (machine){(unsigned)ceil(allowed.cores), (size_t)allowed.memory};
}
