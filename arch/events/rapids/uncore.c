/* Events of the uncore's boxes. */
#include "arch/events/rapids/rapids.h"

/* clang-format off */
#define EXT(umask) ((uint64_t)(umask) << 32) /* the extended unit mask */
#define PORTS(ports, classes) ((uint64_t)(ports) << 36 | (uint64_t)(classes) << 48)
#define HBM(...) ROW(HBM, __VA_ARGS__)

static const struct pmg_event_row rows[] = {
	IMC(ICX, "UNC_M_CAS_COUNT.ALL", EV(0x04, 0x3f), "64-byte reads and writes on a memory channel"),
	IMC(SPR_EMR, "UNC_M_CAS_COUNT.ALL", EV(0x05, 0xff), "64-byte reads and writes on a memory channel"),
	IMC(ICX, "UNC_M_CAS_COUNT.RD", EV(0x04, 0x0f), "64-byte reads on a memory channel"),
	IMC(SPR_EMR, "UNC_M_CAS_COUNT.RD", EV(0x05, 0xcf), "64-byte reads on a memory channel"),
	IMC(ICX, "UNC_M_CAS_COUNT.WR", EV(0x04, 0x30), "64-byte writes on a memory channel"),
	IMC(SPR_EMR, "UNC_M_CAS_COUNT.WR", EV(0x05, 0xf0), "64-byte writes on a memory channel"),
	IMC(GNR | FOREST, "UNC_M_CAS_COUNT_SCH0.RD", EV(0x05, 0xcf), "64-byte reads on the first half of a memory channel"),
	IMC(GNR | FOREST, "UNC_M_CAS_COUNT_SCH0.WR", EV(0x05, 0xf0), "64-byte writes on the first half of a memory channel"),
	IMC(GNR | FOREST, "UNC_M_CAS_COUNT_SCH1.RD", EV(0x06, 0xcf), "64-byte reads on the second half of a memory channel"),
	IMC(GNR | FOREST, "UNC_M_CAS_COUNT_SCH1.WR", EV(0x06, 0xf0), "64-byte writes on the second half of a memory channel"),
	IMC(ICX, "UNC_M_CLOCKTICKS", EV(0x00, 0x00), "Ticks of a memory channel's clock"),
	IMC(FROM_SPR, "UNC_M_CLOCKTICKS", EV(0x01, 0x01), "Ticks of a memory channel's clock"),
	IMC(ICX | SPR_EMR, "UNC_M_RPQ_INSERTS.PCH0", EV(0x10, 0x01),
		"Reads that entered the queue of a memory channel's first half"),
	IMC(GNR | FOREST, "UNC_M_RPQ_INSERTS.PCH0", EV(0x10, 0x50), "Reads that entered the queue of a memory channel's first half"),
	IMC(ICX | SPR_EMR, "UNC_M_RPQ_INSERTS.PCH1", EV(0x10, 0x02),
		"Reads that entered the queue of a memory channel's second half"),
	IMC(GNR | FOREST, "UNC_M_RPQ_INSERTS.PCH1", EV(0x10, 0xa0),
		"Reads that entered the queue of a memory channel's second half"),
	IMC(ICX | SPR_EMR, "UNC_M_RPQ_OCCUPANCY_PCH0", EV(0x80, 0x00),
		"Reads in the queue of a memory channel's first half, summed over ticks"),
	IMC(ICX | SPR_EMR, "UNC_M_RPQ_OCCUPANCY_PCH1", EV(0x81, 0x00),
		"Reads in the queue of a memory channel's second half, summed over ticks"),

	HBM(SPR_EMR, "UNC_MCHBM_CAS_COUNT.RD", EV(0x05, 0xcf), "Read commands on an HBM channel"),
	HBM(SPR_EMR, "UNC_MCHBM_CAS_COUNT.WR", EV(0x05, 0xf0), "Write commands on an HBM channel"),
	HBM(SPR_EMR, "UNC_MCHBM_CLOCKTICKS", EV(0x01, 0x01), "Ticks of an HBM channel's clock"),

	SLICE(ICX, "UNC_CHA_CLOCKTICKS", EV(0x00, 0x00), "Ticks of an L3 slice's clock"),
	SLICE(FROM_SPR, "UNC_CHA_CLOCKTICKS", EV(0x01, 0x00), "Ticks of an L3 slice's clock"),
	SLICE(FROM_SPR, "UNC_CHA_LLC_LOOKUP.DATA_RD", EV(0x34, 0xff) | EXT(0x1bc1), "Data reads that looked into an L3 slice"),
	SLICE(ICX, "UNC_CHA_LLC_LOOKUP.DATA_READ", EV(0x34, 0xff) | EXT(0x1bc1), "Data reads that looked into an L3 slice"),
	SLICE(ICX | GNR | FOREST, "UNC_CHA_LLC_VICTIMS.ALL", EV(0x37, 0x0f), "Lines that an L3 slice evicted"),
	SLICE(FROM_SPR, "UNC_CHA_LLC_VICTIMS.TOTAL_M", EV(0x37, 0x01), "Modified lines that an L3 slice evicted"),
	SLICE(FROM_ICX, "UNC_CHA_REQUESTS.READS", EV(0x50, 0x03), "Reads of this socket's memory"),
	SLICE(FROM_ICX, "UNC_CHA_REQUESTS.READS_LOCAL", EV(0x50, 0x01), "Reads of this socket's memory by itself"),
	SLICE(FROM_ICX, "UNC_CHA_REQUESTS.READS_REMOTE", EV(0x50, 0x02), "Reads of this socket's memory by other sockets"),
	SLICE(FROM_ICX, "UNC_CHA_REQUESTS.WRITES", EV(0x50, 0x0c), "Writes of this socket's memory"),
	SLICE(FROM_ICX, "UNC_CHA_REQUESTS.WRITES_LOCAL", EV(0x50, 0x04), "Writes of this socket's memory by itself"),
	SLICE(FROM_ICX, "UNC_CHA_REQUESTS.WRITES_REMOTE", EV(0x50, 0x08), "Writes of this socket's memory by other sockets"),
	SLICE(FROM_ICX, "UNC_CHA_TOR_INSERTS.IA", EV(0x35, 0x01) | EXT(0xc001ff), "Requests from cores to a slice"),
	SLICE(FROM_ICX, "UNC_CHA_TOR_INSERTS.IA_MISS", EV(0x35, 0x01) | EXT(0xc001fe), "Requests from cores that missed L3"),
	SLICE(BIG, "UNC_CHA_TOR_INSERTS.IA_MISS_DRD", EV(0x35, 0x01) | EXT(0xc817fe), "Demand reads that missed L3"),
	SLICE(FROM_ICX, "UNC_CHA_TOR_INSERTS.IA_SPECITOM", EV(0x35, 0x01) | EXT(0xcc57ff),
		"Lines that cores claimed for writing without reading them"),
	SLICE(FROM_ICX, "UNC_CHA_TOR_OCCUPANCY.IA_MISS", EV(0x36, 0x01) | EXT(0xc001fe),
		"Cores' L3 misses under way, summed over ticks"),
	SLICE(BIG, "UNC_CHA_TOR_OCCUPANCY.IA_MISS_DRD", EV(0x36, 0x01) | EXT(0xc817fe),
		"Demand reads' L3 misses under way, summed over ticks"),

	HOME(GNR | FOREST, "UNC_B2CMI_CLOCKTICKS", EV(0x01, 0x00), "Ticks of a mesh-to-memory box's clock"),
	HOME(GNR | FOREST, "UNC_B2CMI_IMC_READS.ALL", EV(0x24, 0x04) | EXT(0x1), "Reads sent to the memory controller"),
	HOME(GNR | FOREST, "UNC_B2CMI_IMC_WRITES.ALL", EV(0x25, 0x10) | EXT(0x1), "Writes sent to the memory controller"),
	HOME(ICX, "UNC_M2M_CLOCKTICKS", EV(0x00, 0x00), "Ticks of a mesh-to-memory box's clock"),
	HOME(SPR_EMR, "UNC_M2M_CLOCKTICKS", EV(0x01, 0x00), "Ticks of a mesh-to-memory box's clock"),
	HOME(ICX, "UNC_M2M_IMC_READS.ALL", EV(0x37, 0x04) | EXT(0x7), "Reads sent to the memory controller"),
	HOME(SPR_EMR, "UNC_M2M_IMC_READS.ALL", EV(0x24, 0x04) | EXT(0x3), "Reads sent to the memory controller"),
	HOME(ICX, "UNC_M2M_IMC_WRITES.ALL", EV(0x38, 0x10) | EXT(0x1c), "Writes sent to the memory controller"),
	HOME(SPR_EMR, "UNC_M2M_IMC_WRITES.ALL", EV(0x25, 0x10) | EXT(0x18), "Writes sent to the memory controller"),

	LINK(FROM_ICX, "UNC_UPI_CLOCKTICKS", EV(0x01, 0x00), "Ticks of a UPI link's clock"),
	LINK(FROM_ICX, "UNC_UPI_RxL_FLITS.ALL_DATA", EV(0x03, 0x0f), "Data flits received on a link; 9 carry 64 bytes"),
	LINK(FROM_ICX, "UNC_UPI_RxL_FLITS.NON_DATA", EV(0x03, 0x97), "Protocol flits received on a link"),
	LINK(FROM_ICX, "UNC_UPI_TxL_FLITS.ALL_DATA", EV(0x02, 0x0f), "Data flits sent on a link; 9 carry 64 bytes"),
	LINK(FROM_ICX, "UNC_UPI_TxL_FLITS.NON_DATA", EV(0x02, 0x97), "Protocol flits sent on a link"),

	IIO(FROM_ICX, "UNC_IIO_CLOCKTICKS", EV(0x01, 0x00), "Ticks of an I/O stack's clock"),
	IIO(FROM_ICX, "UNC_IIO_DATA_REQ_OF_CPU.MEM_READ.PART0", EV(0x83, 0x04) | PORTS(0x1, 0x7),
		"4-byte words that the device on port 0 read"),
	IIO(FROM_ICX, "UNC_IIO_DATA_REQ_OF_CPU.MEM_WRITE.PART0", EV(0x83, 0x01) | PORTS(0x1, 0x7),
		"4-byte words that the device on port 0 wrote"),

	PCU(ICX, "UNC_P_CLOCKTICKS", EV(0x00, 0x00), "Ticks of the power unit's clock"),
	PCU(FROM_SPR, "UNC_P_CLOCKTICKS", EV(0x01, 0x00), "Ticks of the power unit's clock"),
	PCU(FROM_ICX, "UNC_P_FREQ_MAX_LIMIT_THERMAL_CYCLES", EV(0x04, 0x00), "Ticks with the clock held down by heat"),
	PCU(FROM_ICX, "UNC_P_FREQ_MAX_POWER_CYCLES", EV(0x05, 0x00), "Ticks with the clock held down by the power limit"),
	PCU(ICX, "UNC_P_POWER_STATE_OCCUPANCY.CORES_C0", EV(0x80, 0x40), "Cores in C0 or C1, summed over the power unit's ticks"),
	PCU(ICX, "UNC_P_POWER_STATE_OCCUPANCY.CORES_C3", EV(0x80, 0x80), "Cores in C3, summed over the power unit's ticks"),
	PCU(ICX, "UNC_P_POWER_STATE_OCCUPANCY.CORES_C6", EV(0x80, 0xc0), "Cores in C6 or C7, summed over the power unit's ticks"),
	PCU(FROM_SPR, "UNC_P_POWER_STATE_OCCUPANCY_CORES_C0", EV(0x35, 0x00), "Cores in C0, summed over a power unit's ticks"),
	PCU(FROM_SPR, "UNC_P_POWER_STATE_OCCUPANCY_CORES_C3", EV(0x36, 0x00), "Cores in C3, summed over a power unit's ticks"),
	PCU(FROM_SPR, "UNC_P_POWER_STATE_OCCUPANCY_CORES_C6", EV(0x37, 0x00), "Cores in C6, summed over a power unit's ticks"),

	UBOX(ICX, "UNC_U_CLOCKTICKS", PMG_BOX_CLOCK, "Ticks of the uncore's clock"),
};
/* clang-format on */

const struct pmg_event_table pmg_rapids_uncore = { PMG_TABLE(rows) };
