// A small input for the compiler, for runs under callgrind.
#include <utility>
#include <vector>

std::vector<std::pair<int, int>> neighbours(const std::vector<int> &values) {
    std::vector<std::pair<int, int>> pairs;
    for (std::size_t i = 1; i < values.size(); i++) pairs.emplace_back(values[i - 1], values[i]);
    return pairs;
}
