package lint

import (
	"context"
	"fmt"
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// checkStep asks what the guard would say if a manifest were applied to the cluster as it is now.
// It leaves the bounds to checkRole, which knows what the other manifests make of the siblings.
func (a across) checkStep(ctx context.Context, declared *workloads.Workload) error {
	running := a.Inventory.Workload(declared.Key())
	if running == nil {
		return nil
	}
	write := bounds.Write{Before: running, After: declared}
	if workloads.Builtin(declared.Kind.GroupKind()) != nil && declared.KeepsTemplate(running) {
		write.After = declared.WithContentOf(running)
	}
	if !write.Concerns(slices.Concat(a.Inventory.RolesSelecting(running), a.Inventory.RolesSelecting(declared))) {
		return nil
	}
	proposal, err := a.Checker().Resolver.Propose(ctx, write)
	if err != nil {
		return err
	}
	v, err := proposal.Judge(ctx)
	if err != nil || v.Action == bounds.Pass || v.Cause.Why == "" || leftToScaler(proposal.Proposed, v.Group) {
		return err
	}
	id, field := identity{declared.Kind.GroupKind(), declared.Namespace, declared.Name}, v.Group.Field()
	message := fmt.Sprintf("%s: the cluster has %d. %s", v.Cause.Reason, v.Group.Replicas, v.Decision.Message())
	confirm := fmt.Sprintf("set the annotation %s: %s", plimsoll.ConfirmScaleAnnotation, v.Group.Confirming(v.Requested))
	var fix string
	switch {
	case v.Cause.Reason == constraints.ReasonRemoval:
		field, fix = "metadata.labels", "Keep it in the role, or "+confirm+"."
	case v.Cause.Reason == constraints.ReasonUnconfirmed, v.Cause.Reason == constraints.ReasonNotViaScale:
		fix = "If you mean it, " + confirm + "."
	case v.Granted != v.Group.Replicas:
		fix = fmt.Sprintf("Set it to %d, and take the next step in a later change.", v.Granted)
	case v.Cause.Passing:
		fix = "Wait until that has passed."
	default:
		fix = fmt.Sprintf("Leave it at %d.", v.Granted)
	}
	a.problem(a.about(id, field, message, fix))
	return nil
}
