/*
 * libpmugate-pin, which `pmugate stat -C` preloads into the command and all its descendants. Each
 * CPU has a position in the list. The main thread has the first; a new one takes the emptiest.
 *
 * Sanitizers put their own start routine inside ours, and cannot bear a malloc or a mutex in a
 * thread that they have not set up yet. So there are only atomics and system calls here.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#define PIN_EXPORT __attribute__((visibility("default")))

enum pin_kind {
	PIN_SERVICE, /* takes no position, and may run on every CPU of the list */
	PIN_PLAIN,
	PIN_TEAM, /* an OpenMP thread, or the main one */
};

struct pin_ticket {
	enum pin_kind kind;
	size_t position;
};

/* positions.c. Call pin_n_positions() first; if it gives 0, there is nothing to pin. */
size_t pin_n_positions(void);
struct pin_ticket pin_take(enum pin_kind kind);
void pin_give_back(struct pin_ticket ticket);
/* Binds the calling thread, and gives the ticket back when that ends. */
void pin_settle(struct pin_ticket ticket);
/* Does nothing in other threads, the second time, or if the program has bound the thread. */
void pin_main_thread(void);
/* Lets a thread that is bound as we left it run on the whole list. Safe after vfork(). */
bool pin_widen(void);
/* Undoes a pin_widen() that gave true. */
void pin_narrow(void);

/* kinds.c: judges a thread that the caller is about to create. */
enum pin_kind pin_kind_of(void *(*routine)(void *), const pthread_attr_t *attributes);
/* The caller's threads will be service threads too. */
void pin_mark_service(void);
void pin_kinds_forked(void);
