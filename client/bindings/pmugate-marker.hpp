/*
 * A marker region that ends with its scope, by a return or an exception too. Needs C++11.
 *
 *	PMG_SCOPE("solve");
 *
 * With -DPMG_MARKERS=0 the macro compiles to nothing.
 */
#ifndef PMUGATE_MARKER_HPP
#define PMUGATE_MARKER_HPP

#include <string>

#include "pmugate-marker.h"

// clang-format off
namespace pmg {

class scope {
public:
	explicit scope(pmg_region *region) noexcept : region_(region) { pmg_region_begin(region_); }
	explicit scope(const char *name) noexcept : scope(pmg_region_get(name)) {}
	explicit scope(const std::string &name) noexcept : scope(name.c_str()) {}
	~scope() { pmg_region_end(region_); }

	scope(const scope &) = delete;
	scope &operator=(const scope &) = delete;

private:
	pmg_region *region_;
};

}
// clang-format on

#define PMG_SCOPE_JOIN_(a, b) a##b
#define PMG_SCOPE_NAME_(number) PMG_SCOPE_JOIN_(pmg_scope_, number)

/* Takes a name or a handle. */
#if !defined(PMG_MARKERS) || PMG_MARKERS
#define PMG_SCOPE(region) const ::pmg::scope PMG_SCOPE_NAME_(__COUNTER__){ region }
#else
#define PMG_SCOPE(region) ((void)sizeof(region))
#endif

#endif
