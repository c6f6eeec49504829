package lookup_test

import (
	"context"
	"errors"
	"testing"

	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func start() (*memory.Cluster, *memory.Replica) {
	c := memory.New(clock.RealClock{})
	c.Put(memory.Product("copies: 1"))
	c.Put(memory.StatefulSet("a", 5))
	return c, c.Start()
}

// floor is that of the group a, as the cheapest level has it.
func floor(ctx context.Context, c *memory.Cluster, r *memory.Replica) (int32, error) {
	resolver, err := r.Lookups.In(memory.Namespace, lookup.Cached).Resolver(ctx)
	if err != nil {
		return 0, err
	}
	view, err := resolver.ViewOf(ctx, c.Now().Workloads["a"])
	if err != nil {
		return 0, err
	}
	return view.State().Decide("a", 0).Granted, nil
}

func TestABrokenWatchIsReadPastOrUnknown(t *testing.T) {
	for watch, change := range map[memory.Watch]func(*memory.Cluster){
		memory.Roles:     func(c *memory.Cluster) { c.Put(memory.Role("new", "floor: 7")) },
		memory.Workloads: func(c *memory.Cluster) { c.Put(memory.StatefulSet("b", 1)) },
		memory.Owners:    func(c *memory.Cluster) { c.Put(memory.Product("copies: 4")) },
	} {
		c, r := start()
		c.Put(memory.StatefulSet("b", 4))
		c.Put(memory.Role("r", "floorExpression: 3 + owner.spec.copies"))
		down := errors.New("kube-apiserver is down")
		failing := func(context.Context, func() error) error { return down }
		working := c.Call
		c.Call = failing
		if got, err := floor(t.Context(), c, r); got != 0 || err != nil {
			t.Errorf("watch %d: the cache alone gives %d, %v", watch, got, err)
		}
		r.Cache.Break(watch, true)
		change(c)
		if _, err := floor(t.Context(), c, r); !errors.Is(err, down) {
			t.Errorf("watch %d: with no way to know, the error is %v", watch, err)
		}
		c.Call = working
		if got, err := floor(t.Context(), c, r); got != 3 {
			t.Errorf("watch %d: past the watch the floor is %d, %v", watch, got, err)
		}
	}
}

func TestARoleHoldsThatTheWatchHasMissed(t *testing.T) {
	c, r := start()
	r.Cache.Break(memory.Roles, true)
	c.Put(memory.Role("r", "floor: 3"))
	if verdict, err := r.Apply(t.Context(), memory.StatefulSet("a", 1)); verdict.Action != bounds.Deny {
		t.Errorf("got %+v, %v", verdict, err)
	}
}

func TestVersionsGoBackAfterARestoreOfEtcd(t *testing.T) {
	c, r := start()
	c.Put(memory.StatefulSet("b", 1))
	c.Put(memory.Role("r", "floor: 6"))
	if _, err := r.Apply(t.Context(), memory.StatefulSet("a", 6)); err != nil {
		t.Fatal(err)
	}
	snapshot := c.Now()
	if _, err := r.Apply(t.Context(), memory.StatefulSet("b", 6)); err != nil {
		t.Fatal(err)
	}
	r.Cache.Objects()
	c.RestoreSnapshot(snapshot)
	if got, err := floor(t.Context(), c, r); got != 5 {
		t.Errorf("beside a sibling that is back at 1, the floor is %d, %v", got, err)
	}
	if cached := r.Inventory.Ledger(memory.Namespace, "r"); cached.ResourceVersion != snapshot.Ledgers["r"].ResourceVersion {
		t.Errorf("the cache keeps version %s of the ledger", cached.ResourceVersion)
	}
}
