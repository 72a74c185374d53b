/* The event loop. No socket call blocks, and a client has at most one reply on its way. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "accessd/device.h"
#include "accessd/policy/helper.h"
#include "accessd/server/closer.h"
#include "accessd/server/daemon.h"

/* A tool outside pmugate does not tell us when it lets a counter go. */
#define QUEUE_RETRY (100 * MILLISECOND)
#define RDPMC_RETRY (50 * MILLISECOND)
#define ACCEPT_RETRY (100 * MILLISECOND)
/* Nothing tells us when a job gets its first process, so one without any is looked at this often.
 */
#define JOB_RETRY (100 * MILLISECOND)
/* A caller waits at most so long for the directory service, and is then served by the old names. */
#define NAMES_PATIENCE SECOND
/* For each uid. Past it, a client that does not read its replies is disconnected. */
#define MAX_UNSENT (256U << 20)

static bool watch(struct daemon *daemon, int operation, int fd, uint32_t events, void *source)
{
	return epoll_ctl(daemon->epoll, operation, fd,
			 &(struct epoll_event){ events, { .ptr = source } }) == 0;
}

/* A hang-up is reported whatever is watched, so a client that waits is still seen to die. */
static void rewatch(struct client *client)
{
	uint32_t events = client_waits(client) || client->delayed_until ? 0 : EPOLLIN;

	if (client->unsent.data || client->broken)
		events = EPOLLOUT;
	if (events != client->watched)
		watch(client->daemon, EPOLL_CTL_MOD, client->socket, events, client);
	client->watched = events;
}

static void flush(struct client *client)
{
	while (client->sent < client->unsent.size) {
		ssize_t n = send(client->socket, client->unsent.data + client->sent,
				 earlier(client->unsent.size - client->sent, WIRE_PACKET),
				 MSG_NOSIGNAL);
		if (n < 0) {
			client->broken = errno != EAGAIN || client->account->n_unsent > MAX_UNSENT;
			return;
		}
		client->sent += n;
	}
	client->account->n_unsent -= client->unsent.size;
	free(client->unsent.data);
	client->unsent = (struct buffer){ 0 };
	client->sent = 0;
}

static void answer(struct client *client, struct buffer reply)
{
	client->broken = !reply.data && !client_waits(client);
	client->unsent = reply;
	client->account->n_unsent += reply.size;
	flush(client);
	rewatch(client);
}

/* Frees a client that has left, unless its call or the release of its lease takes more slices. */
static void wind_up(struct client *client)
{
	int socket = client->socket;

	if (!client->call.next && client->lease)
		request_clean_up(client);
	if (client->call.next)
		return;
	client_free(client); /* first, so that one who sees the end finds the registers restored */
	closer_take(socket);
}

static void drop(struct client *client)
{
	watch(client->daemon, EPOLL_CTL_DEL, client->socket, 0, NULL);
	client->has_left = true;
	wind_up(client);
}

/* The paused calls get a slice each in turn, and the sockets are looked at after every one. */
static void serve_a_slice(struct daemon *daemon)
{
	struct client *client = TAILQ_FIRST(&daemon->paused);

	if (!client)
		return;
	struct buffer reply = request_go_on(client);
	if (client->has_left) {
		free(reply.data);
		wind_up(client);
	} else {
		answer(client, reply);
	}
}

static void delay(struct client *client, uint64_t until)
{
	client->delayed_until = until;
	client->daemon->next_undelay = earlier(client->daemon->next_undelay, until);
}

static void receive(struct client *client)
{
	static _Alignas(8) char packet[WIRE_PACKET + 1];

	if (account_overdrawn(client->account) && client->peer.uid != 0) {
		delay(client, client->account->spent_until - SECOND);
		return;
	}
	int has_descriptors = closer_peek(client->socket);
	if (has_descriptors < 0) {
		client->broken = has_descriptors != -EAGAIN;
		return;
	}
	if (has_descriptors) {
		log_within(&client->daemon->refusal_log,
			   "disconnected %s: a request may not have descriptors attached",
			   client_name(client));
		client->broken = true;
		return;
	}
	ssize_t size = recv(client->socket, packet, sizeof(packet), 0);
	if (size > 0)
		answer(client, request_serve(client, packet, size));
	else
		client->broken = size == 0 || errno != EAGAIN;
}

static void on_client(struct client *client, uint32_t events)
{
	if (events & (EPOLLHUP | EPOLLERR))
		client->broken = true;
	else if (client->unsent.data)
		flush(client);
	else if (!client->broken && client->watched == EPOLLIN)
		receive(client);

	if (client->broken)
		drop(client);
	else
		rewatch(client);
}

