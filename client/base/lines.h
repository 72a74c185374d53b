/* Text files as editors save them: with a byte-order mark, and with any kind of line end. */
#pragma once

#include <stddef.h>

/* The length of the byte-order mark that the @size bytes at @text begin with: 3 or 0. */
size_t pmg_byte_order_mark(const char *text, size_t size);

/* Cuts the next line off the text at *@rest, in place and without its end. NULL after the last. */
char *pmg_next_line(char **rest);
