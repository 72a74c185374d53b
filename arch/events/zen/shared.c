/* The L3, the Data Fabric, the memory controllers, and the free-running counters. */
#include "arch/events/zen/zen.h"

/* clang-format off */
/* An L3 event counts for all threads and slices of its CCX, which each family says in its own way. */
#define OLD_L3(models, name, code, umask, description) \
	ROW(L3, models, name, AMD(code, umask) | PMG_BITS(63, 56) | PMG_BITS(51, 48), description)
#define NEW_L3(models, name, code, umask, description) \
	ROW(L3, models, name, WHOLE_CCX | AMD(code, umask), description)
#define WHOLE_CCX (PMG_BITS(57, 56) | PMG_BITS(47, 46))
#define SLICE_3 PMG_BITS(49, 48)
#define SAMPLED(source, umask, from) \
	ROW(L3, FROM(4), "l3_xi_sampled_latency." source, WHOLE_CCX | SLICE_3 | AMD(0xac, umask), \
	    "Latency of sampled L3 fills from " from ", in 10 ns"), \
	ROW(L3, FROM(4), "l3_xi_sampled_latency_requests." source, WHOLE_CCX | SLICE_3 | AMD(0xad, umask), \
	    "Sampled L3 fills from " from)

#define OLD_CHANNEL(c) \
	ROW(FABRIC, (c) < 2 ? ZENS(1, 3) : ZENS(2, 3), "dram_channel_data_controller_" #c, \
	    AMD(0x007 + 0x40 * (c), 0x38), "Reads and writes of 64 bytes on DRAM channel " #c)
#define BEATS(models, name, c, umask, what) \
	ROW(FABRIC, models, name, AMD(0x01f + 0x40 * (c), umask), what " of 64 bytes on DRAM channel " #c)
#define NEW_CHANNEL(c) \
	BEATS(FROM(4), "local_processor_read_data_beats_cs" #c, c, 0x7fe, "This socket's reads"), \
	BEATS(FROM(4), "local_processor_write_data_beats_cs" #c, c, 0x7ff, "This socket's writes"), \
	BEATS(FROM(4), "remote_processor_read_data_beats_cs" #c, c, 0xbfe, "The other socket's reads"), \
	BEATS(FROM(4), "remote_processor_write_data_beats_cs" #c, c, 0xbff, "The other socket's writes"), \
	BEATS(ZEN(5), "DATA_BW_UMC" #c ".ANY_READ", c, 0xffe, "Reads"), \
	BEATS(ZEN(5), "DATA_BW_UMC" #c ".ANY_WRITE", c, 0xfff, "Writes")

#define OLD_LINK(n) \
	ROW(FABRIC, ZENS(1, 3), "remote_outbound_data_controller_" #n, AMD(0x7c7 + 0x40 * (n), 0x02), \
	    "Packets of about 32 bytes sent on link " #n)
#define NEW_LINK(models, first, n) \
	ROW(FABRIC, models, "local_socket_outbound_data_beats_link" #n, AMD((first) + 0x40 * (n), 0xf3e), \
	    "Data beats sent on link " #n)
#define ZEN4_LINK(n) NEW_LINK(ZEN(4), 0xb5f, n)
#define ZEN5_LINK(n) NEW_LINK(ZEN(5), 0xd5f, n)

#define COMMANDS(stem, code, what) \
	IMC(FROM(4), stem ".all", EV(code, 0), what), \
	IMC(FROM(4), stem ".rd", EV(code, 1), what " for reads"), \
	IMC(FROM(4), stem ".wr", EV(code, 2), what " for writes")

static const struct pmg_event_row rows[] = {
	OLD_L3(ZENS(1, 2), "l3_request_g1.caching_l3_cache_accesses", 0x01, 0x80, "Caching requests to the L3"),
	OLD_L3(ZENS(1, 2), "l3_comb_clstr_state.request_miss", 0x06, 0x01, "Caching requests that missed the L3"),
	OLD_L3(ZENS(1, 2), "l3_lookup_state.all_l3_req_typs", 0x04, 0xff, "Requests to the L3"),
	OLD_L3(ZENS(1, 2), "l3_misses", 0x04, 0x01, "Requests that missed the L3"),
	OLD_L3(ZENS(1, 2), "xi_sys_fill_latency", 0x90, 0x00, "Latency of all L3 misses, in 16 core cycles"),
	OLD_L3(ZENS(1, 2), "xi_ccx_sdp_req1.all_l3_miss_req_typs", 0x9a, 0x3f, "Requests that left the CCX"),
	NEW_L3(ZEN(3), "l3_lookup_state.all_l3_req_typs", 0x04, 0xff, "Requests to the L3"),
	NEW_L3(ZEN(3), "l3_misses", 0x04, 0x01, "Requests that missed the L3"),
	NEW_L3(ZEN(3), "xi_sys_fill_latency", 0x90, 0x00, "Latency of all L3 misses, in 16 core cycles"),
	NEW_L3(ZEN(3), "xi_ccx_sdp_req1", 0x9a, 0xff, "Requests that left the CCX"),
	NEW_L3(FROM(4), "l3_lookup_state.all_coherent_accesses_to_l3", 0x04, 0xff, "Requests to the L3"),
	NEW_L3(FROM(3), "l3_lookup_state.l3_hit", 0x04, 0xfe, "Requests that hit the L3"),
	NEW_L3(FROM(4), "l3_lookup_state.l3_miss", 0x04, 0x01, "Requests that missed the L3"),
	SAMPLED("all", 0x3f, "anywhere"),
	SAMPLED("dram_near", 0x01, "local memory"),
	SAMPLED("dram_far", 0x02, "remote memory"),

	EACH_OF_8(OLD_CHANNEL),
	EACH_OF_12(NEW_CHANNEL),
	EACH_OF_4(OLD_LINK),
	EACH_OF_8(ZEN4_LINK),
	EACH_OF_6(ZEN5_LINK),

	IMC(FROM(4), "umc_mem_clk", EV(0x00, 0), "Cycles of the memory clock"),
	COMMANDS("umc_act_cmd", 0x05, "Pages opened"),
	COMMANDS("umc_pchg_cmd", 0x06, "Pages closed"),
	COMMANDS("umc_cas_cmd", 0x0a, "Transfers of 64 bytes"),
	COMMANDS("umc_data_slot_clks", 0x14, "Cycles with the data bus in use"),

	/* The encoding of one of these is the number of its counter. */
	ROW(CLOCKS, FROM(1), "TSC", 0, "Cycles of the nominal clock, running or not"),
	ROW(CLOCKS, FROM(1), "APERF", 1, "Core cycles with this thread running, in any mode"),
	ROW(CLOCKS, FROM(1), "MPERF", 2, "Cycles of the nominal clock with this thread running, in any mode"),
	ROW(CLOCKS, FROM(2), "IRPERF", 3, "Instructions retired, in any mode"),
	ROW(ENERGY, FROM(1), "RAPL_PKG_ENERGY", 0, "Energy that the package used, in joules"),
	ROW(CORE_ENERGY, FROM(1), "RAPL_CORE_ENERGY", 0, "Energy that the core used, in joules"),
};
/* clang-format on */
const struct pmg_event_table pmg_zen_shared = { PMG_TABLE(rows) };