static void on_listener(struct daemon *daemon)
{
	int socket = accept4(daemon->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct refusal why;

	if (socket < 0 && errno != EAGAIN && errno != ECONNABORTED) {
		log_within(&daemon->refusal_log, "cannot accept a connection: %m");
		watch(daemon, EPOLL_CTL_MOD, daemon->listener, 0, &daemon->listener);
		daemon->next_undelay = earlier(daemon->next_undelay, now_ns() + ACCEPT_RETRY);
	}
	if (socket < 0)
		return;

	struct client *client = client_new(daemon, socket, &why);
	if (!client) {
		struct buffer reply = reply_refusal(&why);
		send(socket, reply.data, reply.size, MSG_NOSIGNAL);
		free(reply.data);
		closer_take(socket);
		return;
	}
	client->watched = EPOLLIN;
	if (!watch(daemon, EPOLL_CTL_ADD, socket, EPOLLIN, client)) {
		drop(client);
	} else if (client->peer.uid != 0 && daemon_look_up_names(daemon)) {
		client->awaits_names = true;
		delay(client, now_ns() + NAMES_PATIENCE);
		rewatch(client);
	}
}

static void on_signal(struct daemon *daemon)
{
	struct signalfd_siginfo signal;

	if (read(daemon->signals, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo != SIGHUP)
		daemon->stopping = true;
	else if (helper_send(daemon->helper, HELPER_READ))
		daemon->n_reloads_asked++;
}

static void on_helper(struct daemon *daemon, uint32_t events)
{
	struct refusal outcome = { WIRE_OK, "" };

	daemon_reload(daemon, &outcome);
	if (events & (EPOLLHUP | EPOLLERR))
		watch(daemon, EPOLL_CTL_DEL, daemon->helper, 0, NULL);
	for_each_client (client, daemon) {
		if (client->awaits_names) {
			client->awaits_names = false;
			client->delayed_until = 0;
			rewatch(client);
		}
		if (client->awaits_reload && client->awaits_reload <= daemon->n_reloads_done) {
			client->awaits_reload = 0;
			answer(client, reply_refusal(&outcome));
		}
	}
}

/* Well before the fastest wrap of any unit in use. With no lease the daemon never wakes. */
static uint64_t next_poll(const struct daemon *daemon)
{
	uint64_t period_ms = daemon->authority.policy.poll_ms;

	if (TAILQ_EMPTY(&daemon->leases.list))
		return NEVER;
	for (unsigned id = 0; id < PMG_MAX_UNITS; id++)
		if (daemon->leases.n_claims[id])
			period_ms = earlier(period_ms, daemon->node.pmu.units[id].wrap_ms / 4);
	return daemon->polled_ns + period_ms * MILLISECOND;
}

/* Listens again to the clients that were too fast, and for new ones. */
static void undelay(struct daemon *daemon, uint64_t now)
{
	daemon->next_undelay = NEVER;
	watch(daemon, EPOLL_CTL_MOD, daemon->listener, EPOLLIN, &daemon->listener);
	for_each_client (client, daemon) {
		if (client->delayed_until <= now)
			client->delayed_until = 0;
		else
			daemon->next_undelay = earlier(daemon->next_undelay, client->delayed_until);
		rewatch(client);
	}
}

static void plan_to_hand_on(struct daemon *daemon, uint64_t now)
{
	if (daemon->n_queued)
		for_each_client (client, daemon)
			if (client->queued && !client->retry_due_ns)
				client->retry_due_ns = now;
	leases_plan_resume(&daemon->leases);
	daemon->leases.freed = false;
	daemon->next_retry = now + QUEUE_RETRY;
}

/*
 * Freed counters go to the queue in its order, and then to background leases. So each waits until
 * the leases before it have settled: the first may need more than a closing lease has freed so far.
 */
static void hand_on_counters(struct daemon *daemon, uint64_t now)
{
	const struct leases *leases = &daemon->leases;

	if (daemon->n_queued) {
		for_each_client (client, daemon) {
			if (!client->retry_due_ns || client->call.next)
				continue;
			if (leases->n_unsettled && now < client->retry_due_ns + SETTLING_PATIENCE)
				continue;
			client->retry_due_ns = 0;
			answer(client, request_retry(client));
		}
	}
	if (!leases->n_unsettled)
		leases_resume_some(&daemon->leases);
}

/* Does a slice of the poll, if one is due. Returns whether that has completed it. */
static bool poll_if_due(struct daemon *daemon, uint64_t now)
{
	if (now < next_poll(daemon))
		return false;
	if (daemon->leases.n_polled == 0)
		daemon_recheck(daemon);
	if (!leases_poll_some(&daemon->leases))
		return false;
	daemon->polled_ns = now_ns();
	return true;
}

static bool a_job_could_end_a_lease(const struct daemon *daemon)
{
	for_each_lease (lease, &daemon->leases)
		if (lease->rights->when_alone || !(lease->rights->grants & PMG_GRANT_ANY_CPU))
			return true;
	return false;
}

/* Returns when the next check is due. */
static uint64_t check_jobs(struct daemon *daemon, uint64_t now)
{
	if (jobs_are_quiet(&daemon->authority.jobs) || !a_job_could_end_a_lease(daemon))
		return NEVER;
	if (now >= daemon->next_job_check) {
		daemon_follow_jobs(daemon);
		daemon->next_job_check = now + JOB_RETRY;
	}
	return daemon->next_job_check;
}

static void keep_off_measured_cpus(struct leases *leases)
{
	if (leases->measured_has_changed && !leases->n_unsettled) {
		device_keep_off(&leases->measured);
		leases->measured_has_changed = false;
	}
}

/* Does what is due, and returns when the next thing will be. */
static uint64_t keep_time(struct daemon *daemon)
{
	uint64_t now = now_ns();
	uint64_t next_job_check = check_jobs(daemon, now);
	bool polled = poll_if_due(daemon, now);
	bool is_tidy = leases_drop_leftovers(&daemon->leases, end_of_slice(daemon));

	if (polled || daemon->leases.freed || (daemon->n_queued && now >= daemon->next_retry))
		plan_to_hand_on(daemon, now);
	hand_on_counters(daemon, now);
	keep_off_measured_cpus(&daemon->leases);
	if (now >= daemon->next_undelay)
		undelay(daemon, now);
	uint64_t due = earlier(next_poll(daemon), leases_turn(&daemon->leases));
	due = earlier(due, daemon->n_queued ? daemon->next_retry : NEVER);
	due = earlier(due, rdpmc_lower(&daemon->rdpmc) ? now + RDPMC_RETRY : NEVER);
	due = earlier(due, next_job_check);
	if (!TAILQ_EMPTY(&daemon->paused) || daemon->leases.resuming || !is_tidy)
		return now;
	return earlier(due, daemon->next_undelay);
}

/* Rounded up, so that the daemon does not wake before anything is due. */
static int milliseconds_until(uint64_t due)
{
	uint64_t now = now_ns();

	if (due == NEVER)
		return -1;
	if (due <= now)
		return 0;
	return (int)((due - now + MILLISECOND - 1) / MILLISECOND);
}

static void turn(struct daemon *daemon)
{
	struct epoll_event events[64];
	int timeout_ms = milliseconds_until(keep_time(daemon));
	int n = device_wait(daemon->epoll, events, PMG_COUNT(events), timeout_ms);
	bool had_paused = !TAILQ_EMPTY(&daemon->paused);

	if (n < 0 && n != -EINTR) {
		log_line("cannot wait for events: %s", strerror(-n));
		daemon->stopping = daemon->failed = true;
	}
	if (TAILQ_EMPTY(&daemon->leases.list))
		daemon->polled_ns = now_ns();
	for (int i = 0; i < n; i++) {
		void *source = events[i].data.ptr;
		if (source == &daemon->listener)
			on_listener(daemon);
		else if (source == &daemon->signals)
			on_signal(daemon);
		else if (source == &daemon->helper)
			on_helper(daemon, events[i].events);
		else if (source == &daemon->authority.jobs)
			daemon_follow_jobs(daemon);
		else
			on_client(source, events[i].events);
	}
	if (had_paused) /* and not only now, after a first slice */
		serve_a_slice(daemon);
}

static void log_stop(struct daemon *daemon)
{
	log_line("stopping");
	for_each_client (client, daemon)
		if (client->lease && client->lease->state == LEASE_GRANTED && !client->lease->ended)
			log_within(&daemon->grant_log, "the stop ends lease %" PRIu64 " of %s",
				   client->lease->key.id, client_name(client));
}

void server_run(struct daemon *daemon)
{
	int *sources[] = { &daemon->listener, &daemon->signals, &daemon->helper };
	struct jobs *jobs = &daemon->authority.jobs;

	for (size_t i = 0; i < PMG_COUNT(sources); i++)
		if (!watch(daemon, EPOLL_CTL_ADD, *sources[i], EPOLLIN, sources[i]))
			fatal("cannot watch the sockets: %m");
	/* Without a watcher the jobs are never quiet, and check_jobs() stands in. */
	int watcher = jobs->tree.watcher;
	if (watcher >= 0 && !watch(daemon, EPOLL_CTL_ADD, watcher, EPOLLIN, jobs))
		fatal("cannot watch the jobs: %m");
	daemon->looked_up_ns = now_ns();
	while (!daemon->stopping)
		turn(daemon);
	log_stop(daemon);
	while (!TAILQ_EMPTY(&daemon->clients)) {
		if (TAILQ_EMPTY(&daemon->paused))
			drop(TAILQ_FIRST(&daemon->clients));
		serve_a_slice(daemon);
	}
	leases_poll(&daemon->leases); /* a last try at what could not be undone before */
	rdpmc_lower(&daemon->rdpmc);
}
