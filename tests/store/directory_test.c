/* SQLite's directory: where it is, who may use it, and a disk that is full or failing. */
#include "client.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct stat status_of(const char *path) {
    struct stat status;
    cr_assert_eq(stat(path, &status), 0, "there is no %s", path);
    return status;
}

static service *start_in_default_directory(const char *state_home) {
    return start_service(.env = LIST("MDPD_DATA_DIR=",
                                     scratch_format("XDG_STATE_HOME=%s", state_home)));
}

Test(sqlite, the_default_directory_is_private_and_a_second_server_waits_for_it) {
    const char *home = scratch_path("state");
    service *first = start_in_default_directory(home);
    const char *id = submit(first, cycle_request(1, 0.5));
    cr_assert_eq(status_of(scratch_format("%s/mdpd", home)).st_mode & 0777, 0700);
    cr_assert_eq(status_of(scratch_format("%s/mdpd/mdpd.sqlite3", home)).st_mode & 0777, 0600);

    service *second = start_in_default_directory(home);
    assert_status(send_request(second, "/solve", .body = TINY_REQUEST), 200);
    assert_problem(send_request(second, "/jobs", .body = TINY_REQUEST), 503, "another mdpd");
    service_stop(first);
    assert_cycle_answer(await_result(second, id), 1, 0.5);
    service_stop(second);
}

Test(sqlite, a_second_server_on_a_named_directory_does_not_start) {
    site *place = sqlite_site();
    service *mdpd = start_on(place);
    const char *id = submit(mdpd, SLOW_REQUEST);
    await_state(mdpd, id, "running");
    const char *complaint = fail_to_start(place).err;
    assert_contains(complaint, "another mdpd is using it");
    cr_assert_eq(number_at(await_state(mdpd, id, "running"), "attempts"), 1);
    cancel_job(mdpd, id);
    service_stop(mdpd);
    cr_assert_neq(access(scratch_format("%s-wal", sqlite_file(place)), F_OK), 0,
                  "a clean stop leaves everything in one file");
    cr_assert_str_eq(site_sql(place, "PRAGMA integrity_check"), "ok");
}

Test(sqlite, solve_leaves_the_store_alone) {
    site *place = sqlite_site();
    service *mdpd = start_on(place);
    const char *log = scratch_format("%s-wal", sqlite_file(place));
    await_state(mdpd, submit(mdpd, TINY_REQUEST), "done");
    off_t before = status_of(log).st_size;
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    cr_assert_eq(status_of(log).st_size, before);
    service_stop(mdpd);
}

/* In every program that this thread starts from now on. */
static void make_syncs_fail(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fsync, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fdatasync, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    cr_assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

/* The first server leaves its log behind, since SQLite would sync a new one of its own accord. */
Test(sqlite, nothing_is_accepted_until_the_disk_has_it) {
    site *place = sqlite_site();
    service *mdpd = start_on(place);
    const char *id = submit(mdpd, cycle_request(1, 0.5));
    await_result(mdpd, id);
    service_kill(mdpd);

    make_syncs_fail();
    mdpd = start_on(place);
    assert_cycle_answer(await_result(mdpd, id), 1, 0.5);
    assert_problem(send_request(mdpd, "/jobs", .body = TINY_REQUEST), 503, "failing");
    assert_problem(send_request(mdpd, "/models", .body = TINY_REQUEST), 503, "failing");
    service_stop(mdpd);
}

static void limit_file_size(const service *mdpd, rlim_t bytes) {
    cr_assert_eq(
        prlimit(mdpd->process.pid, RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}, NULL), 0);
}

Test(sqlite, a_file_that_cannot_grow_loses_nothing) {
    site *place = sqlite_site();
    service *mdpd = start_on(place, ONE_WORKER);
    const char *done = submit(mdpd, cycle_request(1, 0.5));
    response timed = send_request(mdpd, "/jobs?time_limit=2", .body = SLOW_REQUEST);
    const char *running = string_at(timed.json, "id"),
               *queued = submit(mdpd, cycle_request(2, 0.5));
    await_progress(mdpd, running);

    limit_file_size(mdpd, 64 << 10);
    assert_problem(send_request(mdpd, "/jobs", .body = TINY_REQUEST), 503, "is full");
    assert_problem(send_request(mdpd, "/models", .body = TINY_REQUEST), 503, "is full");
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    assert_cycle_answer(await_result(mdpd, done), 1, 0.5);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_workers_busy") == 0);

    limit_file_size(mdpd, RLIM_INFINITY);
    assert_cycle_answer(await_result(mdpd, running), 1, SLOW_GAMMA);
    assert_cycle_answer(await_result(mdpd, queued), 2, 0.5);
    cr_assert_eq(number_at(get_job(mdpd, running), "attempts"), 1);
    cr_assert_eq(site_count(place, "mdpd_jobs"), 3);
    service_stop(mdpd);
    cr_assert_str_eq(site_sql(place, "PRAGMA integrity_check"), "ok");
}

Test(sqlite, a_full_disk_is_freed_by_deleting) {
    site *place = sqlite_site();
    mkdir(place->directory, 0700);
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("tmpfs", place->directory, "tmpfs", 0, "size=32m"))
        cr_skip_test("only root may mount a small disk");
    service *mdpd = start_on(place);
    const char *request = padded(cycle_request(1, 0.5), LARGE_BYTES), *models[16];
    int count = 0;
    response reply;
    while ((reply = send_request(mdpd, "/models", .body = request)).status == 201 && count < 16)
        models[count++] = string_at(reply.json, "id");
    assert_problem(reply, 503, "too full");
    assert_problem(send_request(mdpd, "/jobs", .body = request), 503, "too full");
    cr_assert_geq(count, 3);
    service_kill(mdpd);

    mdpd = start_on(place);
    for (int i = 0; i < count; i++) {
        assert_cycle_answer(solve_stored(mdpd, models[i], 0.5), 1, 0.5);
        assert_status(send_request(mdpd, model_path(models[i]), .method = "DELETE"), 204);
    }
    await_tidy_store(place);
    WAIT_UNTIL((reply = send_request(mdpd, "/jobs", .body = request)).status == 202);
    assert_cycle_answer(await_result(mdpd, string_at(reply.json, "id")), 1, 0.5);
    service_stop(mdpd);
    umount(place->directory);
}
