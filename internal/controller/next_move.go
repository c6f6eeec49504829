package controller

import (
	"fmt"
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// The reasons for which Plimsoll changes a count. They are those of its Events too.
const (
	reasonStopped   = "Stopped"
	reasonRestored  = "Restored"
	reasonEmergency = "EmergencyRaised"
	reasonCorrected = "Corrected"
)

// move is some steps that Plimsoll takes by itself.
type move struct {
	steps       []planner.Step
	reason, why string
	// held is the step rule that holds a correction back, if any. needsPods is as in a Decision.
	held      constraints.Term
	needsPods bool
}

// nextMove works out what a role calls for. The groups in paused cannot be written now, and hold up
// no other.
func nextMove(role *bounds.Role, view *bounds.View, paused []string) move {
	spec, state := role.Object.Spec, view.ReservedState("")
	known := slices.DeleteFunc(workloads.Names(role.Members), role.InDoubt)
	plan := func(aim planner.Aim, groups []string) planner.Plan {
		return planner.Make(state, planner.Goal{Aim: aim, Role: role.Name, Ranks: role.Ranks, Groups: groups, Held: paused})
	}
	if role.Stop == ledger.StopBySpec {
		return move{steps: plan(planner.AimStop, known).Steps, reason: reasonStopped, why: "role " + role.Name + " is stopped"}
	} else if role.Stopped {
		return move{}
	}
	if _, steps := view.Restoration(role); len(steps) > 0 {
		return move{steps: wholeSteps(view.RestoringState(), steps, paused), reason: reasonRestored, why: "the stop of role " + role.Name + " has ended"}
	}
	if spec.Emergency != nil {
		// The others make up for a group that cannot be written.
		able := slices.DeleteFunc(slices.Clone(known), func(group string) bool { return view.Forbidden(group) != nil || slices.Contains(paused, group) })
		if steps := plan(planner.AimEmergency, able).Steps; len(steps) > 0 {
			return move{steps: steps, reason: reasonEmergency, why: fmt.Sprintf("role %s has an emergency floor of %d", role.Name, role.EmergencyFloor)}
		}
	}
	unsure := slices.ContainsFunc(view.Roles, func(r *bounds.Role) bool {
		return r.Stopped || len(r.Problems) > 0 && (!r.Audit || r.StopUnknown != "")
	})
	if spec.OutOfBounds != plimsoll.OutOfBoundsCorrect || role.Audit || unsure {
		return move{}
	}
	if breaches := planner.Breaches(role.Role); len(breaches) > 0 {
		p := plan(planner.AimInBounds, known)
		return move{steps: p.Steps, reason: reasonCorrected, why: breaches[0].Term.String(), held: p.Cause, needsPods: p.NeedsPods}
	}
	return move{}
}

// correctionAtRisk says which volumes keep a role from being corrected, whatever its step rules say, or gives "".
func correctionAtRisk(role *bounds.Role, view *bounds.View) string {
	if role.Object.Spec.OutOfBounds != plimsoll.OutOfBoundsCorrect || role.Audit || role.Stopped || len(planner.Breaches(role.Role)) == 0 {
		return ""
	}
	state := view.State()
	for i := range state.Roles {
		state.Roles[i].Down = constraints.StepRules{}
	}
	plan := planner.Make(state, planner.Goal{Aim: planner.AimInBounds, Role: role.Name, Ranks: role.Ranks, Groups: workloads.Names(role.Members)})
	if plan.Cause.Reason != constraints.ReasonWouldDeleteVolumes {
		return ""
	}
	return plan.Cause.Why
}

// wholeSteps gives those of a restoration's steps that can be taken in full. One that a write
// in flight would cut short waits, since a group is restored only once.
func wholeSteps(state constraints.State, steps []planner.Step, paused []string) (whole []planner.Step) {
	state.MaxReplicas = 0
	for _, step := range steps {
		if !slices.Contains(paused, step.Group) && !state.Answer(constraints.Request{Group: step.Group, Replicas: step.Replicas, Direct: true, Unpaced: true}).Refused() {
			whole, state = append(whole, step), planner.After(state, step)
		}
	}
	return whole
}
