package bounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// This file gathers the input of step rules, confirmations and removals.

// maxPodReads is how many groups' pods one request reads at a time.
const maxPodReads = 8

func (r *Role) reads(input constraints.Input) bool { return r.Down.Reads(input) || r.Up.Reads(input) }

func (e *evaluation) steps() {
	role, spec := e.role, &e.role.Object.Spec
	role.Down, role.Up, role.ConfirmRemoval = constraints.StepRulesOf(spec.ScaleDown), constraints.StepRulesOf(spec.ScaleUp), spec.Removal == plimsoll.RemovalConfirmed
	if role.reads(constraints.InputLastStep) {
		// A step may have been taken during the reads.
		now := role.Now
		if e.Clock != nil {
			now = e.Clock.Now()
		}
		role.Down.Last, role.Up.Last = role.Ledger.LastSteps(now)
	}
	var past map[string]constraints.Past
	past, role.Departed = role.Ledger.Past()
	for i, g := range role.Members {
		group := &role.Groups[i]
		group.Confirmed, group.Past, group.Established = e.confirmation(g), past[g.Name], role.Ledger.IsEstablished(g)
		if w := g.Runner; w != nil {
			group.DeletesVolumes, group.RemovalDeletesVolumes = w.DeletesClaims.WhenScaled, w.DeletesClaims.WhenDeleted
		}
		if role.reads(constraints.InputLastStep) && g.Surplus() > 0 {
			group.Departing = "the pods that the last step took from " + g.Name + " have yet to leave"
		}
		if role.reads(constraints.InputRollout) || group.Past.Unfinished {
			group.Updating, group.Unready = g.Unsettled()
			group.Updating = cmp.Or(e.changesPods(g), group.Updating)
		}
	}
	role.readPods = e.readPods
}

// changesPods says how the write that is being judged may replace a group's pods, or gives "".
func (e *evaluation) changesPods(g *workloads.Group) string {
	switch p := e.proposal; {
	case p == nil || p.Before == nil:
	case e.proposes(g.Runner) && !g.Runner.SameTemplate(p.Before):
		return "this write also changes the pod template of " + g.Name
	case e.proposes(g.Holder) && g.Entry != nil && p.changesMoreThanCounts():
		return fmt.Sprintf("this write also changes other fields of %s %s, which may replace pods", g.Holder.Kind.Kind, g.Holder.Name)
	}
	return ""
}

// proposes reports whether an object is that of the write which is being judged.
func (e *evaluation) proposes(w *workloads.Workload) bool {
	return e.proposal != nil && w != nil && e.proposal.After.Key() == w.Key()
}

// confirmation returns a group's confirmation unless it is spent. One that arrives with the write
// that is being judged never is.
func (e *evaluation) confirmation(g *workloads.Group) *constraints.Confirmation {
	if p := e.proposal; e.proposes(g.Holder) && p.Before != nil && !ptr.Equal(g.ConfirmationIn(p.After), g.ConfirmationIn(p.Before)) {
		return g.ConfirmationIn(p.After)
	} else if e.role.Ledger.IsSpent(g) {
		return nil
	}
	return g.Confirmation()
}

// readPods fills in the pods of each group, with what leaveWhen says of each.
func (e *evaluation) readPods(ctx context.Context) error {
	role := e.role
	lists, errs := make([][]corev1.Pod, len(role.Members)), make([]error, len(role.Members))
	var reads errgroup.Group
	reads.SetLimit(maxPodReads)
	for i, g := range role.Members {
		reads.Go(func() error {
			lists[i], errs[i] = e.podsOf(ctx, g)
			return nil
		})
	}
	_ = reads.Wait()
	for i, g := range role.Members {
		if errors.Is(errs[i], ledger.ErrStale) {
			return errs[i]
		} else if errs[i] != nil {
			role.Groups[i].Pods = &constraints.Pods{Unknown: text.Truncate(text.Line(errs[i].Error()), 400)}
			continue
		}
		pods, vars := &constraints.Pods{Ordered: g.RunBy.Kind == workloads.StatefulSet.GroupKind()}, e.ofGroup(ctx, g)
		for j := range lists[i] {
			if pod, own := g.Runner.PodOf(&lists[i][j], role.Now); own {
				pod.Stays = e.stays(&lists[i][j], vars)
				pods.Items = append(pods.Items, pod)
			}
		}
		role.Groups[i].Pods = pods
	}
	return nil
}

func (r *Resolver) podsOf(ctx context.Context, g *workloads.Group) ([]corev1.Pod, error) {
	switch {
	case g.Runner == nil && g.Replicas == 0:
		return nil, nil
	case g.Runner == nil:
		return nil, UnavailableError(g.NoRunner())
	case g.Runner.Selector == "":
		return nil, UnavailableError(fmt.Sprintf("%s %s has no pod selector", g.Runner.Kind.Kind, g.Runner.Name))
	}
	return r.Source.Pods(ctx, g.Runner)
}

// stays says why leaveWhen does not let a pod go, or returns "".
func (e *evaluation) stays(pod *corev1.Pod, vars expression.Variables) string {
	if !e.role.Down.LeaveWhen {
		return ""
	}
	vars.Pod = sync.OnceValues(func() (map[string]any, error) {
		// A pod's spec may hold secrets in plain text.
		shown := corev1.Pod{ObjectMeta: pod.ObjectMeta, Status: pod.Status}
		shown.ManagedFields = nil
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&shown)
		delete(object, "spec")
		return object, err
	})
	switch leaves, err := expression.Bool(e.role.Object.Spec.ScaleDown.LeaveWhen, e.scope(expression.OfPod), vars); {
	case err != nil:
		return "fails for it (" + text.Truncate(text.Line(err.Error()), 400) + ")"
	case !leaves:
		return "is not true of it"
	}
	return ""
}

// WithPods calls decide, and calls it again with the pods read if it says that it needs them. So
// pods are read only when a rule needs them, and all the rules see one reading.
func WithPods[T any](ctx context.Context, view *View, decide func() (answer T, needsPods bool)) (T, error) {
	answer, needsPods := decide()
	if !needsPods {
		return answer, nil
	}
	for _, role := range view.Roles {
		unfinished := slices.ContainsFunc(role.Groups, func(g constraints.Group) bool { return g.Past.Unfinished })
		if unfinished || role.Down.Reads(constraints.InputPods|constraints.InputOwnPods) {
			if err := role.readPods(ctx); err != nil {
				return answer, err
			}
		}
	}
	answer, _ = decide()
	return answer, nil
}
