# The page's style and scripts become two strings in the command. The scripts run in this order.
PAGE_STYLE := client/report/html/page/page.css
PAGE_SCRIPTS := $(patsubst %,client/report/html/page/%.js,base summary timeline heatmap topdown roofline tables main)

embed = echo 'const char $(1)[] = {'; cat $(2) | od -An -v -tx1 | sed "s/ \(..\)/'\\\\x\1',/g"; echo '0 };'

$(B)/html/embedded.c: $(PAGE_STYLE) $(PAGE_SCRIPTS) client/report/html/rules.mk
	@mkdir -p $(@D)
	{ $(call embed,pmg_page_style,$(PAGE_STYLE)); $(call embed,pmg_page_script,$(PAGE_SCRIPTS)); } >$@

$(PMUGATE) $(B)/tests/client.a: $(call objects,$(B)/html/embedded.c)
