#include "client/cli/run/spool.h"

#include <string.h>

#include "client/base/array.h"
#include "client/base/error.h"

#define FULL_BYTES ((size_t)16 << 20)

static void *write_pending(void *context)
{
	struct spool *spool = context;

	pthread_mutex_lock(&spool->mutex);
	while (spool->n_pending || !spool->is_closing) {
		if (!spool->n_pending) {
			pthread_cond_wait(&spool->changed, &spool->mutex);
			continue;
		}
		char *text PMG_AUTO_FREE = PMG_TAKE(spool->pending);
		size_t length = spool->n_pending;

		spool->n_pending = 0;
		pthread_mutex_unlock(&spool->mutex);
		int r = output_write(spool->output, text, length);
		pthread_mutex_lock(&spool->mutex);
		spool->error = r;
	}
	pthread_mutex_unlock(&spool->mutex);
	return NULL;
}

int spool_open(struct spool *spool, struct output *output)
{
	*spool = (struct spool){
		.output = output,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	if (output->fd < 0)
		return 0;

	int error = pthread_create(&spool->thread, NULL, write_pending, spool);
	spool->has_thread = !error;
	return -error;
}

int spool_write(struct spool *spool, const char *text, size_t length)
{
	if (!length)
		return 0;
	if (!spool->has_thread)
		return output_write(spool->output, text, length);

	pthread_mutex_lock(&spool->mutex);
	char *room = PMG_EXTEND(spool->pending, spool->n_pending, length);
	int r = room ? spool->error : -ENOMEM;
	if (room)
		memcpy(room, text, length);
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->mutex);
	return r;
}

bool spool_is_full(struct spool *spool)
{
	pthread_mutex_lock(&spool->mutex);
	bool is_full = spool->n_pending > FULL_BYTES;
	pthread_mutex_unlock(&spool->mutex);
	return is_full;
}

int spool_close(struct spool *spool)
{
	if (!spool->has_thread)
		return 0;

	pthread_mutex_lock(&spool->mutex);
	spool->is_closing = true;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->mutex);
	pthread_join(spool->thread, NULL);
	spool->has_thread = false;
	return spool->error;
}
