package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// replaceGrace is how long a role that has been deleted may take to be created again.
const replaceGrace = 5 * time.Second

// ledgers announces the counts that a stop has left unrestored, and deletes the ledgers of roles that are long gone.
type ledgers struct {
	objects *inventory.Inventory
	lookups *lookup.Lookups
	client  objectWriter
	events  Events
}

func (c ledgers) Enqueue(change cluster.Change, after func(types.NamespacedName, time.Duration)) {
	keys := change.Ledgers
	if !change.Routine {
		roles, _ := change.Affected()
		keys = append(roles.UnsortedList(), keys...)
	}
	for _, key := range keys {
		if stored := c.objects.Ledger(key.Namespace, key.Name); stored != nil && (stored.Owes() || c.objects.Role(key.Namespace, key.Name) == nil) {
			after(key, replaceGrace)
		}
	}
}

func (c ledgers) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	l := c.lookups.In(key.Namespace, lookup.Live)
	object, resolver, err := evaluating(ctx, c.objects, l, key)
	if err != nil || resolver.Terminating {
		return 0, err
	} else if object != nil {
		role, err := resolver.Role(ctx, object)
		if err == nil {
			_, err = c.announce(ctx, l, role.Ledger, "no longer holds the stop that took it there")
		}
		return 0, err
	}
	stored, err := l.Ledger(ctx, key.Namespace, key.Name)
	if stored == nil {
		return 0, err
	}
	gone := &bounds.Role{Object: &plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}}
	book := ledger.Open(stored, gone.Object, gone, resolver.Now)
	left, err := c.announce(ctx, l, book, "was deleted while it was stopped")
	switch next, until := stored.WithoutRole(resolver.Now); {
	case err != nil:
		return 0, err
	case !left && !until.After(resolver.Now):
		return 0, ignoreStale(c.client.Delete(ctx, stored, client.Preconditions{ResourceVersion: &stored.ResourceVersion}))
	case book.Differs(next):
		return 0, ignoreStale(c.client.Update(ctx, next))
	default:
		return cmp.Or(max(until.Sub(resolver.Now), 0), 24*time.Hour), nil
	}
}

// announce tells each object that is still stopped which count it had, and reports whether there is any.
func (c ledgers) announce(ctx context.Context, l *lookup.Lookup, book *ledger.Book, what string) (left bool, err error) {
	role := book.Stored()
	for _, earlier := range book.Unrestored() {
		if earlier.Holder == (ledger.Holder{}) {
			continue
		}
		w, err := l.Workload(ctx, earlier.Holder.In(role.Namespace))
		if err != nil && !bounds.IsUnavailable(err) {
			return false, err
		}
		// Without the role it is not known where an operator's resource has its counts, nor whether they are still 0.
		if w == nil || w.Replicas > 0 && (w.Name == earlier.Name || workloads.Builtin(w.Kind.GroupKind()) != nil) {
			continue
		}
		left = true
		c.events.Event(report.Event{
			Subjects: []corev1.ObjectReference{w.Reference()}, Warning: true, Standing: true, Action: "Observe", Reason: "LeftStopped",
			Message: fmt.Sprintf("%s stays at 0. Role %s %s. It had %d replicas. Scale it back by hand, "+
				"or have a role of that name select it with stopped: true, and then clear that.", earlier.Name, role.Name, what, earlier.Replicas),
		})
	}
	return left, nil
}
