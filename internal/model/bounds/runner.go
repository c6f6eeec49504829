package bounds

import (
	"context"
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// judgeRunner judges a write to the workload that runs a count for its operator. The operator's own
// writes lead toward the declared count, and it may delete the workload to replace it.
func (p *Proposal) judgeRunner(ctx context.Context) (Verdict, error) {
	if p.After == nil || p.whole != nil && p.whole.resource != nil || p.Before != nil && p.After.Replicas == p.shown.Replicas && p.shift() == 0 {
		return Verdict{}, nil
	}
	declared, view, err := p.resolver.ViewOfRunner(ctx, p.After)
	if declared == nil || err != nil {
		return Verdict{}, err
	}
	if p.Before == nil && p.shown.Replicas == 0 && p.After.Replicas < declared.Replicas {
		earlier, err := p.predecessor(ctx, view.Roles)
		if err != nil {
			return Verdict{}, err
		}
		p.shown = p.After.WithCountsOf(earlier)
	}
	from, to := p.shown.Replicas, p.After.Replicas
	state := func() constraints.State { return runningState(view, declared.Name, from) }
	var v Verdict
	switch p.running = view; {
	case p.shift() != 0:
		v, err = p.judgeShift(ctx, view, declared, state)
	case to == from, declared.Entry.Problem == "" && to >= min(from, declared.Replicas) && to <= max(from, declared.Replicas):
		return Verdict{}, nil
	default:
		request := constraints.Request{Group: declared.Name, Replicas: to, Creation: p.Before == nil && from == 0}
		v, err = p.decide(ctx, view, request, workloads.Whole(p.shown), state)
	}
	v.Declared = declared
	return v, err
}

// runningState is the state in which a group has the count that its workload runs.
func runningState(view *View, group string, running int32) constraints.State {
	state := view.ReservedState("")
	for i, role := range view.Roles {
		groups := slices.Clone(state.Roles[i].Groups)
		for j, g := range role.Members {
			// A sibling may end at its declared count, or stay at the one that it runs.
			if g.Name == group {
				groups[j].Replicas, groups[j].Confirmed = running, nil
			} else if running := runnerOf(g).Replicas; running != g.Replicas {
				groups[j].Reserved = append(slices.Clip(groups[j].Reserved), running)
			}
		}
		state.Roles[i].Groups = groups
	}
	return state
}
