// The least that a CLR profiler must do to be attached. It prints the data that it was given.
#include "common/guid.h"

#include <stdio.h>
#include <string.h>

#define CLSID "5b1d7c40-92e3-4f6a-8d15-3c7e0a9b64f2"
#define NO_SUCH_INTERFACE 0x80004002U
#define NO_SUCH_CLASS 0x80040111U
#define OWN_ERROR 0x8badf00dU

// Places in the tables of methods.
enum {
	QUERY_INTERFACE = 0,
	CREATE_INSTANCE = 3,
	FACTORY_METHODS = 5,
	INITIALIZE_FOR_ATTACH = 80,
	CALLBACK3_METHODS = 83,
};

typedef void method(void);

static method *factory_methods[FACTORY_METHODS], *callback_methods[CALLBACK3_METHODS];
static method **factory = factory_methods, **callback = callback_methods;

static bool is(const struct guid *id, const char *text)
{
	struct guid wanted;
	return guid_parse(text, &wanted) && guid_equal(id, &wanted);
}

static uint32_t ignore(void)
{
	return 0;
}

static uint32_t query_interface(void *self, const struct guid *id, void **out)
{
	(void)self;
	bool known = is(id, "8a8cc829-ccf2-49fe-bbae-0f022228071a") || // ICorProfilerCallback2
		     is(id, "4fd2ed52-7731-4b8d-9469-03d2cc3086c5");   // ICorProfilerCallback3
	*out = known ? &callback : NULL;
	return known ? 0 : NO_SUCH_INTERFACE;
}

static uint32_t create_instance(void *self, void *outer, const struct guid *id, void **out)
{
	(void)outer;
	return query_interface(self, id, out);
}

static uint32_t initialize_for_attach(void *self, void *info, const uint8_t *data, uint32_t size)
{
	(void)self;
	(void)info;
	if (size == strlen("refuse") && memcmp(data, "refuse", size) == 0)
		return OWN_ERROR;
	printf("attached:");
	for (uint32_t i = 0; i < size; i++)
		printf("%02x", data[i]);
	printf("\n");
	(void)fflush(stdout);
	return 0;
}

uint32_t DllGetClassObject(const struct guid *class_id, const struct guid *id, void **out)
{
	(void)id;
	if (!is(class_id, CLSID))
		return NO_SUCH_CLASS;
	for (int i = 0; i < FACTORY_METHODS; i++)
		factory_methods[i] = (method *)ignore;
	for (int i = 0; i < CALLBACK3_METHODS; i++)
		callback_methods[i] = (method *)ignore;
	factory_methods[CREATE_INSTANCE] = (method *)create_instance;
	callback_methods[QUERY_INTERFACE] = (method *)query_interface;
	callback_methods[INITIALIZE_FOR_ATTACH] = (method *)initialize_for_attach;
	*out = &factory;
	return 0;
}
