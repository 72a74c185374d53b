/* Preloaded, this fails allocation number $FAILING_ALLOCATION, and makes the file $FAILED then. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t n, size_t size);
void *__libc_realloc(void *old, size_t size);

static bool fails(void)
{
	static long n_calls;
	const char *failing = getenv("FAILING_ALLOCATION"), *mark = getenv("FAILED");

	if (!failing || !mark || ++n_calls != strtol(failing, NULL, 10))
		return false;
	close(open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t n, size_t size)
{
	return fails() ? NULL : __libc_calloc(n, size);
}

void *realloc(void *old, size_t size)
{
	return fails() ? NULL : __libc_realloc(old, size);
}
