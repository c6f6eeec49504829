package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// heapRoom is how much the heap may grow between collections, but no less than a third of it and no more than Go's default.
// A large heap is nearly all caches, which stay. A small one must not be collected so often that a burst of writes starves.
const heapRoom = 48 << 20

func gcPercent(live uint64) int { return int(min(max(100*heapRoom/max(live, 1), 33), 100)) }

// paceCollections keeps the collector to heapRoom, and never returns.
func paceCollections() {
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 100
	for range time.Tick(time.Second) {
		metrics.Read(live)
		// Setting it stops the world.
		if percent := gcPercent(live[0].Value.Uint64()); percent != current {
			debug.SetGCPercent(percent)
			current = percent
		}
	}
}
