package scale

// Each direct write to a role of several groups rewrites the role's ledger, and in a burst reads all its groups. So the
// write whose turn it is also judges those that wait behind it: one after the other, on one view, and with one write of the ledger.

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// maxBatchTime is how long a batch takes in more writes, once it has judged the first.
const maxBatchTime = 200 * time.Millisecond

// ticket is a copy of an admission that waits for its turn. Only whoever has the turn touches it.
type ticket struct {
	admission
	// judged is set once a batch has given it its verdict, and alone once it has gone on by itself.
	judged, alone bool
}

// queue holds the tickets of each role, in the order of their arrival. Its zero value is empty.
type queue struct {
	mu      sync.Mutex
	tickets map[types.NamespacedName][]*ticket
}

func (q *queue) join(role types.NamespacedName, a admission) (own *ticket, leave func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.tickets == nil {
		q.tickets = map[types.NamespacedName][]*ticket{}
	}
	own = &ticket{admission: a}
	q.tickets[role] = append(q.tickets[role], own)
	return own, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.tickets[role] = slices.DeleteFunc(q.tickets[role], func(t *ticket) bool { return t == own }); len(q.tickets[role]) == 0 {
			delete(q.tickets, role)
		}
	}
}

// waiting lists the tickets that a batch may take. It leaves out those whose pods may be asked, which can take a second.
func (q *queue) waiting(role types.NamespacedName) []*ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	asks := func(role *plimsoll.ScalingRole) bool { return role.Spec.Probe != nil }
	return slices.DeleteFunc(slices.Clone(q.tickets[role]), func(t *ticket) bool { return t.judged || t.alone || slices.ContainsFunc(t.Roles, asks) })
}

// judgeTogether gives some tickets their verdicts, if own is one of several. Any that it leaves are judged in their own turn.
func (s *Admitter) judgeTogether(ctx context.Context, own *ticket, tickets []*ticket) {
	i := slices.Index(tickets, own)
	if i < 0 || len(tickets) == 1 {
		return
	}
	tickets[0], tickets[i] = own, tickets[0]
	for range attemptsPerTurn {
		if !errors.Is(s.tryTogether(ctx, tickets), ledger.ErrStale) {
			return
		}
	}
}

func (s *Admitter) tryTogether(ctx context.Context, tickets []*ticket) error {
	l, roles := s.writer.lookups.In(tickets[0].Object().Namespace, lookup.Live), sets.New[string]()
	resolver, err := l.Resolver(ctx)
	if err != nil {
		return err
	}
	for _, t := range tickets {
		roles.Insert(t.roleNames()...)
	}
	l.Prefetch(ctx, sets.List(roles))
	b, writer := &batch{Source: l, Store: s.writer.store, staged: map[string]*ledger.Ledger{}}, *s.writer
	resolver.Source, writer.store = b, b

	var judged []*ticket
	var began time.Time
	for i := 0; i < len(tickets) && (i == 0 || time.Since(began) < maxBatchTime); i++ {
		if tickets[i].try(ctx, resolver, &writer) == nil {
			judged = append(judged, tickets[i])
		}
		if i == 0 {
			began = time.Now()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.staged)) {
		if err := s.writer.saveLedger(ctx, b.staged[name].DeepCopy()); err != nil {
			return err
		}
	}
	for _, t := range judged {
		t.judged = true
	}
	return nil
}

// batch keeps the ledgers that are saved to it, and shows them in place of the stored ones.
type batch struct {
	bounds.Source
	Store
	mu     sync.Mutex
	staged map[string]*ledger.Ledger
}

// Ledger implements bounds.Source.
func (b *batch) Ledger(ctx context.Context, namespace, role string) (*ledger.Ledger, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if staged := b.staged[role]; staged != nil {
		return staged, nil
	}
	return b.Source.Ledger(ctx, namespace, role)
}

// SaveLedger implements Store. A staged ledger keeps its resourceVersion, so the generation tells one from the next.
func (b *batch) SaveLedger(_ context.Context, l *ledger.Ledger) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if staged := b.staged[l.Name]; staged != nil && staged.Generation != l.Generation {
		return ledger.ErrStale
	}
	l.Generation++
	b.staged[l.Name] = l
	return nil
}

// Fence implements Store. One is of no use before its ledger is stored.
func (*batch) Fence(context.Context, *workloads.Group, string) error { return ledger.ErrStale }
