// Spins three calls below main, or reads the clock, or sorts and allocates in several goroutines.
package main

import (
	"os"
	"sort"
	"strconv"
	"sync"
	"time"
)

//go:noinline
func spin(turns int) (sum int) {
	for i := 0; i < turns; i++ {
		sum += i ^ sum
	}
	return
}

//go:noinline
func b(turns int) int { return spin(turns) + 1 }

//go:noinline
func a(turns int) int { return b(turns) + 1 }

//go:noinline
func clock() {
	for start := time.Now(); time.Now().Sub(start) < time.Second/2; {
	}
}

func work(group *sync.WaitGroup) {
	defer group.Done()
	for round := 0; round < 40; round++ {
		seen := map[string]int{}
		var words []string
		for i := 0; i < 50000; i++ {
			word := strconv.Itoa(i * 7919 % 100003)
			seen[word]++
			words = append(words, word)
		}
		sort.Strings(words)
	}
}

func main() {
	if len(os.Args) == 1 {
		a(400000000)
		return
	}
	if os.Args[1] == "clock" {
		clock()
		return
	}
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go work(&group)
	}
	group.Wait()
}
