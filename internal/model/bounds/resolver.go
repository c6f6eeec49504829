// Package bounds turns roles, workloads and owners into the state that a decision needs.
//
// It does no I/O of its own. The server, the guard, the controllers and the plugin all come
// through here, and differ only in their Source.
package bounds

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Source supplies objects. What does not exist is nil, and what is not known is an error.
type Source interface {
	Role(ctx context.Context, namespace, name string) (*plimsoll.ScalingRole, error)
	// RolesSelecting goes by name and selector, and leaves match to the caller.
	RolesSelecting(ctx context.Context, w *workloads.Workload) ([]*plimsoll.ScalingRole, error)
	Workload(ctx context.Context, key workloads.Key) (*workloads.Workload, error)
	// Workloads is the inverse of RolesSelecting, ordered by name.
	Workloads(ctx context.Context, role *plimsoll.ScalingRole) ([]*workloads.Workload, error)
	// Referenced returns an owner or a related object. It must not be changed.
	Referenced(ctx context.Context, ref workloads.Ref) (*unstructured.Unstructured, error)
	// Driver describes the autoscalers that reach a group, directly or through a Scaler of one of some names.
	Driver(ctx context.Context, g *workloads.Group, scalers ...string) (*workloads.Driver, error)
	Ledger(ctx context.Context, namespace, role string) (*ledger.Ledger, error)
	SingleNode(ctx context.Context) (bool, error)
	// Recent is Workload where the version of a moment ago will do.
	Recent(ctx context.Context, key workloads.Key) (*workloads.Workload, error)
	// RolesRunning lists the roles that may have a count which a workload runs.
	RolesRunning(ctx context.Context, w *workloads.Workload) ([]*plimsoll.ScalingRole, error)
	// Pods lists what a workload's selector matches. It may be called from several goroutines.
	Pods(ctx context.Context, w *workloads.Workload) ([]corev1.Pod, error)
}

// UnavailableError is a Source's answer that it cannot have something until somebody acts.
// It makes a bound unknown. Any other error is taken as passing, and fails the caller.
type UnavailableError string

func (e UnavailableError) Error() string { return string(e) }

// IsUnavailable reports whether err is an UnavailableError.
func IsUnavailable(err error) bool {
	var unavailable UnavailableError
	return errors.As(err, &unavailable)
}

// ErrSuperseded means that a role changed while it was being evaluated.
var ErrSuperseded = errors.New("a role has changed")

// Resolver evaluates roles at one moment. It remembers what it has evaluated, so it is made
// for one request or one reconcile, in one namespace.
type Resolver struct {
	Source Source
	// Asker puts a role's probe to its pods. If it is nil, their answers are unknown.
	Asker answers.Asker
	// SkipsProduct leaves out the rules that Unchecked lists.
	SkipsProduct bool
	// Live is set if the Source reads nothing from a cache.
	Live bool
	// Now is from before anything is read, so that no wait is taken to be over too soon.
	Now time.Time
	// Clock is set if reading takes time.
	Clock          clock.PassiveClock
	MaxReplicas    int32
	RecoveryPeriod time.Duration
	// ScalersOff is set if the installation serves no Scalers.
	ScalersOff bool
	// Terminating is set if the namespace is being deleted. Nothing is bounded then.
	Terminating bool
	// Superseded, if set, reports that a role has been changed or deleted. Its evaluation then
	// ends with ErrSuperseded.
	Superseded func(*plimsoll.ScalingRole) bool

	roles map[string]*Role
	// ranges is by the names of a view's roles.
	ranges map[string]*planner.Ranges
	// proposal is set if the Source shows the new form of its object.
	proposal *Proposal
	// user makes the write that is being judged, if there is one.
	user string
	// foreseen are the writes of a whole change. Bounds see a related object as those leave it.
	foreseen []Write
}

