/* Names come from users' files and command lines, so they can hold any bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of @text, or of as many whole characters as fit @most_bytes. */
size_t pmg_utf8_prefix(const char *text, size_t most_bytes);
#include <stdint.h>

/* The length of the character at @text, or 0 if that is not valid UTF-8. */
size_t pmg_utf8_decode(const char *text, uint32_t *character);

/* The C0 and C1 controls, line separators, and those that reverse the direction of text. */
bool pmg_utf8_is_control(uint32_t character);

/* A copy, to be freed, with U+FFFD for each invalid byte. NULL if memory runs out. */
char *pmg_utf8_repair(const char *text);

/* A copy, to be freed, with \xNN for each byte that is invalid or would steer a terminal. */
char *pmg_utf8_harmless(const char *text);

/* The columns that the first @length bytes of valid text take on a terminal. */
size_t pmg_utf8_width(const char *text, size_t length);
