/* Errors and ownership, for all of the client. pmugate.h says what each code means. */
#pragma once

#include <errno.h>
#include <stdlib.h>

#include "client/pmugate.h"

/* Writes the message, unless @err is NULL. An argument may be err->message itself. */
void pmg_error_set(struct pmg_error *err, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Sets the message and yields @code. A macro, so that the compiler sees which code that is. */
#define pmg_fail(err, code, ...)                 \
	({                                       \
		int failure_ = (code);           \
		pmg_error_set(err, __VA_ARGS__); \
		failure_;                        \
	})

#define pmg_no_memory(err) pmg_fail(err, -ENOMEM, "out of memory")

/* After a call has failed with errno: -ENOMEM, or else -EINVAL with "cannot read PATH: CAUSE". */
#define pmg_cannot_read(err, path) \
	(errno == ENOMEM ? pmg_no_memory(err) : pmg_fail(err, -EINVAL, "cannot read %s: %m", path))

/* The exit status for a code: 64, 65, 69, 75 or 77, and 71 when memory ran out. */
int pmg_exit_status(int code);

#define PMG_CLEANUP(function) __attribute__((cleanup(function)))
#define PMG_AUTO_FREE PMG_CLEANUP(pmg_freep)

/* Hands a pointer over, and leaves NULL for the cleanup. */
#define PMG_TAKE(pointer)                               \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline void pmg_freep(void *pointer)
{
	free(*(void **)pointer);
}
