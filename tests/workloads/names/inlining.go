package main

var sink uint

func helper(value uint) uint {
	return (value*value + 1) / (value | 7)
}

// Its name ends like that of a cold part in C.
//
//go:noinline
func cold() {
	for i := 0; i < 30000000; i++ {
		sink = helper(sink)
	}
}

func main() {
	cold()
}
