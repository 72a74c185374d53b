/*
 * Makes files and mounts. Any failure ends the program, so that a command never runs in a
 * namespace that is half made. Missing directories are made on the way.
 */
#pragma once

#include <limits.h>
#include <stdio.h>

enum {
	/* This host lacks something that the mounted simulator needs: tests skip. */
	EXIT_UNSUPPORTED = 77,
	EXIT_SETUP = 125,
};

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Formats a path into a buffer that lasts to the end of the enclosing block. */
#define PATH(...) tree_path((char[PATH_MAX]){ "" }, __VA_ARGS__)
PRINTF(2, 3) const char *tree_path(char *path, const char *format, ...);

void tree_directory(const char *path);
FILE *tree_create(const char *path);
void tree_close(FILE *file);
PRINTF(2, 3) void tree_write(const char *path, const char *format, ...);
void tree_link(const char *path, const char *target);
void tree_copy(const char *path, const char *source);

/* Hides a directory under an empty one. */
void tree_cover(const char *path);
/* Shows @source at @path, which is created as a file if it is missing. */
void tree_bind(const char *path, const char *source);
/* Makes one mount read-only. Those on top of it stay as they are. */
void tree_seal(const char *path);
