/* For trying what may fault, or what leaves a trace in the address space. */
#pragma once

#include <stdbool.h>

/* What @question returns in a child process; false if that dies or cannot be made. */
bool pmg_ask_in_child(bool (*question)(const void *context), const void *context);
