/* From a configuration, root's grants and a caller's cgroup to what that caller may do. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "accessd/device.h"
#include "accessd/policy/grants.h"

#define USER 4242
#define GROUP 4343
#define PROCESS 7 /* stands for the descriptor of its directory in /proc */
#define JOBS "[daemon]\njob-cgroups = /other /jobs/\n"
#define CORE PMG_GRANT_CORE
#define ENERGY PMG_GRANT_ENERGY

static struct authority authority;
static struct orders orders;
static struct rights rights;
static struct refusal why;

/* The kernel has the caller's cgroup and those above it, and perhaps one more. */
static struct {
	const char *callers, *with_cpuset, *another;
	int cpuset_error;
} kernel;

static bool is_at_or_above(const char *directory, const char *cgroup)
{
	size_t length = strlen(directory);

	return cgroup && !strncmp(cgroup, directory, length) && strchr("/", cgroup[length]);
}

ssize_t device_read_file(int dir, const char *path, char *text, size_t size)
{
	char directory[PATH_MAX];

	if (dir == PROCESS && !strcmp(path, "stat"))
		return snprintf(text, size, "1 (a) b) S 1 1 1 0 -1 4194304");
	if (dir == PROCESS)
		return snprintf(text, size, "0::%s\n", kernel.callers);

	const char *file = strrchr(path, '/');
	path += strlen(authority.mounts.unified);
	snprintf(directory, sizeof(directory), "%.*s", (int)(file - path), path);
	if (!strcmp(file, "/cgroup.procs") && (is_at_or_above(directory, kernel.callers) ||
					       is_at_or_above(directory, kernel.another)))
		return 0;
	if (strcmp(file, "/cpuset.cpus.effective") != 0 ||
	    strcmp(directory, kernel.with_cpuset) != 0)
		return -ENOENT;
	return kernel.cpuset_error ? -kernel.cpuset_error : snprintf(text, size, "2-3,5\n");
}

/* These tests have no job of another user's; tests/system/test_jobs.py has those. */
int device_list_directory(const char *path, directory_visitor *visit, void *context)
{
	(void)path;
	(void)visit;
	(void)context;
	return -ENOENT;
}

int device_watch_directory(int watcher, const char *path)
{
	(void)watcher;
	(void)path;
	return -ENOENT;
}

uint64_t device_clock_ns(clockid_t clock)
{
	static uint64_t now;

	(void)clock;
	return ++now;
}

static void configure(const char *text)
{
	int fd = memfd_create("configuration", 0);
	char path[32];

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	orders = (struct orders){ 0 };
	authority = (struct authority){ .mounts.unified = "/cgroup", .orders = &orders };
	policy_read(&authority.policy, path, POLICY_AT_RELOAD);
	authority.jobs = (struct jobs){ &authority.policy, { &authority.mounts, .watcher = -1 } };
	jobs_refresh(&authority.jobs);
	close(fd);
	kernel = (typeof(kernel)){ "/jobs/job_12/step_0", "/jobs" };
}

static enum wire_result ask_as(uid_t uid)
{
	gid_t groups[] = { 100, GROUP };

	assert_string_equal(authority.policy.error.text, "");
	return authorise(&authority, &(struct peer){ uid, 99, groups, 2, PROCESS }, &rights, &why);
}

static struct wire_admin order(const char *job)
{
	struct wire_admin request = { .uid = USER, .grants = ENERGY };

	snprintf(request.job, sizeof(request.job), "%s", job);
	return request;
}

static enum wire_result grant_energy(const char *job)
{
	struct wire_admin request = order(job);

	return grant_add(&authority, &request, &why);
}

static void a_mistake_is_named_with_its_line(void **state)
{
	static const char *const cases[][2] = {
		{ "[everyone]\nallow = core cores\n", ":2: no grant 'cores'" },
		{ "\n[anyone]\nallow = core\n", ":2: expected [daemon]" },
		{ "[user]\nallow = core\n", ":1: expected [daemon]" },
		{ "[everyone] allow = core\n", ":1: each key needs a line" },
		{ "[everyone]\npoll-ms = 5\n", ":2: [everyone] has no key" },
		{ "[daemon]\npoll-ms = 0\n", ":2: '0' is not a whole number" },
		{ "[daemon]\npoll-ms = 5 6\n", ":2: poll-ms takes one value" },
		{ "[daemon]\nuser = 0\n", ":2: the daemon does not run as root" },
		{ "[daemon]\njob-cgroups = jobs\n", ":2: job-cgroups takes" },
		{ "[group no such group]\nallow = core\n", ":1: there is no group" },
	};

	(void)state;
	for (size_t i = 0; i < PMG_COUNT(cases); i++) {
		configure(cases[i][0]);
		if (!strstr(authority.policy.error.text, cases[i][1]))
			fail_msg("%s gave '%s'", cases[i][0], authority.policy.error.text);
	}
}

