/* What the file holds that -o is about to replace. */
#pragma once

enum existing_kind {
	EXISTING_OTHER, /* or no regular file at all */
	EXISTING_RESULT,
	EXISTING_TIMELINE,
	EXISTING_MERGED,
};

struct existing {
	enum existing_kind kind;
	long rank; /* or -1 */
};

/*
 * Goes by the keys of the first JSON object, in any order and layout. The file need not be whole,
 * and nothing is kept in memory.
 */
struct existing existing_file(const char *path);
