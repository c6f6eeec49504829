package plugin

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// stepReport is one step rule. Allows is unset if the request is no step in its direction.
type stepReport struct {
	Role      string `json:"role,omitempty"`
	Source    string `json:"source"`
	Value     string `json:"value"`
	Allows    *int32 `json:"allows,omitempty"`
	Suspended bool   `json:"suspended,omitempty"`
	Decides   bool   `json:"decides,omitempty"`
}

// explainSteps lists the step rules of a Scaler's roles, each with how far it lets a plan go.
func explainSteps(subject *bounds.Scaler, plan planner.Plan) (reports []stepReport) {
	for _, role := range subject.RolesOf(workloads.Names(subject.Groups)...) {
		for _, r := range slices.Concat(declaredSteps("spec.scaleDown.", role.Object.Spec.ScaleDown), declaredSteps("spec.scaleUp.", role.Object.Spec.ScaleUp)) {
			r.Role, r.Suspended = role.Name, role.Audit
			r.Decides = plan.Refused() && plan.Cause.Role == r.Role && plan.Cause.Source == r.Source
			// Of several groups, each would have a count of its own.
			if i := slices.IndexFunc(plan.Terms, func(t constraints.Term) bool { return t.Role == r.Role && t.Source == r.Source }); i >= 0 && len(subject.Groups) == 1 {
				r.Allows = &plan.Terms[i].Effective
			}
			reports = append(reports, r)
		}
	}
	return reports
}

func declaredSteps(prefix string, rules *plimsoll.StepRules) (reports []stepReport) {
	constraints.Declared(rules, func(field, value string) {
		reports = append(reports, stepReport{Source: prefix + field, Value: text.Truncate(text.Line(value), 60)})
	})
	return reports
}

func (p *plugin) printSteps(steps []stepReport) {
	table := printers.GetNewTabWriter(p.Out)
	defer table.Flush()
	fmt.Fprintln(table, "\nSTEP RULE\tROLE\tVALUE\tALLOWS")
	for _, r := range steps {
		allows := "-"
		if r.Allows != nil {
			allows = fmt.Sprint("as far as ", *r.Allows)
		}
		if r.Decides {
			allows = p.paint(yellow, allows+" <- decides")
		} else if r.Suspended {
			allows += " (suspended by Audit)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Source, r.Role, r.Value, allows)
	}
}

// waitsFor says what holds back the next step of each of a role's groups, where waiting can end that.
func waitsFor(ctx context.Context, s *snapshot.Snapshot, object *plimsoll.ScalingRole) (waits []string, err error) {
	if !constraints.Paces(&object.Spec) {
		return nil, nil
	}
	role, view, err := s.Checker().Resolver.ViewOfRole(ctx, object)
	if err != nil {
		return nil, err
	}
	return bounds.WithPods(ctx, view, func() (waits []string, needsPods bool) {
		for _, g := range role.Members {
			for _, next := range []int32{max(g.Replicas-1, 0), min(g.Replicas, constraints.Unlimited-1) + 1} {
				d := view.State().Decide(g.Name, next)
				if needsPods = needsPods || d.NeedsPods; d.Refused() && d.Cause.Passing && !slices.Contains(waits, d.Cause.Why) {
					waits = append(waits, d.Cause.Why)
				}
			}
		}
		return waits, needsPods
	})
}
