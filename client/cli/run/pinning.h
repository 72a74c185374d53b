/* -C: confines the command to the CPUs, and has libpmugate-pin give each thread one of them. */
#pragma once

#include "client/cli/run/child.h"
#include "client/session/session.h"

/* Whether @mask is good for --skip: up to 64 bits in hex, with or without 0x. */
bool pinning_is_mask(const char *mask);

/* @list is the session's CPUs as they were typed. @skip may be NULL. */
int pinning_apply(const struct pmg_session *session, const struct child *child, const char *list,
		  const char *skip, struct pmg_error *err);
