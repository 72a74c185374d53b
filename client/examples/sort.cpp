// Regions that end with their scope.
//
//	c++ -O2 sort.cpp -o sort $(pkg-config --cflags --libs pmugate-marker)
//	pmugate stat -m -C 0 -g BRANCH -- ./sort
#include <algorithm>
#include <iostream>
#include <pmugate-marker.hpp>
#include <random>
#include <vector>

// Both ways out end the region.
static bool sort_if_needed(std::vector<unsigned> &numbers)
{
	PMG_SCOPE("sort");
	if (std::is_sorted(numbers.begin(), numbers.end()))
		return false;
	std::sort(numbers.begin(), numbers.end());
	return true;
}

int main()
{
	std::vector<unsigned> numbers(100000);
	{
		PMG_SCOPE("fill");
		std::generate(numbers.begin(), numbers.end(), std::minstd_rand());
	}
	int sorts = 0;
	for (int i = 0; i < 3; i++)
		sorts += sort_if_needed(numbers);
	std::cout << sorts << '\n';
}
