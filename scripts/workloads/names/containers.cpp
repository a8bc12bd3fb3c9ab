// It is compiled twice, so that the linker meets two copies of each template.
#include "scripts/workloads/names/shared.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace {
struct Shelf {
    std::map<std::string, std::vector<int>> rows;
    std::vector<std::shared_ptr<std::string>> labels;

    void add(int number) {
        labels.push_back(std::make_shared<std::string>(std::to_string(number)));
        rows[*labels.back()].push_back(number);
    }
};
} // namespace

void containers(int count) {
    Shelf shelf;
    std::function<void(int)> add = [&](int number) { shelf.add(number); };
    for (int i = 0; i < count; i++) add(i);
    std::stable_sort(shelf.labels.begin(), shelf.labels.end(),
                     [](const auto &a, const auto &b) { return *a < *b; });
    keep(shelf.rows.size());
}