// Role evaluates one role.
func (r *Resolver) Role(ctx context.Context, object *plimsoll.ScalingRole) (*Role, error) {
	if role := r.roles[object.Name]; role != nil {
		return role, nil
	}
	e := evaluation{Resolver: r, role: &Role{Object: object, Now: r.Now}, budget: expression.NewBudget(&object.Spec)}
	if err := e.run(ctx); err != nil {
		return nil, err
	}
	if r.roles == nil {
		r.roles = map[string]*Role{}
	}
	r.roles[object.Name] = e.role
	return e.role, nil
}

// ViewOf evaluates every role that has a group in one of some objects.
func (r *Resolver) ViewOf(ctx context.Context, ws ...*workloads.Workload) (*View, error) {
	view := &View{Live: r.Live, ScalersOff: r.ScalersOff, Now: r.Now}
	if !r.Terminating {
		view.MaxReplicas = r.MaxReplicas
	}
	for _, w := range ws {
		objects, err := r.Source.RolesSelecting(ctx, w)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			role, err := r.Role(ctx, object)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(view.Roles, role) && role.hasGroupIn(w) {
				view.Roles = append(view.Roles, role)
			}
		}
	}
	slices.SortFunc(view.Roles, func(a, b *Role) int { return cmp.Compare(a.Name, b.Name) })
	return view, nil
}

// ViewOfRole evaluates a role and every role that shares a group with it.
func (r *Resolver) ViewOfRole(ctx context.Context, object *plimsoll.ScalingRole) (*Role, *View, error) {
	role, err := r.Role(ctx, object)
	if err != nil {
		return nil, nil, err
	}
	view, err := r.ViewOf(ctx, workloads.Holders(role.Members)...)
	if err == nil && !slices.Contains(view.Roles, role) {
		view.Roles = append(view.Roles, role)
	}
	return role, view, err
}

// ViewOfRunner evaluates the roles of the count that a workload runs for its operator, and returns
// that count too. The view is empty if it runs none.
func (r *Resolver) ViewOfRunner(ctx context.Context, w *workloads.Workload) (*workloads.Group, *View, error) {
	objects, err := r.Source.RolesRunning(ctx, w)
	if err != nil {
		return nil, nil, err
	}
	for _, object := range objects {
		role, err := r.Role(ctx, object)
		if err != nil {
			return nil, nil, err
		}
		if i := slices.IndexFunc(role.Members, func(g *workloads.Group) bool { return g.Entry != nil && g.RunBy == w.Key() }); i >= 0 {
			view, err := r.ViewOf(ctx, role.Members[i].Holder)
			return role.Members[i], view, err
		}
	}
	return nil, &View{}, nil
}

// RangeOf is planner.Ranges.Of for one of the Resolver's views. It remembers the work on the view's
// roles, so that checking every autoscaler of a large role takes linear time.
func (r *Resolver) RangeOf(view *View, groups ...string) planner.Range {
	var names []string
	for _, role := range view.Roles {
		names = append(names, role.Name)
	}
	key := strings.Join(names, " ")
	if r.ranges == nil {
		r.ranges = map[string]*planner.Ranges{}
	}
	if r.ranges[key] == nil {
		r.ranges[key] = planner.RangesIn(view.State())
	}
	return r.ranges[key].Of(groups...)
}

// NextChange is how long it is until time alone changes a view, or 0 if it never will.
func (r *Resolver) NextChange(view *View) (next time.Duration) {
	for _, role := range view.Roles {
		if !role.AuditUntil.IsZero() {
			next = Sooner(next, role.AuditUntil.Sub(r.Now))
		}
		next = Sooner(next, role.Ledger.Expiries()...)
		if _, falls := role.Ledger.FadingFloor(r.RecoveryPeriod); role.EmergencyFloor > 0 {
			next = Sooner(next, falls)
		}
	}
	return next
}

// Sooner is the shortest of some waits, where 0 means never.
func Sooner(wait time.Duration, others ...time.Duration) time.Duration {
	for _, other := range others {
		if wait <= 0 || other > 0 && other < wait {
			wait = other
		}
	}
	return max(wait, 0)
}
