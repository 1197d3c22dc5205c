// Writes cpu.pb.gz and heap.pb.gz with Go's own profiler.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var sink uint64
var kept [][]byte

func step(x uint64) uint64 {
	return x*6364136223846793005 + 1
}

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sink = step(sink)
	}
	kept = append(kept, make([]byte, 1<<16))
}

func main() {
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		spin()
	}
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}
