/* The layouts in which Docker, Kubernetes and systemd show a process its control groups. */
#include "base/machine.h"
#include "support/scratch.h"

#include <stdio.h>
#include <sys/stat.h>

#define MIB ((size_t)1 << 20)

static void write_file(char *path, const char *text) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

/* `files` holds a path below /sys/fs/cgroup, then its text, and so on. */
static machine measure(const char *membership, const char *const *files) {
    const char *root = scratch_path("root");
    write_file(scratch_format("%s/proc/self/cgroup", root), membership);
    for (; *files; files += 2)
        write_file(scratch_format("%s/sys/fs/cgroup/%s", root, files[0]), files[1]);
    return machine_measure(root);
}

static machine unlimited(void) {
    return machine_measure(scratch_path("nothing"));
}

static void assert_machine(machine found, unsigned cores, size_t memory) {
    cr_assert_eq(found.cores, cores);
    cr_assert_eq(found.memory, memory);
}

Test(machine, a_container_sees_its_group_at_the_top) {
    assert_machine(
        measure("0::/\n", LIST("cpu.max", "50000 100000\n", "memory.max", "268435456\n")), 1,
        256 * MIB);
}

Test(machine, so_does_one_on_version_1_whatever_its_path) {
    assert_machine(
        measure("5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n0::/\n",
                LIST("cpu,cpuacct/cpu.cfs_quota_us", "100000\n", "cpu,cpuacct/cpu.cfs_period_us",
                     "100000\n", "memory/memory.limit_in_bytes", "134217728\n")),
        1, 128 * MIB);
}

Test(machine, the_tightest_ancestor_wins) {
    assert_machine(measure("0::/a.slice/mdpd.service\n",
                           LIST("a.slice/cpu.max", "10000 100000\n", "a.slice/memory.max",
                                "67108864\n", "a.slice/mdpd.service/cpu.max", "max 100000\n",
                                "a.slice/mdpd.service/memory.max", "134217728\n")),
                   1, 64 * MIB);
}

Test(machine, the_throttling_limit_counts_too) {
    machine found = measure("0::/\n", LIST("memory.high", "67108864\n", "memory.max", "max\n"));
    assert_machine(found, unlimited().cores, 64 * MIB);
}

Test(machine, part_of_a_core_counts_as_one) {
    machine found = measure("0::/\n", LIST("cpu.max", "150000 100000\n"));
    cr_assert_eq(found.cores, unlimited().cores < 2 ? 1 : 2);
}

Test(machine, no_limit_gives_more_than_the_machine_has) {
    machine whole = unlimited();
    assert_machine(measure("2:memory:/\n1:cpu:/\n0::/\n",
                           LIST("cpu.max", "900000000 1000\n", "memory.max", "max\n",
                                "cpu/cpu.cfs_quota_us", "-1\n", "cpu/cpu.cfs_period_us", "100000\n",
                                "memory/memory.limit_in_bytes", "9223372036854771712\n")),
                   whole.cores, whole.memory);
}
