package bounds

import (
	"context"
	"fmt"
	"slices"
	"strings"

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

	// replaces, if not empty, says that the step is a change of the first ordinal.
	replaces string
	dropped  constraints.Dropped
	// wayOut says how to get past a denial.
	wayOut string
}

// Message describes the verdict. A denial also says what would pass, and how to get past it.
func (v Verdict) Message() string {
	if v.Action != Deny {
		return v.replaces + v.Decision.Message()
	}
	message := v.replaces + v.DenialMessage()
	if g := v.Declared; g != nil && v.replaces == "" {
		return fmt.Sprintf("%s The count is declared in %s of %s %s: edit that.", message, g.Field(), g.Holder.Kind.Kind, g.Holder.Name)
	} else if v.Group.Entry != nil {
		message = v.Group.Field() + ": " + message
	}
	if v.Cause.Reason != constraints.ReasonRemoval && v.Granted != v.Group.Replicas && v.replaces == "" {
		message += fmt.Sprintf(" A count of %d would pass now.", v.Granted)
	}
	return strings.TrimSpace(message + " " + v.wayOut)
}

// AuditMessage is Message for a refusal that was not enforced.
func (v Verdict) AuditMessage() string { return v.replaces + v.Decision.AuditMessage() }

// Judge gathers what each change needs, puts it to the decision, and gives the strictest verdict.
func (p *Proposal) Judge(ctx context.Context) (strictest Verdict, err error) {
	p.edited = map[string]*editedRole{}
	for i := range p.Changes {
		c, v := &p.Changes[i], Verdict{}
		if err := p.findPasses(ctx, c); err != nil {
			return v, err
		}
		if c.Leaves {
			v, err = p.judgeRemoval(ctx, c)
		} else {
			v, err = p.judgeCount(ctx, c)
		}
		if err != nil {
			return v, err
		}
		c.Verdict, c.Confirmed, c.Members = v, v.Confirmed, v.dropped
		if c.passedConfirmed && v.Action <= Warn {
			c.Confirmed, c.Members = true, constraints.DroppedAll
		}
		if v.Action > strictest.Action || strictest.Group == nil {
			strictest = v
		}
	}
	// A patch can change one count. It cannot bring an entry back, nor choose among several.
	counts := slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return c.Leaves })
	if strictest.Action == Clamp && (len(counts) > 1 || counts[0].Dropped) {
		strictest.Action = Deny
	}
	for _, judge := range []func(context.Context) (Verdict, error){p.judgeRunner, p.judgeOperator} {
		if strictest.Action == Deny {
			break
		} else if v, err := judge(ctx); err != nil {
			return v, err
		} else if v.Action > strictest.Action {
			strictest = v
		}
	}
	if strictest.Action == Clamp && p.Final {
		strictest.Action = Deny
		strictest.wayOut = "It could not be clamped, perhaps because another webhook has set it."
	} else if strictest.Action == Deny {
		strictest.wayOut = p.wayOut(strictest)
	}
	return strictest, nil
}

func (p *Proposal) judgeCount(ctx context.Context, c *Change) (Verdict, error) {
	if c.Group.Entry != nil || p.shift() == 0 {
		return p.judgeStep(ctx, c)
	}
	shift, err := p.judgeShift(ctx, p.Proposed, c.Group, func() constraints.State { return p.stateFor(c) })
	if err != nil || shift.Action == Deny || c.Replicas <= c.Group.Replicas {
		c.Replicas, p.edited = shift.Requested, map[string]*editedRole{}
		return shift, err
	}
	// A count that rises as well is a step of its own.
	rise, err := p.judgeStep(ctx, c)
	if rise.Action < shift.Action {
		return shift, err
	}
	return rise, err
}

func (p *Proposal) judgeStep(ctx context.Context, c *Change) (Verdict, error) {
	request := constraints.Request{Group: c.Group.Name, Replicas: c.Replicas, Creation: c.New, Edit: p.Before != nil && !p.ViaScale}
	return p.decide(ctx, p.Proposed, request, c.Group, func() constraints.State { return p.stateFor(c) })
}

// decide puts the writer's request about a group to the decision, in a state of some view.
func (p *Proposal) decide(ctx context.Context, view *View, request constraints.Request, g *workloads.Group, stateNow func() constraints.State) (Verdict, error) {
	request.Direct, request.User, request.Autoscaler = true, p.User, p.Autoscaler
	return WithPods(ctx, view, func() (Verdict, bool) {
		state := stateNow().For(p.User, p.Autoscaler)
		// All roles are asked first, since one role's stop lifts another's floor.
		all := state.Answer(request)
		v := p.enforce(state, request, all, g)
		if v.dropped = state.Drops(request.Group, request.Replicas); v.Action == Clamp {
			v.dropped = state.Drops(request.Group, v.Granted)
		}
		return v, all.NeedsPods || v.NeedsPods
	})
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
	if d := enforcing(state, p.Role, plimsoll.DirectWritesDeny).Answer(request); d.Refused() {
		return Verdict{Action: Deny, Decision: d, Group: g}
	}
	switch d := enforcing(state, p.Role, plimsoll.DirectWritesDeny, plimsoll.DirectWritesClamp).Answer(request); {
	case !d.Refused():
		return Verdict{Action: Warn, Decision: all, Group: g}
	case p.Autoscaler && (Denies(d) || d.Cause.Reason == constraints.ReasonAutoscalingForbidden):
		return Verdict{Action: Deny, Decision: d, Group: g}
	default:
		return Verdict{Action: Clamp, Decision: d, Group: g}
	}
}

// enforcing narrows a state to the roles that are not under Audit and have one of some modes.
func enforcing(state constraints.State, named func(string) *Role, modes ...plimsoll.DirectWrites) constraints.State {
	state.Roles = slices.DeleteFunc(slices.Clone(state.Roles), func(role constraints.Role) bool {
		return role.Audit || !slices.Contains(modes, named(role.Name).Object.Spec.DirectWrites)
	})
	if len(state.Roles) == 0 {
		state.MaxReplicas = 0
	}
	return state
}
