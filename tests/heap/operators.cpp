// Known allocations through every form of new and delete, after one that throws.
#include "tests/heap/ledger.h"

#include <cstdint>
#include <new>

static constexpr std::align_val_t wide{ 64 };
static constexpr size_t size = 192;
static volatile size_t too_much = SIZE_MAX / 4;

extern "C" PART void provoke()
{
	try {
		operator delete(operator new(too_much));
		abort();
	} catch (const std::bad_alloc &) {
		if (operator new[](too_much, std::nothrow))
			abort();
	}
}

extern "C" PART void part_single(ledger *book)
{
	operator delete(booked(book, operator new(size), size));
	operator delete(booked(book, operator new(size), size), size);
	operator delete(booked(book, operator new(size, std::nothrow), size), std::nothrow);
	operator delete(booked(book, operator new(size, wide), size), wide);
	operator delete(booked(book, operator new(size, wide), size), size, wide);
	operator delete(booked(book, operator new(size, wide, std::nothrow), size), wide,
			std::nothrow);
}

extern "C" PART void part_array(ledger *book)
{
	operator delete[](booked(book, operator new[](size), size));
	operator delete[](booked(book, operator new[](size), size), size);
	operator delete[](booked(book, operator new[](size, std::nothrow), size), std::nothrow);
	operator delete[](booked(book, operator new[](size, wide), size), wide);
	operator delete[](booked(book, operator new[](size, wide), size), size, wide);
	operator delete[](booked(book, operator new[](size, wide, std::nothrow), size), wide,
			  std::nothrow);
}

extern "C" PART void part_leak(ledger *book)
{
	leaked(book, operator new(500), 500);
}

// A destructor frees it, after main.
static struct holder {
	char *block = nullptr;
	~holder()
	{
		delete[] block;
	}
} holder;

extern "C" PART void part_held(ledger *book)
{
	if (!holder.block) {
		provoke();
		holder.block = static_cast<char *>(booked(book, new char[777], 777));
	}
}

int main()
{
	static const part parts[] = { PART_NAMED(part_held), PART_NAMED(part_single),
				      PART_NAMED(part_array), PART_NAMED(part_leak) };
	return PARTS_SERVE(parts);
}
