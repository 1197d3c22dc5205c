def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def via_c(n):  # recursion through C frames
    return fib(18) if n == 0 else sum(map(via_c, [n - 1]))


fib(33)
for i in range(2500):
    via_c(30)
