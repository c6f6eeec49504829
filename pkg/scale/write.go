package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// abandoned is how long a reservation of Plimsoll's stays open before it is worth releasing.
const abandoned = time.Second

// Store takes writes. Each succeeds only on the version that it is given.
type Store interface {
	SaveLedger(ctx context.Context, l *ledger.Ledger) error
	WriteCount(ctx context.Context, g *workloads.Group, replicas int32, dryRun bool) (*workloads.Workload, error)
	// Fence moves the resourceVersion of a group's holder, and no count. It marks the holder with a version of a ledger.
	Fence(ctx context.Context, g *workloads.Group, ledgerVersion string) error
}

// Writer stores ledgers and counts, in the order that package ledger asks for.
type Writer struct {
	// Jitter keeps replicas that have lost a race from meeting again. It gives from 0 to 1.
	Jitter func() float64

	lookups  *lookup.Lookups
	store    Store
	contests *ledger.Contests
	reporter Reporter
	// firstSeen holds since when this replica has known of each open reservation.
	firstSeen *cache.Expiring
}

// NewWriter returns a Writer.
func NewWriter(lookups *lookup.Lookups, store Store, contests *ledger.Contests, reporter Reporter) *Writer {
	return &Writer{
		Jitter: rand.Float64, lookups: lookups, store: store, contests: contests, reporter: reporter,
		firstSeen: cache.NewExpiringWithClock(lookups.Clock),
	}
}

// firstLevel is the cheapest reading for a person's write under some roles.
func firstLevel(roles []*plimsoll.ScalingRole) lookup.Level {
	// The ledger of such a role takes nothing but a live view.
	if slices.ContainsFunc(roles, func(r *plimsoll.ScalingRole) bool {
		return constraints.Paces(&r.Spec) || r.Spec.Stopped
	}) {
		return lookup.Live
	}
	return lookup.RulesLive
}

// pause waits before an attempt, the longer the more have gone before it.
func (w *Writer) pause(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
		return fmt.Errorf("the role's workloads keep changing: %w", ctx.Err())
	case <-time.After(time.Duration(float64(2*time.Millisecond) * math.Pow(1.5, float64(min(attempt, 7))) * (1 + 2*w.Jitter()))):
		return nil
	}
}

// Take takes a step, on condition that neither its group nor its roles' ledgers have changed
// since the view was read, and moves the view on. Otherwise it fails with ErrStale.
func (w *Writer) Take(ctx context.Context, view *bounds.View, step planner.Step, dryRun bool) (err error) {
	g := view.Group(step.Group)
	ctx, span := report.StartSpan(ctx, "plimsoll.write",
		attribute.String("plimsoll.workload.kind", g.Holder.Kind.Kind), attribute.String("plimsoll.workload.name", g.Name),
		attribute.Int("plimsoll.from", int(g.Replicas)), attribute.Int("plimsoll.to", int(step.Replicas)))
	defer func() { report.EndSpan(span, err) }()

	// If withdrawing fails too, the reservations are released like any that is abandoned.
	var reservedIn []*bounds.Role
	withdraw := func() {
		for _, role := range reservedIn {
			w.Amend(ctx, role, func(l *ledger.Ledger) { l.Withdraw(g, step.Replicas) })
		}
	}
	change := ledger.Change{Group: g.Name, Replicas: step.Replicas, Dropped: view.State().Drops(g.Name, step.Replicas)}
	for _, role := range view.RolesOf(g.Name) {
		if dryRun {
			break
		}
		reserved, err := w.prepare(ctx, view, role, ledger.Write{Holder: g.Holder.Name, Changes: []ledger.Change{change}})
		if err != nil {
			withdraw()
			return err
		} else if reserved {
			reservedIn = append(reservedIn, role)
		}
	}

	written, err := w.store.WriteCount(ctx, g, step.Replicas, dryRun)
	var status apierrors.APIStatus
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return ledger.ErrStale
	case errors.As(err, &status) && status.Status().Code < http.StatusInternalServerError:
		withdraw()
		return answerError{err}
	case err != nil:
		return fmt.Errorf("%s %s may or may not have been written: %w", g.Holder.Kind.Kind, g.Holder.Name, err)
	}
	view.Advance(written)
	return nil
}

