package bounds

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// This file gathers the input of step rules, confirmations and removals.

func (r *Role) reads(input constraints.Input) bool { return r.Down.Reads(input) || r.Up.Reads(input) }

func (e *evaluation) steps(ctx context.Context) {
	role, spec := e.role, &e.role.Object.Spec
	role.Down, role.Up, role.ConfirmRemoval = constraints.StepRulesOf(spec.ScaleDown), constraints.StepRulesOf(spec.ScaleUp), spec.Removal == plimsoll.RemovalConfirmed
	if e.SkipsProduct {
		role.skipProduct()
	}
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
	role.pods = &podReading{evaluation: e}
	role.pods.readProduct(ctx)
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
