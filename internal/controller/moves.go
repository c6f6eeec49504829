package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/klog/v2"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

const (
	// afterFailure is the pause after a write that failed. A work queue's own backoff would not
	// do: the reservation and its withdrawal are changes, which bring the role back at once.
	afterFailure = 10 * time.Second
	// afterStale is the pause after a view that was out of date.
	afterStale = 100 * time.Millisecond
	// podsPeriod is how often a correction that waits for pods looks at them. Nothing watches them.
	podsPeriod = 5 * time.Second
)

// Every series is there from the start, so that rate() sees the first move.
func init() {
	for _, reason := range []string{reasonStopped, reasonRestored, reasonEmergency, reasonCorrected} {
		report.Moves.WithLabelValues(reason)
	}
}

// Mover brings each role's ledger up to date, and makes the changes that Plimsoll makes by itself:
// stops and their end, emergencies and corrections.
type Mover struct {
	objects  *inventory.Inventory
	lookups  *lookup.Lookups
	writer   countWriter
	contests *ledger.Contests
	events   Events
	// failed holds the groups that are pausing after a move has failed, and moved those that a
	// move has written. Both go by the role's generation too.
	failed, moved *cache.Expiring
}

// countWriter is the part of a scale.Writer that moves need.
type countWriter interface {
	Save(context.Context, *bounds.Role, *ledger.Ledger) error
	Amend(context.Context, *bounds.Role, func(*ledger.Ledger))
	Take(ctx context.Context, view *bounds.View, step planner.Step, dryRun bool) error
	ReleaseAbandoned(context.Context, *bounds.View) (time.Duration, error)
}

// NewMover returns a Mover.
func NewMover(objects *inventory.Inventory, lookups *lookup.Lookups, writer countWriter, contests *ledger.Contests, events Events) *Mover {
	return &Mover{objects, lookups, writer, contests, events, cache.NewExpiringWithClock(lookups.Clock), cache.NewExpiringWithClock(lookups.Clock)}
}

// Enqueue names the roles whose bounds a change may have moved.
func (c *Mover) Enqueue(change cluster.Change, after func(types.NamespacedName, time.Duration)) {
	roles, _ := change.Affected()
	for key := range roles {
		// An operator's stop may follow any count at once, and that count must be noted.
		if role := c.objects.Role(key.Namespace, key.Name); role != nil && role.Spec.StoppedWhen != "" {
			after(key, 0)
		} else {
			after(key, change.Delay())
		}
	}
}

// Reconcile does what one role calls for. It says when to be called again, or 0 if only a change can give it work.
func (c *Mover) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	// The cache tells whether there is anything to do, and a live view what that is.
	w, err := c.look(ctx, key, lookup.Cached)
	if w == nil {
		return 0, err
	}
	wait, err := c.writer.ReleaseAbandoned(ctx, w.view)
	if err != nil {
		klog.FromContext(ctx).Error(err, "An abandoned reservation is still open", "role", key)
	}
	wait = bounds.Sooner(wait, w.wait)
	m := nextMove(w.role, w.view, w.paused)
	if len(m.steps) == 0 && !m.needsPods && (!w.role.Ledger.Differs(w.next) || w.role.Ledger.OnlyBegins(w.next)) {
		// A ledger that came between is a change, which brings the role back.
		if err := c.writer.Save(ctx, w.role, w.next); err != nil && !errors.Is(err, ledger.ErrStale) {
			return 0, ignoreStale(err)
		}
		return bounds.Sooner(wait, m.held.Until.Sub(w.view.Now)), nil
	}

	// What must be remembered is stored first, so that a crash at any point loses nothing. That may
	// take long, so the move is made on a view that has nothing to add.
	for range 3 {
		if w, err = c.look(ctx, key, lookup.Live); w == nil {
			return 0, err
		} else if !w.role.Ledger.Differs(w.next) {
			return c.move(ctx, w, wait)
		} else if err := c.writer.Save(ctx, w.role, w.next); err != nil && !errors.Is(err, ledger.ErrStale) {
			return 0, ignoreStale(err)
		}
	}
	return afterStale, nil
}

func (c *Mover) move(ctx context.Context, w *work, wait time.Duration) (time.Duration, error) {
	// What the pods answer is held until the context ends.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m, err := bounds.WithPods(ctx, w.view, func() (move, bool) {
		m := nextMove(w.role, w.view, w.paused)
		return m, m.needsPods
	})
	switch {
	case err != nil:
		return 0, err
	case len(m.steps) > 0:
		c.take(ctx, w.role, w.view, m)
		return afterStale, nil
	case m.held.Why != "" && m.held.Reason != constraints.ReasonWouldDeleteVolumes:
		return bounds.Sooner(wait, w.wait, podsPeriod), nil
	}
	return bounds.Sooner(wait, w.wait), nil
}

// work is one look at a role.
type work struct {
	role *bounds.Role
	view *bounds.View
	// next is the ledger that the view calls for.
	next *ledger.Ledger
	// paused are the groups that must not be written now.
	paused []string
	// wait is how long it is until time alone changes any of that.
	wait time.Duration
}

