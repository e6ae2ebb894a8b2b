# libproc_service, which is a client of libproc's public interface.

SERVICE_SONAME := libproc_service.so.1
SERVICE_OBJECT := $(BUILD)/compat/proc_service.o

all: $(BUILD)/libproc_service.so $(BUILD)/libproc_service.a

$(SERVICE_OBJECT): compat/proc_service.c $(BUILD)/compile.flags
	@mkdir -p $(@D)
	$(COMPILE) $(STRICT) -Icompat -fPIC -c -o $@ $<

$(BUILD)/$(SERVICE_SONAME): $(SERVICE_OBJECT) compat/proc_service.map $(BUILD)/$(SONAME)
	$(LINK) -shared -Wl,-soname,$(SERVICE_SONAME),--version-script=compat/proc_service.map \
		-Wl,-z,relro,-z,now -o $@ $(SERVICE_OBJECT) $(BUILD)/$(SONAME)

$(BUILD)/libproc_service.so: $(BUILD)/$(SERVICE_SONAME)
	ln -sf $(SERVICE_SONAME) $@

$(BUILD)/libproc_service.a: $(SERVICE_OBJECT)
	$(AR) rcs $@ $<

-include $(SERVICE_OBJECT:.o=.d)
