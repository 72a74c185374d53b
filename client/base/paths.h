/* Where things are. No prefix is compiled in, so an installation may be moved. */
#pragma once

#include <stdbool.h>

/*
 * PREFIX/share/pmugate, found from the file that holds this code: PREFIX/bin/pmugate or
 * PREFIX/lib/libpmugate.so. The nearest one up to three folders above that file is taken. Never
 * NULL, but the folder may not exist.
 */
const char *pmg_data_dir(void);

/* $PMUGATE_SOCKET, or the default. */
const char *pmg_socket_path(void);
/* Whether $PMUGATE_SOCKET gives it. */
bool pmg_socket_is_named(void);
