// Fires the events of kinds.man. Reads commands, and answers each with a line.
#include "tests/gen/kinds.h"

#include "Test_Kinds_events.h"

#include <errno.h>
#include <stdio.h>

static const struct profattach_guid guid = {
	0x01020304, 0xa5a6, 0x0708, { 0x09, 0x0a, 0xfb, 0x0c, 0x0d, 0x0e, 0x0f, 0x10 }
};
static uint8_t bytes[70000];

static void fire_all(void)
{
	static const uint8_t sid[] = { 1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0, 99 };
	Test_Kinds_Scalars(INT8_MIN, UINT8_MAX, INT16_MIN, UINT16_MAX, INT32_MIN, UINT32_MAX,
			   INT64_MIN, UINT64_MAX, 0xabc, 0xdef, 1.5f, -0.1, true, (void *)0x1234,
			   guid, 132000000000000000,
			   (struct profattach_systemtime){ 2024, 2, 4, 29, 23, 59, 58, 999 }, sid,
			   bytes, (struct profattach_bytes){ bytes + 1, 2 }, "narrow", u"wide");

	static const char unterminated[] = { 'a', 'b', 'c', 'd' };
	static const char16_t half_a_pair[] = { 0xd83d, 'x', 0 };
	Test_Kinds_Text("thé", u"é€😀", 2, unterminated, u"wxyz");
	Test_Kinds_Text(NULL, NULL, 5, NULL, NULL);
	Test_Kinds_Text("", half_a_pair, -1, "a", u"unread");

	Test_Kinds_Arrays(3, (int16_t[]){ -1, 2, -3 }, (bool[]){ true, false },
			  (float[]){ 1, -2, 0.5f }, &guid,
			  (const char16_t *[]){ u"é", NULL, u"a\nb" }, bytes, -7);
	Test_Kinds_Arrays(3, NULL, NULL, NULL, NULL, NULL, NULL, 8);

	const struct Test_Kinds_Structs_Rows rows[] = {
		{ .Name = "one", .Size = 1, .Cells = (uint32_t[]){ 10 }, .Tag = bytes },
		{ .Name = "three", .Size = 2, .Cells = (uint32_t[]){ 20, 30 }, .Tag = bytes + 5 },
	};
	Test_Kinds_JobStep_V2(2, (struct Test_Kinds_Structs_Origin){ .X = -4, .Y = 2.25 }, rows);

	Test_Kinds_Blob(3, bytes);
	fire_from_cxx();
}

// Either side of each size at which a packer changes its way, then too large for either tracer.
static void fire_sizes(void)
{
	static const uint32_t sizes[] = { 0, 250, 251, 2040, 2041, 61434, 61435, UINT32_MAX, 1 };
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		Test_Kinds_Blob(sizes[i], bytes);
}

int main(void)
{
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)(i % 251);
	char command[32];
	while (fgets(command, sizeof(command), stdin)) {
		int evaluated = 0;
		errno = EDOM;
		if (strcmp(command, "all\n") == 0)
			fire_all();
		else if (strcmp(command, "sizes\n") == 0)
			fire_sizes();
		else if (strcmp(command, "emit\n") == 0)
			PROFATTACH_EMIT(Test_Kinds_Blob, (uint32_t)++evaluated, bytes);
		printf("%s\n", errno != EDOM ? "errno changed" : evaluated ? "evaluated" : "done");
		(void)fflush(stdout);
	}
	return 0;
}
