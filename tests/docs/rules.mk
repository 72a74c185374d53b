$(B)/tests/cpus: $(B)/obj/tests/docs/cpus.o $(ARCH_OBJECTS)
	$(LINK)

$(B)/tests/cpus.md: docs/cpus.md $(B)/tests/cpus
	sed '/^<!-- make cpu-table/q' $< >$@ && $(B)/tests/cpus >>$@

.PHONY: cpu-table test-cpu-table
cpu-table: $(B)/tests/cpus.md ## rewrite the table in docs/cpus.md from arch/
	cp $< docs/cpus.md

test-programs: $(B)/tests/cpus
test-unit: test-cpu-table
test-cpu-table: $(B)/tests/cpus.md
	@diff -u docs/cpus.md $< || { echo "docs/cpus.md is stale; run 'make cpu-table'"; exit 1; }
