# Installing and packaging. The scripts take the paths from the environment, so any may hold spaces.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
# The manual page is made from --help. A cross build names a heapsieve that runs here.
HELP_COMMAND ?= $(COMMAND)
MANUAL := $(BUILD)/heapsieve.1
PACKAGE_INPUTS = $(LIBRARIES) $(COMMAND) $(MANUAL)

.PHONY: install uninstall dist deb
install uninstall dist deb: export BUILD := $(BUILD)
install uninstall dist deb: export VERSION := $(VERSION)
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export LIBDIR := $(LIBDIR)
install uninstall: export DESTDIR := $(DESTDIR)

$(MANUAL): $(COMMAND) scripts/package/manual scripts/package/heapsieve.1.in
	scripts/package/manual $(HELP_COMMAND) >$@

install: $(PACKAGE_INPUTS) ## Install; takes PREFIX, LIBDIR and DESTDIR
	@scripts/package/install

uninstall: ## Remove what install put there, given the same variables
	@scripts/package/install --remove

dist: ## Make a tarball of the source
	@scripts/package/dist

deb: $(PACKAGE_INPUTS) ## Make a Debian package
	@scripts/package/deb
