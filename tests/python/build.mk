$(BUILD)/tests/hosts/future_python: HOST_LIBS = -rdynamic
$(BUILD)/tests/hosts/embedding: HOST_LIBS = -ldl
