#include "client/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <sysexits.h>

void pmg_error_set(struct pmg_error *err, const char *format, ...)
{
	if (!err)
		return;

	struct pmg_error fresh = { 0 };
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(fresh.message, sizeof(fresh.message), format, arguments);
	va_end(arguments);
	*err = fresh;
}

int pmg_exit_status(int code)
{
	switch (-code) {
	case ERANGE:
		return EX_USAGE;
	case ENOENT:
	case EINVAL:
	case EOPNOTSUPP:
		return EX_DATAERR;
	case ENOMEM:
		return EX_OSERR;
	case EBUSY:
		return EX_TEMPFAIL;
	case EACCES:
		return EX_NOPERM;
	default:
		return EX_UNAVAILABLE;
	}
}
