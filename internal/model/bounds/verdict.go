package bounds

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Action is what the guard does with a write. A greater one is stricter.
type Action int

// The actions. Warn lets a write pass that Audit, or directWrites Warn, keeps from being refused.
const (
	Pass Action = iota
	Warn
	Clamp
	Deny
)

// Verdict is the answer to a direct write.
type Verdict struct {
	Action Action
	// Decision is about Group. Under Warn it is the one that was not enforced.
	constraints.Decision
	Group *workloads.Group
	// Declared is set if Group is only the workload that runs this count for its operator.
	Declared *workloads.Group

	// confirmation is the annotation's value that confirms the whole write, unless an autoscaler makes
	// it. spent is set if the group's part of it is there already, and used up.
	confirmation string
	spent        bool
}

// Message describes the verdict. A denial also says what would pass, and how to get past it.
func (v Verdict) Message() string {
	holder, cause, message := v.Group.Holder, v.Cause, v.Decision.Message()
	if v.Action != Deny {
		return message
	} else if g := v.Declared; g != nil {
		return fmt.Sprintf("%s The count is declared in %s of %s %s: edit that.", message, g.Field(), g.Holder.Kind.Kind, g.Holder.Name)
	} else if v.Group.Entry != nil {
		message = v.Group.Field() + ": " + message
	}
	if cause.Reason != constraints.ReasonRemoval && v.Granted != v.Group.Replicas {
		message += fmt.Sprintf(" A count of %d would pass now.", v.Granted)
	}
	annotate := fmt.Sprintf("kubectl annotate --overwrite -n %s %s/%s %s", holder.Namespace, holder.Kind.GVR().GroupResource(), holder.Name, plimsoll.ConfirmScaleAnnotation)
	switch {
	case cause.Lifted && v.spent:
		return fmt.Sprintf("%s The confirmation that is there has been used. If you mean it again: %s- && %[2]s=%s", message, annotate, v.confirmation)
	case cause.Lifted && v.confirmation != "":
		return fmt.Sprintf("%s If you mean it: %s=%s", message, annotate, v.confirmation)
	case cause.Reason == constraints.ReasonClusterLimit:
		return message
	}
	return fmt.Sprintf("%s To suspend the role's rules: kubectl plimsoll break-glass -n %s %s --for 1h", message, holder.Namespace, cause.Role)
}

// Judge gathers what each change needs, puts it to the decision, and gives the strictest verdict.
func (p *Proposal) Judge(ctx context.Context) (strictest Verdict, err error) {
	for i := range p.Changes {
		c, v := &p.Changes[i], Verdict{}
		if c.Leaves {
			v, err = p.judgeRemoval(ctx, c)
		} else {
			v, err = p.judgeCount(ctx, c)
		}
		if err != nil {
			return v, err
		}
		if c.Confirmed = v.Confirmed; v.Action > strictest.Action || strictest.Group == nil {
			strictest = v
		}
	}
	// A patch can change one count. It cannot bring an entry back, nor choose among several.
	counts := slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return c.Leaves })
	if strictest.Action == Clamp && (len(counts) > 1 || counts[0].Dropped) {
		strictest.Action = Deny
	}
	if v, err := p.judgeRunner(ctx); err != nil {
		return v, err
	} else if v.Action > strictest.Action {
		strictest = v
	}
	if strictest.Action == Deny && !p.Autoscaler {
		p.offerConfirmation(&strictest)
	}
	return strictest, nil
}

