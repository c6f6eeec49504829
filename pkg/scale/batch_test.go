package scale_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func TestABurstSharesItsLedgerWritesAndKeepsTheSum(t *testing.T) {
	const groups, room = 30, 20
	synctest.Test(t, func(t *testing.T) {
		c := memory.New(clock.RealClock{})
		var saved, passed atomic.Int32
		c.Call = func(_ context.Context, do func() error) error { time.Sleep(time.Millisecond); return do() }
		c.Spoil = func(*ledger.Ledger) { saved.Add(1) }
		c.Put(memory.Role("r", fmt.Sprint("hardLimit: ", groups+room)))
		for i := range groups {
			c.Put(memory.StatefulSet(fmt.Sprint("g", i), 1))
		}
		r := c.Start()
		var writers sync.WaitGroup
		for i := range groups {
			writers.Go(func() {
				verdict, err := r.Apply(t.Context(), memory.StatefulSet(fmt.Sprint("g", i), 2))
				if err != nil {
					t.Error(err)
				} else if verdict.Action == bounds.Pass {
					passed.Add(1)
				}
			})
		}
		writers.Wait()
		if got := sum(c.Now()); passed.Load() != room || got != groups+room || saved.Load() > 3 {
			t.Errorf("%d writes passed, the sum is %d, and the ledger was written %d times; want %d, %d and at most 3", passed.Load(), got, saved.Load(), room, groups+room)
		}
	})
}
