package lint

import (
	"context"
	"slices"
	"strings"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func (a across) checkAutoscaler(ctx context.Context, checker findings.Checker, autoscaler *findings.Autoscaler) error {
	id := identity{autoscaler.GroupVersionKind().GroupKind(), autoscaler.Namespace, autoscaler.Name}
	found, err := checker.Check(ctx, autoscaler)
	var redirectors []*bounds.Role
	if err == nil && slices.ContainsFunc(found, func(f findings.Finding) bool { return f.Type == plimsoll.FindingBypassesScaler }) {
		redirectors, err = checker.Redirectors(ctx, autoscaler)
	}
	// Workloads that operators make are not in Git, and any selector might match them.
	unseen := !a.Live && len(a.Inventory.Holding(autoscaler.Namespace, autoscaler.Target.Name)) == 0
	if unseen && len(found) == 0 && !autoscaler.Target.IsScaler() && len(a.roles)+len(a.templates) > 0 && !a.declares(autoscaler) {
		a.unchecked(a.about(id, "spec.scaleTargetRef", "its target is not in the input", ""))
	}
	for _, f := range found {
		switch {
		case f.Type == plimsoll.FindingScalerNotFound && !a.Live && (unseen && !a.declares(autoscaler) || len(a.roles)+len(a.templates) == 0):
			a.unchecked(a.about(id, f.Field, "the workload or the role behind its Scaler is not in the input", ""))
		case f.Type == plimsoll.FindingBypassesScaler && a.willRedirect(id, redirectors):
		case f.Autoscalers[0] == autoscaler:
			a.problem(a.about(id, f.Field, string(f.Type)+": "+strings.TrimSpace(strings.TrimSuffix(f.Message, f.Fix)), f.Fix).because(string(f.Type)))
		}
	}
	return err
}

// willRedirect reports whether some roles will point an autoscaler at its Scaler, once they are
// applied and enforced. Its manifest is then right as it is.
func (a across) willRedirect(id identity, redirectors []*bounds.Role) bool {
	// If the cluster has both the autoscaler and a role that enforces, the redirect has had its chance.
	return slices.ContainsFunc(redirectors, func(r *bounds.Role) bool { return a.objects[id] != nil || r.Audit || r.Object.UID == "" })
}

// declares reports whether the files have a StatefulSet or Deployment of the target's name,
// even if no role selects that kind.
func (a across) declares(autoscaler *findings.Autoscaler) bool {
	return slices.ContainsFunc([]*workloads.Kind{workloads.StatefulSet, workloads.Deployment}, func(kind *workloads.Kind) bool {
		return a.objects[identity{kind.GroupKind(), autoscaler.Namespace, autoscaler.Target.Name}] != nil
	})
}
