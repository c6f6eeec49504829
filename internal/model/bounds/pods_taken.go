package bounds

import (
	"context"
	"fmt"
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// This file is about the writes that take pods without lowering a count: a creation over pods that an earlier
// workload has left, and a change of a StatefulSet's first ordinal.

// predecessor returns the workload that a creation takes over from, or nil if it adopts no pods. It has the
// count that a role remembers, or else the one that the pods show.
func (p *Proposal) predecessor(ctx context.Context, roles []*Role) (*workloads.Workload, error) {
	if len(roles) == 0 || p.After.Selector == "" {
		return nil, nil
	}
	pods, err := p.resolver.Source.Pods(ctx, p.After)
	if IsUnavailable(err) {
		// As with an unknown bound, a product must be able to start.
		p.Warnings = append(p.Warnings, text.Line(fmt.Sprintf("It is not known whether %s adopts any pods: %v.", p.After.Name, err)))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	earlier := p.After.Adopting(pods)
	for _, role := range roles {
		if seen := role.Ledger.Stored().LastSeen(p.After.Name); earlier != nil && seen != nil && seen.Replicas > 0 && role.Object.Spec.Workloads.Counts == nil {
			earlier.Replicas, earlier.FirstOrdinal = seen.Replicas, seen.FirstOrdinal
		}
	}
	return earlier, nil
}

// shift is how far the write moves the first ordinal of a workload that has pods.
func (p *Proposal) shift() int32 {
	if p.After == nil || p.shown.Replicas == 0 {
		return 0
	}
	return p.After.FirstOrdinal - p.shown.FirstOrdinal
}

// judgeShift judges a change of the first ordinal as a step down to the replicas that it keeps.
func (p *Proposal) judgeShift(ctx context.Context, view *View, g *workloads.Group, state func() constraints.State) (Verdict, error) {
	from, shift := p.shown.Replicas, p.shift()
	request := constraints.Request{Group: g.Name, Replicas: workloads.Kept(from, p.After.Replicas, shift)}
	v, err := p.decide(ctx, view, request, workloads.Whole(p.shown), func() constraints.State {
		return editGroup(state(), g.Name, func(g *constraints.Group) { g.Pods = lowestLast(g.Pods, from, shift) })
	})
	// No count can be put in its place.
	if v.Action == Clamp {
		v.Action = Deny
	}
	v.replaces = fmt.Sprintf("spec.ordinals.start: a change from %d to %d keeps %d of %d pods, so it is a step down. ",
		p.shown.FirstOrdinal, p.After.FirstOrdinal, request.Replicas, from)
	return v, err
}

// lowestLast numbers pods anew, so that those which a higher first ordinal takes are the highest. Step rules expect that.
func lowestLast(pods *constraints.Pods, replicas, shift int32) *constraints.Pods {
	if pods == nil || shift < 0 || shift >= replicas {
		return pods
	}
	turned := *pods
	turned.Items = slices.Clone(pods.Items)
	for i, pod := range turned.Items {
		if pod.Index >= shift && pod.Index < replicas {
			turned.Items[i].Index -= shift
		} else if pod.Index >= 0 && pod.Index < shift {
			turned.Items[i].Index += replicas - shift
		}
	}
	return &turned
}
