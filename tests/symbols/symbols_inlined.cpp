// Optimised C++ with templates, lambdas and deep inlining. It waits until its input ends.
#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace shop
{
template <typename Key, typename Amount> class Ledger
{
      public:
	void add(const Key &key, Amount amount)
	{
		if (amount < 0)
			throw std::range_error("negative amount");
		totals[key] += amount;
	}

	__attribute__((noinline)) std::vector<Amount> ranked() const
	{
		std::vector<Amount> amounts;
		for (const auto &total : totals)
			amounts.push_back(total.second);
		std::sort(amounts.begin(), amounts.end(), [](Amount a, Amount b) { return a > b; });
		return amounts;
	}

      private:
	std::map<Key, Amount> totals;
};

template <int Depth> inline long mix(long value)
{
	return mix<Depth - 1>(value * 31 + Depth) ^ (value >> Depth);
}

template <> inline long mix<0>(long value)
{
	return value;
}
} // namespace shop

int main()
{
	std::puts("ready");
	std::fflush(stdout);
	shop::Ledger<std::string, long> ledger;
	try {
		for (int letter; (letter = std::getchar()) != EOF;)
			ledger.add(std::to_string(letter), shop::mix<5>(letter));
	} catch (const std::range_error &) {
		return 1;
	}
	auto ranked = ledger.ranked();
	return std::accumulate(ranked.begin(), ranked.end(), 0L) == 1;
}
