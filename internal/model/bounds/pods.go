package bounds

// This file reads a role's pods when a step needs them.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// maxPodReads is how many groups' pods one request reads at a time.
const maxPodReads = 8

// WithPods calls decide, and while that says that it needs pods, gathers more and calls it again: first the pods with
// what they answered a moment ago, and then what they answer now. So nothing is read or asked before a rule needs it,
// and all the rules see one reading.
func WithPods[T any](ctx context.Context, view *View, decide func() (answer T, needsPods bool)) (T, error) {
	answer, needsPods := decide()
	for _, gather := range []func(context.Context) error{view.readPods, view.askPods} {
		if !needsPods {
			break
		} else if err := gather(ctx); err != nil {
			return answer, err
		}
		answer, needsPods = decide()
	}
	// A rule may have been evaluated only now.
	for _, role := range view.Roles {
		if err := role.pods.failed; err != nil {
			return answer, err
		}
	}
	return answer, nil
}

func (v *View) readPods(ctx context.Context) error {
	for _, role := range v.Roles {
		unfinished := slices.ContainsFunc(role.Groups, func(g constraints.Group) bool { return g.Past.Unfinished })
		if role.pods.lists == nil && (unfinished || role.Down.Reads(constraints.InputPods|constraints.InputOwnPods) || role.Object.Spec.Probe != nil) {
			if err := role.pods.read(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// askPods asks for all roles side by side, so that pods which hang cost their time once.
func (v *View) askPods(ctx context.Context) error {
	var asking sync.WaitGroup
	roles := slices.DeleteFunc(slices.Clone(v.Roles), func(r *Role) bool { return !r.pods.consulted || r.Product.Asked == constraints.AskedNow })
	for _, role := range roles {
		asking.Go(func() { role.Round = role.pods.Asker.Ask(ctx, role.pods.questions) })
	}
	asking.Wait()
	for _, role := range roles {
		role.Product.Asked = constraints.AskedNow
		role.pods.describe(ctx)
	}
	return nil
}

// podReading is what is known of a role's pods.
type podReading struct {
	*evaluation
	// lists and errs run parallel to the role's groups.
	lists     [][]corev1.Pod
	errs      []error
	questions []answers.Question
	// consulted is set once an expression has read an answer, or tried to.
	consulted bool
	// readings counts how often the role's groups have been given their pods.
	readings int
}

func (p *podReading) read(ctx context.Context) error {
	role := p.role
	lists, errs := make([][]corev1.Pod, len(role.Members)), make([]error, len(role.Members))
	var reads errgroup.Group
	reads.SetLimit(maxPodReads)
	for i, g := range role.Members {
		reads.Go(func() error {
			lists[i], errs[i] = p.podsOf(ctx, g)
			lists[i] = slices.DeleteFunc(slices.Clone(lists[i]), func(pod corev1.Pod) bool { _, own := g.Runner.PodOf(&pod, role.Now); return !own })
			return nil
		})
	}
	_ = reads.Wait()
	if err := errors.Join(errs...); errors.Is(err, ledger.ErrStale) {
		return ledger.ErrStale
	}
	if p.lists, p.errs = lists, errs; role.Object.Spec.Probe != nil {
		p.recall(ctx)
	}
	p.describe(ctx)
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

// describe gives the step rules the pods, and what expressions make of the answers that there are.
func (p *podReading) describe(ctx context.Context) {
	role, budget := p.role, p.readProduct(ctx)
	p.readings++
	for i, g := range role.Members {
		if p.errs[i] != nil {
			role.Groups[i].Pods = &constraints.Pods{Unknown: brief(p.errs[i])}
			continue
		}
		pods, vars := &constraints.Pods{Ordered: g.RunBy.Kind == workloads.StatefulSet.GroupKind()}, p.ofGroup(ctx, g)
		vars.Budget = budget
		for j := range p.lists[i] {
			pod, _ := g.Runner.PodOf(&p.lists[i][j], role.Now)
			if reply := p.replyOf(pod.Name); reply != nil {
				pod.Silent = reply.Silence
			}
			if role.Down.LeaveWhen {
				p.askToLeave(&pod, &p.lists[i][j], vars)
			}
			pods.Items = append(pods.Items, pod)
		}
		role.Groups[i].Pods = pods
	}
}

func brief(err error) string { return text.Truncate(text.Line(err.Error()), 400) }
