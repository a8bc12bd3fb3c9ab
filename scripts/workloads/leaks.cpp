// Leaks as C++ programs do: a cycle of shared pointers, a base without a virtual destructor, and a
// pointer that an exception skips.
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct Peer {
    std::shared_ptr<Peer> other;
    std::map<int, std::string> notes;
};

struct Base {};
struct Derived : Base {
    std::vector<std::string> lines{3, std::string(50, 'x')};
};

std::vector<std::shared_ptr<Peer>> *kept;

__attribute__((noinline)) void work(int number) {
    auto one = std::make_shared<Peer>(), two = std::make_shared<Peer>();
    one->other = two;
    two->notes[number] = std::string(20 + number, 'y');
    if (number % 3) two->other = one;
    if (number % 5 == 0) kept->push_back(one);
    std::unique_ptr<Base> base(new Derived);
    Peer *peer = new Peer;
    peer->notes[0] = "short";
    if (number % 7 == 1) throw std::runtime_error("no");
    delete peer;
}

} // namespace

int main() {
    kept = new std::vector<std::shared_ptr<Peer>>;
    for (int number = 0; number <= 100; number++) try {
            work(number);
        } catch (const std::exception &) {
        }
}
