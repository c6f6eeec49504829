package plugin

import (
	"slices"
	"time"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// maxForeseen bounds how many steps scale looks ahead.
const maxForeseen = 1000

// planStep plans the next step. With --confirm it is the longest that a confirmation can bring about.
func planStep(subject *bounds.Scaler, state constraints.State, o scaleOptions) planner.Plan {
	return subject.Plan(state, bounds.Ask{Replicas: o.replicas, User: o.user, Confirming: o.confirm})
}

// foresee lists the steps that follow from a first plan if every pod turns out well. It also says
// what would still be in the way.
func foresee(subject *bounds.Scaler, plan planner.Plan, o scaleOptions) (steps []journeyStep, obstacle string) {
	state := subject.State()
	current, _ := subject.Counts()
	if o.replicas < plan.Floor || o.replicas > plan.Limit {
		return nil, subject.Plan(editGroups(state, func(role *constraints.Role, _ *constraints.Group) {
			role.Down, role.Up = constraints.StepRules{}, constraints.StepRules{}
		}), bounds.Ask{Replicas: o.replicas}).Message()
	}
	for i := 0; i < maxForeseen && current != o.replicas; i++ {
		if held := plan.Granted == current; held && (i > 0 || !plan.Cause.Passing) {
			if plan.Cause.Lifted && !o.confirm {
				return steps, plan.Message() + " If you mean it, add --confirm."
			}
			return steps, plan.Message()
		} else if !held {
			steps, current = append(steps, journeyStep{From: current, To: plan.Granted, Confirmed: plan.Confirmed}), plan.Granted
		}
		for _, step := range plan.Steps {
			state = planner.After(state, step)
		}
		state = editGroups(state, func(role *constraints.Role, g *constraints.Group) {
			// The members that have left count on, unless the step was confirmed or their leaveWhen was true.
			if plan.Confirmed {
				role.Departed, g.Past.Members = 0, g.Replicas
			} else if role.Down.LeaveWhen || g.Past.Unfinished {
				g.Past.Members += min(g.Moved, 0)
			}
			settle(role, g)
		})
		plan = planStep(subject, state, o)
	}
	return steps, ""
}

// settle makes a group what it is once nothing is left to wait for.
func settle(role *constraints.Role, g *constraints.Group) {
	role.Down.Last, role.Up.Last = time.Time{}, time.Time{}
	// The product is taken to agree, and to have dropped each member by the time that it leaves.
	role.Down, role.Up = role.Down.Without(constraints.InputConditions), role.Up.Without(constraints.InputConditions)
	role.Product = constraints.Product{}
	pods := &constraints.Pods{Ordered: g.Pods == nil || g.Pods.Ordered}
	for i := range min(g.Replicas, maxForeseen) {
		pods.Items = append(pods.Items, constraints.Pod{Index: i, Scheduled: true, Ready: true})
	}
	if g.Past.Unfinished = false; g.Replicas > 0 {
		g.Past.Last = 0
	}
	if g.Pods, g.Moved, g.Updating, g.Unready, g.Departing = pods, 0, "", "", ""; g.Replicas > maxForeseen {
		// So many pods are not worth making up. The rules about them are met when their time comes.
		role.Down = role.Down.Without(constraints.InputPods | constraints.InputOwnPods)
		role.Up = role.Up.Without(constraints.InputPods | constraints.InputOwnPods)
	}
}

// editGroups returns a copy of a state in which every group of every role has been edited.
func editGroups(state constraints.State, edit func(*constraints.Role, *constraints.Group)) constraints.State {
	state.Roles = slices.Clone(state.Roles)
	for i := range state.Roles {
		role := &state.Roles[i]
		role.Groups = slices.Clone(role.Groups)
		for j := range role.Groups {
			edit(role, &role.Groups[j])
		}
	}
	return state
}