// look gives nil if there is no such role, or its namespace is being deleted.
func (c *Mover) look(ctx context.Context, key types.NamespacedName, level lookup.Level) (*work, error) {
	object, resolver, err := evaluating(ctx, c.objects, c.lookups.In(key.Namespace, level), key)
	if object == nil || resolver.Terminating {
		return nil, err
	}
	role, view, err := resolver.ViewOfRole(ctx, object)
	if err != nil {
		return nil, err
	}
	w := &work{role: role, view: view, next: role.Ledger.Observe(view.Facts(role))}
	w.wait = bounds.Sooner(resolver.NextChange(view), c.contests.Note(role.Ledger, w.next, role.Stop)...)
	if wait := role.Ledger.AwaitsBackup(w.next); wait > 0 {
		w.next, w.wait = role.Ledger.Stored(), bounds.Sooner(w.wait, wait)
	}
	for _, g := range role.Members {
		if pause := c.pauseOf(role, g); pause > 0 {
			w.paused, w.wait = append(w.paused, g.Name), bounds.Sooner(w.wait, pause)
		}
	}
	return w, nil
}

func attempt(role *bounds.Role, group string) string {
	return fmt.Sprint(role.Object.UID, "/", role.Object.Generation, "/", group)
}

// pauseOf says how long a group must not be written, after a failure or for another field manager.
func (c *Mover) pauseOf(role *bounds.Role, g *workloads.Group) time.Duration {
	if until, failed := c.failed.Get(attempt(role, g.Name)); failed {
		return max(until.(time.Time).Sub(role.Now), afterStale)
	}
	contest := c.contests.Of(role.Ledger, g, role.Stop)
	// Restoring happens once, so it cannot go back and forth.
	if contest == nil || !role.Stopped && role.Ledger.IsPending(g.Name) {
		return 0
	}
	// A new stop or emergency gets one write at once, since the contest may be about something else.
	if _, again := c.moved.Get(attempt(role, g.Name)); !again && contest.Generation != role.Object.Generation {
		return 0
	}
	return contest.Backoff.Sub(role.Now)
}

// take takes the steps of a move, one group at a time, up to the first that fails.
func (c *Mover) take(ctx context.Context, role *bounds.Role, view *bounds.View, m move) {
	acted, taken := role.Ledger.Stored(), m.steps
	for i, step := range m.steps {
		err := c.takeStep(ctx, role, view, m, step)
		if err == nil {
			continue
		}
		taken = m.steps[:i]
		if !errors.Is(err, ledger.ErrStale) {
			c.failed.Set(attempt(role, step.Group), c.lookups.Clock.Now().Add(afterFailure), afterFailure)
			klog.FromContext(ctx).Error(err, "A count could not be changed", "group", step.Group)
			c.events.Event(report.Event{
				Subjects: []corev1.ObjectReference{workloads.RoleReference(role.Object)}, Warning: true, Standing: true, Action: "Scale", Reason: "ScaleFailed",
				Message: text.Line(fmt.Sprintf("Could not scale %s to %d although %s: %v", step.Group, step.Replicas, m.why, err)),
			})
		}
		break
	}
	if len(taken) > 0 && (m.reason == reasonStopped || m.reason == reasonRestored) {
		c.writer.Amend(ctx, role, func(l *ledger.Ledger) {
			for _, step := range taken {
				l.NoteWritten(acted, step.Group, step.Replicas)
			}
		})
	}
}

func (c *Mover) takeStep(ctx context.Context, role *bounds.Role, view *bounds.View, m move, step planner.Step) (err error) {
	g := role.Group(step.Group)
	message := fmt.Sprintf("Scaled %s from %d to %d: %s.", g.Name, g.Replicas, step.Replicas, m.why)
	ctx, span := report.StartTrace(ctx, "plimsoll.move",
		attribute.String("k8s.namespace.name", role.Object.Namespace), attribute.String("plimsoll.role", role.Name),
		attribute.String("plimsoll.reason", m.reason), attribute.String("plimsoll.message", message))
	defer func() { report.EndSpan(span, err) }()
	if !view.Coherent() {
		return ledger.ErrStale
	} else if err := c.writer.Take(ctx, view, step, false); err != nil {
		return err
	} else if written := view.Group(step.Group).Replicas; written != step.Replicas {
		return fmt.Errorf("admission changed the count of %s from %d to %d", step.Group, step.Replicas, written)
	}
	c.moved.Set(attempt(role, step.Group), nil, time.Hour)
	report.Moves.WithLabelValues(m.reason).Inc()
	klog.FromContext(ctx).Info(m.reason, "role", klog.KObj(role.Object), "message", message, "traceID", report.TraceID(ctx))
	c.events.Event(report.Event{
		Subjects: []corev1.ObjectReference{workloads.RoleReference(role.Object), g.Holder.Reference()},
		Action:   "Scale", Reason: m.reason, Message: message, TraceID: report.TraceID(ctx),
	})
	return nil
}