static void grants_add_up_and_the_most_specific_priority_holds(void **state)
{
	(void)state;
	configure("[user 4242]\nallow = energy # kernel\npriority = normal\n"
		  "[group 4343]\nallow = uncore\npriority = background\n"
		  "[group 4344]\nallow = any-cpu\n"
		  "[everyone]\n  allow = core\npriority = normal\n");
	assert_int_equal(ask_as(USER), WIRE_OK);
	assert_int_equal(rights.grants, CORE | ENERGY | PMG_GRANT_UNCORE | PMG_GRANT_RDT);
	assert_false(rights.background);

	assert_int_equal(ask_as(USER + 1), WIRE_OK);
	assert_int_equal(rights.grants, CORE | PMG_GRANT_UNCORE | PMG_GRANT_RDT);
	assert_true(rights.background);
}

static void without_a_rule_only_root_may_measure(void **state)
{
	(void)state;
	configure("");
	assert_int_equal(ask_as(USER), WIRE_E_DENIED);
	assert_int_equal(ask_as(0), WIRE_OK);
	assert_int_equal(rights.grants, PMG_ALL_GRANTS);
}

static void the_nearest_cpuset_confines_and_an_unreadable_one_refuses(void **state)
{
	(void)state;
	configure("[everyone]\nallow = core\n");
	assert_int_equal(ask_as(USER), WIRE_OK);
	assert_int_equal(rights.cpus.words[0], 0x2c);

	kernel.cpuset_error = EACCES;
	assert_int_equal(ask_as(USER), WIRE_E_DENIED);
	assert_int_equal(wire_cpuset_count(&rights.cpus), 0);
}

static void a_name_that_only_begins_like_job_cgroups_is_no_job(void **state)
{
	(void)state;
	configure(JOBS "[everyone]\nallow = core\n");
	assert_int_equal(ask_as(USER), WIRE_OK);
	kernel.callers = "/jobs-of-mine/job_12";
	assert_int_equal(ask_as(USER), WIRE_E_DENIED);
	assert_true(rights.gone);
}

static void a_jobs_grant_covers_its_cgroup_in_each_layout_and_no_other(void **state)
{
	static const struct {
		const char *job, *cgroup;
		bool covered;
	} cases[] = {
		{ "12", "/jobs/job_12/step_0", true },
		{ "12", "/jobs/uid_4242/job_12", true },
		{ "12", "/other/12", true },
		{ "/jobs/a/b", "/jobs/a/b/c", true },
		{ "12", "/jobs/job_123", false },
		{ "12", "/jobs/uid_1/job_12", false },
		{ "12", "/jobs/job_13/job_12", false },
		{ "/jobs/a/b", "/jobs/a", false },
	};

	(void)state;
	for (size_t i = 0; i < PMG_COUNT(cases); i++) {
		configure(JOBS);
		kernel.callers = cases[i].cgroup;
		assert_int_equal(grant_energy(cases[i].job), WIRE_OK);
		ask_as(USER);
		if (rights.grants != (cases[i].covered ? ENERGY : 0))
			fail_msg("job %s in %s has %#x", cases[i].job, cases[i].cgroup,
				 rights.grants);
		assert_int_equal(ask_as(USER + 1), WIRE_E_DENIED);
	}
}

static void a_jobs_grant_waits_for_the_job_and_ends_with_it(void **state)
{
	(void)state;
	configure(JOBS);
	assert_int_equal(grant_energy("77"), WIRE_OK);
	assert_true(grant_in_force(&authority, &orders.grants[0]));
	kernel.another = "/jobs/job_77";
	assert_true(grant_in_force(&authority, &orders.grants[0]));
	kernel.another = NULL;
	assert_false(grant_in_force(&authority, &orders.grants[0]));

	kernel.callers = "/jobs/job_77";
	assert_int_equal(ask_as(USER), WIRE_E_DENIED);
}

static void revoking_one_job_leaves_the_others(void **state)
{
	struct wire_admin one = order("77"), all = order("");

	(void)state;
	configure(JOBS);
	assert_int_equal(grant_energy("../12"), WIRE_E_REQUEST);
	grant_energy("12");
	grant_energy("77");
	grant_energy("77");
	assert_int_equal(grant_remove(&authority, &one), 1);
	assert_int_equal(ask_as(USER), WIRE_OK);
	assert_int_equal(grant_remove(&authority, &all), 1);
	assert_int_equal(ask_as(USER), WIRE_E_DENIED);
}

#define TEST cmocka_unit_test

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_mistake_is_named_with_its_line),
		TEST(grants_add_up_and_the_most_specific_priority_holds),
		TEST(without_a_rule_only_root_may_measure),
		TEST(the_nearest_cpuset_confines_and_an_unreadable_one_refuses),
		TEST(a_name_that_only_begins_like_job_cgroups_is_no_job),
		TEST(a_jobs_grant_covers_its_cgroup_in_each_layout_and_no_other),
		TEST(a_jobs_grant_waits_for_the_job_and_ends_with_it),
		TEST(revoking_one_job_leaves_the_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
