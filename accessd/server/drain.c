/* Who may still measure during a drain. */
#include "accessd/server/daemon.h"

static bool are_one_process(const struct client *one, const struct client *other)
{
	return one->peer.pid == other->peer.pid && one->peer.uid == other->peer.uid;
}

static bool is_in_a_series(const struct client *client)
{
	for_each_client (other, client->daemon)
		if (other->holds_series && are_one_process(client, other))
			return true;
	return false;
}

enum wire_result drain_check(const struct client *client, struct refusal *why)
{
	if (!client->daemon->draining || is_in_a_series(client))
		return WIRE_OK;
	return refuse(
		why, WIRE_E_BUSY,
		"the administrator is draining pmugate, as before a restart; try again later");
}

enum wire_result on_series(struct call *call)
{
	struct client *client = call->client;

	if (client_authorise(client, &call->why) || drain_check(client, &call->why))
		return call->why.code;
	client->holds_series = !client->rights.background;
	return WIRE_OK;
}

void series_end(const struct client *client)
{
	for_each_client (other, client->daemon)
		if (are_one_process(client, other))
			other->holds_series = false;
}

pid_t series_running(const struct daemon *daemon)
{
	for_each_client (client, daemon)
		if (client->holds_series)
			return client->peer.pid;
	return 0;
}
