// A C++ exception, for tests written in C.
#include <stdexcept>

[[gnu::noinline]] static void fail()
{
	throw std::runtime_error("as planned");
}

extern "C" void throw_through()
{
	try {
		fail();
	} catch (const std::exception &) {
	}
}
