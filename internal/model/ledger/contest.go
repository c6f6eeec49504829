package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// When another writer puts back a count that Plimsoll wrote, writing it again only churns pods.
// Every replica works contests out from its watch on workloads, so they agree whichever made the
// write. The leader stores them in the role's ledger, from where a new process takes them over.

const (
	firstBackoff = 10 * time.Second
	maxBackoff   = 10 * time.Minute
	// A contest ends endAfterLetGo after the other manager has let go of the count, or
	// endAfterQuiet after it last put it back.
	endAfterLetGo = 10 * time.Second
	endAfterQuiet = 15 * time.Minute
	// putBacksBeforeBackoff is how many put-backs make a Scaler back off. Fewer may be a person's doing.
	putBacksBeforeBackoff = 3
)

// describe says who contests a count, and how to end that.
func describe(c *Contest) string {
	return fmt.Sprintf("field manager %q keeps putting %s back to %d; make it leave the count unset, "+
		"or, if it takes the count from a resource of its own, register that field with workloads.counts", c.Manager, c.Group, c.Replicas)
}

// countID tells counts apart across their versions.
type countID struct {
	holder types.UID
	// path is empty for a whole workload.
	path, key string
}

func idOf(g *workloads.Group) countID {
	if g.Entry == nil {
		return countID{holder: g.Holder.UID}
	}
	return countID{g.Holder.UID, fmt.Sprint(g.Entry.Counts.Above, g.Entry.Counts.Below), g.Key()}
}

// Contests follows who writes each count. Its zero value is ready for use.
type Contests struct {
	mu sync.Mutex
	// replaced holds, while the latest write is Plimsoll's, the last count that was not.
	replaced map[countID]int32
	// known also holds contests that have ended, so that a ledger does not bring them back.
	known map[countID]Contest
}

func (c *Contests) lock() (unlock func()) {
	if c.mu.Lock(); c.known == nil {
		c.replaced, c.known = map[countID]int32{}, map[countID]Contest{}
	}
	return c.mu.Unlock
}

// ObserveWorkload is told of every change to a workload, with nil for the side that does not exist.
func (c *Contests) ObserveWorkload(before, after *workloads.Workload, roles []*plimsoll.ScalingRole, now time.Time) {
	if before == nil {
		return
	}
	defer c.lock()()
	if after == nil || after.UID != before.UID {
		maps.DeleteFunc(c.replaced, func(id countID, _ int32) bool { return id.holder == before.UID })
		maps.DeleteFunc(c.known, func(id countID, _ Contest) bool { return id.holder == before.UID })
		return
	}
	groups := map[countID]*workloads.Group{}
	for _, role := range roles {
		if role.Spec.Workloads.Counts == nil {
			groups[countID{holder: before.UID}] = workloads.Whole(before)
		} else if counts, err := workloads.ParseCounts(role.Spec.Workloads.Counts); err == nil {
			for _, entry := range before.Entries(counts) {
				g := &workloads.Group{Replicas: entry.Replicas, Holder: before, Entry: &entry}
				groups[idOf(g)] = g
			}
		}
	}
	for id, g := range groups {
		// Finding a count's managers takes a search, which a count that stands still and has no contest can do without.
		if next := g.In(after); next != nil && (next.Replicas != g.Replicas || !c.known[id].Backoff.Time.IsZero()) {
			c.observe(id, ownedCountOf(g), ownedCountOf(next), now)
		}
	}
}

// ownedCount is a count with the field managers that own it. scaled is set if one wrote through /scale.
type ownedCount struct {
	replicas int32
	managers []string
	scaled   bool
}

func ownedCountOf(g *workloads.Group) ownedCount {
	managers, scaled := g.Managers()
	return ownedCount{g.Replicas, managers, scaled}
}

func (c *Contests) observe(id countID, before, after ownedCount, now time.Time) {
	// A ledger keeps whole seconds.
	in := func(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(d).Truncate(time.Second)) }
	contest := c.known[id]
	if !now.Before(contest.Ends.Time) {
		contest = Contest{}
	}
	if !contest.Backoff.IsZero() && !slices.Contains(after.managers, contest.Manager) {
		contest.Backoff, contest.Ends = metav1.Time{}, in(endAfterLetGo)
		c.known[id] = contest
	}
	if after.replicas == before.replicas {
		return
	}
	earlier, ours := c.replaced[id]
	if slices.Contains(after.managers, workloads.FieldManager) || anonymous(after) {
		if !ours {
			c.replaced[id] = before.replicas
		}
		return
	}
	delete(c.replaced, id)
	// An autoscaler that wakes a workload may have written that 0 itself.
	if ours && after.replicas == earlier && len(after.managers) > 0 && (!anonymous(before) || !after.scaled) {
		c.known[id] = Contest{
			Manager: text.Line(after.managers[0]), Replicas: earlier, PutBacks: contest.PutBacks + 1,
			Backoff: in(min(firstBackoff<<min(contest.PutBacks, 10), maxBackoff)), Ends: in(endAfterQuiet),
		}
	}
}

// anonymous reports whether a count may be Plimsoll's without bearing its name: a 0 that is
// written through /scale has no manager.
func anonymous(c ownedCount) bool { return c.replicas == 0 && len(c.managers) == 0 }

// Of returns the contest over a group, or nil. It has a Generation only if it is from the ledger.
func (c *Contests) Of(b *Book, g *workloads.Group, stop Stop) *Contest {
	defer c.lock()()
	contest, known := c.known[idOf(g)]
	if stored := b.contest(g.Name); stored != nil && stored.PutBacks > contest.PutBacks && b.now.Before(stored.Ends.Time) {
		contest, known = *stored, true
	}
	if stop == StopByOperator {
		// An operator that stops its product is within its rights.
		delete(c.replaced, idOf(g))
		contest.Ends = metav1.Time{}
	}
	if known {
		c.known[idOf(g)] = contest
	}
	if !b.now.Before(contest.Ends.Time) {
		return nil
	}
	contest.Group = g.Name
	return &contest
}

func (b *Book) contest(group string) *Contest {
	return find(b.stored.Contests, func(c *Contest) bool { return c.Group == group })
}

// Note puts a role's contests into its next ledger, and says how long it is until each ends.
func (c *Contests) Note(b *Book, next *Ledger, stop Stop) (ends []time.Duration) {
	next.Contests = nil
	for _, g := range b.groups.AllGroups() {
		if contest := c.Of(b, g, stop); contest != nil {
			contest.Generation = b.role.Generation
			if stored := b.contest(g.Name); stored != nil && stored.PutBacks == contest.PutBacks {
				contest.Generation = stored.Generation
			}
			next.Contests, ends = append(next.Contests, *contest), append(ends, contest.Ends.Sub(b.now))
		}
	}
	return ends
}

// BackOff fails while a Scaler must not write a group.
func (c *Contests) BackOff(b *Book, g *workloads.Group, stop Stop) error {
	if contest := c.Of(b, g, stop); contest != nil && contest.PutBacks >= putBacksBeforeBackoff && b.now.Before(contest.Backoff.Time) {
		return fmt.Errorf("it is backing off until %s, because %s", contest.Backoff.UTC().Format(time.RFC3339), describe(contest))
	}
	return nil
}

// Contested says who keeps undoing Plimsoll's writes to a role's groups, or returns "".
func (b *Book) Contested() string {
	var clauses []string
	for _, contest := range b.stored.Contests {
		clauses = append(clauses, describe(&contest))
	}
	return strings.Join(clauses, "; ")
}
