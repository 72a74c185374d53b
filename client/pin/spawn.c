/*
 * A program that a pinned thread starts must get the whole list, not that thread's one CPU. fork()
 * has a handler for this; every other way is wrapped here, since glibc's calls bypass one another.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/pin/pin.h"

/* The look-up is done ahead, because it is not safe after vfork(). */
#define WRAP(type, name, parameters, arguments)                    \
	static __typeof__(name) *next_##name;                      \
	static __attribute__((constructor)) void find_##name(void) \
	{                                                          \
		next_##name = dlsym(RTLD_NEXT, #name);             \
	}                                                          \
	PIN_EXPORT type name parameters                            \
	{                                                          \
		if (!next_##name)                                  \
			find_##name();                             \
		bool widened = pin_widen();                        \
		type result = next_##name arguments;               \
		if (widened)                                       \
			pin_narrow();                              \
		return result;                                     \
	}

#define WRAP_SPAWN(name)                                                                    \
	WRAP(int, name,                                                                     \
	     (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions,     \
	      const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]), \
	     (pid, file, actions, attributes, argv, envp))

WRAP(int, execv, (const char *path, char *const argv[]), (path, argv))
WRAP(int, execvp, (const char *file, char *const argv[]), (file, argv))
WRAP(int, execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))
WRAP(int, execvpe, (const char *file, char *const argv[], char *const envp[]), (file, argv, envp))
WRAP(int, fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp))
WRAP(int, system, (const char *command), (command))
WRAP(FILE *, popen, (const char *command, const char *mode), (command, mode))
WRAP_SPAWN(posix_spawn)
WRAP_SPAWN(posix_spawnp)

static int exec_list(__typeof__(execve) *exec, const char *file, const char *first, va_list rest,
		     bool has_environment)
{
	va_list counting;
	size_t n = 1;

	va_copy(counting, rest);
	while (va_arg(counting, char *))
		n++;
	va_end(counting);

	char **argv = alloca((n + 1) * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i <= n; i++)
		argv[i] = va_arg(rest, char *);
	return exec(file, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define WRAP_LIST(name, exec, has_environment)                                    \
	PIN_EXPORT int name(const char *file, const char *first, ...)             \
	{                                                                         \
		va_list rest;                                                     \
		va_start(rest, first);                                            \
		int result = exec_list(exec, file, first, rest, has_environment); \
		va_end(rest);                                                     \
		return result;                                                    \
	}

WRAP_LIST(execl, execve, false)
WRAP_LIST(execle, execve, true)
WRAP_LIST(execlp, execvpe, false)