// prepare stores what must be in a role's ledger before a write, and reports whether that reserves it.
// Of two that prepare on the same ledger, one fails with ErrStale.
func (w *Writer) prepare(ctx context.Context, view *bounds.View, role *bounds.Role, write ledger.Write) (reserved bool, err error) {
	counts := map[string]int32{}
	for _, c := range write.Changes {
		counts[c.Group] = c.Replicas
	}
	if stored := role.Ledger.Stored(); stored.Lone != nil && len(role.Members) > 0 {
		write.Unfenced = w.lookups.Unfenced(ctx, role.Members[0].Holder, stored)
	}
	if err := w.endLone(ctx, view, role, write.Holder, counts); err != nil {
		return false, err
	}
	next, reserved, err := role.Ledger.Prepare(view.Facts(role), write)
	if err != nil {
		return false, err
	}
	return reserved, w.Save(ctx, role, next)
}

// grant stores passes, each on condition that its role's ledger has not changed.
func (w *Writer) grant(ctx context.Context, grants []bounds.Grant) error {
	errs, saves := make([]error, len(grants)), make([]func(), len(grants))
	for i, g := range grants {
		counts := map[string]int32{}
		for _, step := range g.Pass.Steps {
			counts[step.Group] = step.To
		}
		if err := w.endLone(ctx, g.View, g.Role, "", counts); err != nil {
			return err
		}
		next := g.Role.Ledger.WithPass(g.View.Facts(g.Role), g.Pass)
		saves[i] = func() { errs[i] = w.Save(ctx, g.Role, next) }
	}
	w.lookups.Together(saves)
	return cmp.Or(errs...)
}

// Save stores a role's ledger if it has changed, on condition that nobody else has changed it.
func (w *Writer) Save(ctx context.Context, role *bounds.Role, next *ledger.Ledger) error {
	if !role.Ledger.Differs(next) {
		return nil
	}
	err := w.saveLedger(ctx, next)
	if err == nil {
		role.Ledger.Saved(next)
	}
	return err
}

func (w *Writer) saveLedger(ctx context.Context, next *ledger.Ledger) error {
	switch err := w.store.SaveLedger(ctx, next); {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
		return ledger.ErrStale
	case err != nil:
		return fmt.Errorf("writing the ledger of role %s: %w", next.Name, err)
	}
	return nil
}

// Amend changes the latest version of a role's ledger. It is for what a writer knows of its own
// write, and the ledger can do without, so a failure is only logged.
func (w *Writer) Amend(ctx context.Context, role *bounds.Role, change func(*ledger.Ledger)) {
	namespace := role.Object.Namespace
	err := retry.OnError(wait.Backoff{Steps: 5}, func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }, func() error {
		stored, err := w.lookups.In(namespace, lookup.Live).Ledger(ctx, namespace, role.Name)
		if err != nil {
			return err
		}
		book := ledger.Open(stored, role.Object, role, role.Now)
		next := book.Stored().Next()
		if change(next); !book.Differs(next) || book.AwaitsBackup(next) > 0 {
			return nil
		}
		return w.store.SaveLedger(ctx, next)
	})
	if err != nil {
		klog.FromContext(ctx).Error(err, "A ledger could not be brought up to date", "role", klog.KObj(role.Object))
	}
}

// ReleaseAbandoned closes the reservations of Plimsoll's own writes that never finished. It says
// when to look at the view again, or 0 if it has none open.
func (w *Writer) ReleaseAbandoned(ctx context.Context, view *bounds.View) (wait time.Duration, err error) {
	for _, role := range view.Roles {
		for _, g := range role.Ledger.BeingWritten() {
			wait = abandoned
			key, now := string(g.Holder.UID)+"/"+g.Holder.ResourceVersion, w.lookups.Clock.Now()
			if since, seen := w.firstSeen.Get(key); !seen {
				w.firstSeen.Set(key, now, time.Minute)
			} else if now.Sub(since.(time.Time)) >= abandoned {
				// If this fails, the next try waits as long again.
				w.firstSeen.Set(key, now, time.Minute)
				err = errors.Join(err, ignoreMoved(w.store.Fence(ctx, g, role.Ledger.Stored().ResourceVersion)))
			}
		}
	}
	return wait, err
}

// reportConfirmed records who has used a confirmation.
func (w *Writer) reportConfirmed(ctx context.Context, role *bounds.Role, g *workloads.Group, replicas int32, requester string) {
	requester = text.Truncate(text.Line(requester), 512)
	w.reporter.Event(report.Event{
		Subjects: []corev1.ObjectReference{g.Holder.Reference(), workloads.RoleReference(role.Object)},
		Action:   "Scale", Reason: "ScaleConfirmed", Requester: requester, TraceID: report.TraceID(ctx),
		Message: fmt.Sprintf("%s used a confirmation to take %s from %d to %d.", requester, g.Name, g.Replicas, replicas),
	})
}
