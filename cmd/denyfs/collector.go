package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets a heap double between collections. That collects a small one during the start and every few thousand
// requests, and gives a large tree's nodes twice their memory. So the growth is a fixed amount, within bounds.
const (
	heapGrowth             = 16 << 20
	minPercent, maxPercent = 40, 400
)

func init() {
	if os.Getenv("GOGC") == "" {
		paceCollector(struct{}{})
	}
}

// paceCollector sets the next collection's goal, and has itself called after that one.
func paceCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*heapGrowth/max(live[0].Value.Uint64(), 1), minPercent), maxPercent)))
	runtime.AddCleanup(new(*byte), paceCollector, struct{}{})
}
