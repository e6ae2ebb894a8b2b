$(BUILD)/tests/compat/proc_service_test: private LIBS += -lthread_db -lproc_service
$(BUILD)/tests/compat/proc_service_test: | $(BUILD)/libproc_service.so
