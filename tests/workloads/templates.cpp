#include <map>
#include <regex>
#include <variant>
template <int N> struct F {
    static long f(std::map<int, long> &m)
    {
        return m[N] + F<N - 1>::f(m);
    }
};
template <> struct F<0> {
    static long f(std::map<int, long> &)
    {
        return 0;
    }
};
long g(std::map<int, long> &m, const char *s)
{
    return F<60>::f(m) + std::regex_match(s, std::regex("a+b*"));
}
