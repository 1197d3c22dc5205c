#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <regex>
#include <string>
#include <vector>
int main()
{
    std::mt19937 r(1);
    size_t s = 0;
    std::regex re("([a-f]+)([0-9]+)(x|y|z)*");
    for (int k = 0; k < 8; k++) {
        std::vector<unsigned> v(800000);
        for (auto &x : v)
            x = r();
        std::sort(v.begin(), v.end());
        s += v[5];
        std::map<std::string, int> m;
        for (int i = 0; i < 120000; i++)
            m[std::to_string(r() % 50000)]++;
        s += m.size();
        for (int i = 0; i < 25000; i++) {
            char b[64];
            snprintf(b, 64, "%lx%lx%lxxyz", r(), r(), r());
            std::cmatch c;
            s += std::regex_search(b, c, re);
        }
    }
    printf("%zu\n", s);
}