// offerConfirmation names every change of the write, since one value of the annotation replaces another.
func (p *Proposal) offerConfirmation(v *Verdict) {
	var values []string
	for _, c := range p.Changes {
		to := c.Replicas
		if c.Group.Name == v.Group.Name {
			if !c.Leaves && !c.Dropped {
				// A count on its way to the bounds passes too.
				to = min(max(to, min(v.Floor, c.Group.Replicas)), max(v.Limit, c.Group.Replicas))
			}
			role, given := p.Stored.Role(c.Roles[0]), c.Group.Confirmation()
			v.spent = v.spent || role.Ledger.IsSpent(c.Group) && *given == constraints.Confirmation{From: c.Group.Replicas, To: to}
		}
		if value := c.Group.Confirming(to); to != c.Group.Replicas && !c.New && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	v.confirmation = strings.Join(values, ",")
}

func (p *Proposal) judgeCount(ctx context.Context, c *Change) (Verdict, error) {
	request := constraints.Request{Group: c.Group.Name, Replicas: c.Replicas, Direct: true, Autoscaler: p.Autoscaler, Creation: c.New}
	if c.New && c.Group.Entry == nil {
		adopts, err := p.adopt(ctx, c)
		if err != nil {
			return Verdict{}, err
		}
		request.Creation = !adopts
	}
	return WithPods(ctx, p.Proposed, func() (Verdict, bool) {
		state := p.stateFor(c)
		// All roles are asked first, since one role's stop lifts another's floor.
		all := state.Answer(request)
		v := p.enforce(state, request, all, c.Group)
		return v, all.NeedsPods || v.NeedsPods
	})
}

// stateFor is the state in which one change is decided. An edit is judged as a whole, so its other
// changes are made already.
func (p *Proposal) stateFor(c *Change) constraints.State {
	state := p.Proposed.ReservedState(p.Object().Name)
	state.Roles = slices.DeleteFunc(state.Roles, func(r constraints.Role) bool { return !slices.Contains(c.Roles, r.Name) })
	for i := range state.Roles {
		role, evaluated := &state.Roles[i], p.Proposed.Role(state.Roles[i].Name)
		role.Groups = slices.Clone(role.Groups)
		for _, other := range p.Changes {
			if other.Leaves || other.Group.Name == c.Group.Name || !slices.Contains(other.Roles, role.Name) {
				continue
			}
			// Neither a creation nor a start is a step.
			g := &role.Groups[evaluated.index[other.Group.Name]]
			if g.Replicas > 0 {
				g.Moved = other.Replicas - g.Replicas
			} else {
				g.Started = other.Replicas
			}
			g.Replicas = other.Replicas
		}
		// An operator's stop leaves the declared count as it is, to come back to. So it stays bounded.
		role.Stopped = role.Stopped && (c.Group.Entry == nil || evaluated.Stop == ledger.StopBySpec)
	}
	return state
}

// adopt turns a creation into a step down if the new workload will take over more running pods
// than its count, as after a deletion that orphaned them.
func (p *Proposal) adopt(ctx context.Context, c *Change) (adopts bool, err error) {
	if !slices.ContainsFunc(p.Proposed.Roles, func(r *Role) bool { return r.Down != constraints.StepRules{} }) {
		return false, nil
	}
	pods, err := p.resolver.podsOf(ctx, c.Group)
	if IsUnavailable(err) {
		// As with an unknown bound, a product must be able to start.
		p.Warnings = append(p.Warnings, text.Line(fmt.Sprintf("It is not known whether %s adopts any pods: %v.", c.Group.Name, err)))
		return false, nil
	} else if err != nil {
		return false, err
	}
	var running int32
	for i := range pods {
		if pod, own := c.Group.Runner.PodOf(&pods[i]); own && !pod.Terminating && pods[i].Status.Phase == corev1.PodRunning {
			running++
		}
	}
	if running <= c.Replicas {
		return false, nil
	}
	p.Proposed.Advance(c.Group.Holder.Written(running, ""))
	c.Group = p.Proposed.Group(c.Group.Name)
	return true, nil
}

// enforce turns the answer of all roles into a verdict. Of roles with different modes, the
// strictest that objects wins.
func (p *Proposal) enforce(state constraints.State, request constraints.Request, all constraints.Decision, g *workloads.Group) Verdict {
	if !all.Refused() {
		if all.Audited != nil {
			return Verdict{Action: Warn, Decision: *all.Audited, Group: g}
		}
		return Verdict{Action: Pass, Decision: all, Group: g}
	}
	if d := p.enforcing(state, plimsoll.DirectWritesDeny).Answer(request); d.Refused() {
		return Verdict{Action: Deny, Decision: d, Group: g}
	}
	switch d := p.enforcing(state, plimsoll.DirectWritesDeny, plimsoll.DirectWritesClamp).Answer(request); {
	case !d.Refused():
		return Verdict{Action: Warn, Decision: all, Group: g}
	case p.Autoscaler && (Denies(d) || d.Cause.Reason == constraints.ReasonAutoscalingForbidden):
		return Verdict{Action: Deny, Decision: d, Group: g}
	default:
		return Verdict{Action: Clamp, Decision: d, Group: g}
	}
}

// enforcing narrows a state to the roles that are not under Audit and have one of some modes.
func (p *Proposal) enforcing(state constraints.State, modes ...plimsoll.DirectWrites) constraints.State {
	state.Roles = slices.DeleteFunc(slices.Clone(state.Roles), func(role constraints.Role) bool {
		return role.Audit || !slices.Contains(modes, p.Role(role.Name).Object.Spec.DirectWrites)
	})
	if len(state.Roles) == 0 {
		state.MaxReplicas = 0
	}
	return state
}
