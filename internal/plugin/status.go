package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

var scalers = autoscaling.GroupVersion.WithResource("scalers")

type statusReport struct {
	Roles []roleReport `json:"roles"`
	// Findings are those that belong to no role.
	Findings []strayFinding `json:"findings,omitempty"`
}

type roleReport struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	plimsoll.ScalingRoleStatus
	// Autoscalers lists those that reach each group.
	Autoscalers map[string][]plimsoll.AutoscalerReference `json:"autoscalers,omitempty"`
	LastRefusal *autoscaling.Refusal                      `json:"lastRefusal,omitempty"`
	// Rules are the role's step rules, and its removal if that needs a confirmation.
	Rules []stepReport `json:"rules,omitempty"`
	// Waiting says what holds back the next step.
	Waiting []string `json:"waiting,omitempty"`
}

type strayFinding struct {
	Namespace string `json:"namespace"`
	plimsoll.Finding
}

func (p *plugin) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [ROLE]",
		Short: "Show where each role's counts sit between floor and limit",
		Example: `  # Every role in the cluster
  kubectl plimsoll status -A

  # One role, for a script
  kubectl plimsoll status lake-datanode -n data -o json`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: p.completeNames(false),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := p.status(cmd.Context(), strings.TrimPrefix(strings.Join(args, ""), "scalingrole/"))
			if err != nil {
				return err
			}
			return p.print(report, func() { p.printStatus(report) })
		},
	}
	p.addAllNamespaces(cmd)
	return cmd
}

func (p *plugin) status(ctx context.Context, only string) (*statusReport, error) {
	c, s, err := p.load(ctx)
	if err != nil {
		return nil, err
	}
	served, err := snapshot.List[autoscaling.Scaler](ctx, c, scalers)
	if err != nil && !s.ScalersOff {
		c.Skipped(fmt.Errorf("the last refusals; if Plimsoll is down, the rest may be out of date: %w", err))
	}
	refusals := map[types.NamespacedName]*autoscaling.Refusal{}
	for _, scaler := range served {
		refusals[types.NamespacedName{Namespace: scaler.Namespace, Name: scaler.Name}] = scaler.Status.LastRefusal
	}

	report := &statusReport{Roles: []roleReport{}}
	for _, role := range s.Inventory.AllRoles() {
		// A fallback has a role in wait for every workload that may yet get an autoscaler.
		if idle := role.Spec.Workloads.Fallback && len(role.Status.Groups) == 0; only == "" && !idle || role.Name == only {
			r := describeRole(s, role, refusals)
			if r.Waiting, err = waitsFor(ctx, s, role); err != nil {
				return nil, err
			}
			report.Roles = append(report.Roles, r)
		}
	}
	if only != "" {
		if len(report.Roles) == 0 {
			return nil, fmt.Errorf("there is no ScalingRole %q%s", only, inNamespace(c))
		}
		return report, nil
	}
	for _, a := range s.Autoscalers() {
		if _, exists := refusals[types.NamespacedName{Namespace: a.Namespace, Name: a.Target.Name}]; exists && !a.Misaddressed || !a.Target.IsScaler() {
			continue
		}
		found, err := s.Checker().Check(ctx, a)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 && found[0].Type == plimsoll.FindingScalerNotFound {
			report.Findings = append(report.Findings, strayFinding{a.Namespace, found[0].Finding})
		}
	}
	return report, nil
}

func inNamespace(c snapshot.Cluster) string {
	if c.Namespace == "" {
		return ""
	}
	return " in namespace " + c.Namespace
}

func describeRole(s *snapshot.Snapshot, role *plimsoll.ScalingRole, refusals map[types.NamespacedName]*autoscaling.Refusal) roleReport {
	r := roleReport{Namespace: role.Namespace, Name: role.Name, ScalingRoleStatus: role.Status, Autoscalers: map[string][]plimsoll.AutoscalerReference{}}
	r.Rules = slices.Concat(declaredSteps("spec.scaleDown.", role.Spec.ScaleDown), declaredSteps("spec.scaleUp.", role.Spec.ScaleUp))
	if role.Spec.Removal == plimsoll.RemovalConfirmed {
		r.Rules = append(r.Rules, stepReport{Source: "spec.removal", Value: string(role.Spec.Removal)})
	}
	for _, g := range role.Status.Groups {
		reaching := s.Index.Targeting(findings.ScalerTarget(role.Namespace, cmp.Or(g.Scaler, g.Name)))
		key := workloads.Key{Kind: workloads.KindOf(role.Spec.Workloads), Namespace: role.Namespace, Name: g.Name}
		if counts := role.Spec.Workloads.Counts; counts != nil {
			key.Kind, key.Name = schema.GroupKind{Group: appsv1.GroupName, Kind: counts.RunBy}, g.RunBy
		}
		if w := s.Inventory.Workload(key); w != nil {
			reaching = append(reaching, s.Index.Targeting(findings.WorkloadTarget(w))...)
		}
		for _, a := range reaching {
			r.Autoscalers[g.Name] = append(r.Autoscalers[g.Name], plimsoll.AutoscalerReference{Kind: a.Kind, Name: a.Name})
		}
		last := refusals[types.NamespacedName{Namespace: role.Namespace, Name: g.Scaler}]
		if last != nil && (r.LastRefusal == nil || r.LastRefusal.LastTime.Before(&last.LastTime)) {
			r.LastRefusal = last
		}
	}
	return r
}

func (p *plugin) printStatus(report *statusReport) {
	if len(report.Roles) == 0 {
		fmt.Fprintln(p.ErrOut, "No ScalingRoles found.")
	}
	for i, role := range report.Roles {
		if i > 0 {
			fmt.Fprintln(p.Out)
		}
		p.printRole(role)
	}
	for _, f := range report.Findings {
		fmt.Fprintf(p.Out, "\n%s in %s: %s\n", p.paint(yellow, string(f.Type)), f.Namespace, text.Line(f.Message))
	}
}

func (p *plugin) printRole(role roleReport) {
	fmt.Fprintf(p.Out, "%s: replicas %d, floor %d, limit %s\n", p.paint(bold, role.Namespace+"/"+role.Name), role.Replicas, role.Floor, limitText(role.Limit))
	table := printers.GetNewTabWriter(p.Out)
	if len(role.Groups) > 0 {
		fmt.Fprintln(table, "  GROUP\tSCALER\tAUTOSCALERS\tREPLICAS\tFLOOR\tLIMIT\tPOSITION")
	}
	for _, g := range role.Groups {
		var names []string
		for _, a := range role.Autoscalers[g.Name] {
			names = append(names, strings.Replace(strings.ToLower(a.Kind), "horizontalpodautoscaler", "hpa", 1)+"/"+a.Name)
		}
		scaler := cmp.Or(g.Scaler, "-")
		if g.Autoscaling != plimsoll.AutoscalingAllowed {
			scaler = "(" + string(g.Autoscaling) + ")"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%d\t%d\t%s\t%s\n", g.Name, scaler, cmp.Or(strings.Join(names, ","), "-"), g.Replicas, g.Floor, limitText(g.Limit), p.gauge(g))
	}
	_ = table.Flush()
	var rules []string
	for _, rule := range role.Rules {
		rules = append(rules, strings.TrimPrefix(rule.Source, "spec.")+": "+rule.Value)
	}
	if len(rules) > 0 {
		fmt.Fprintf(p.Out, "  Rules: %s\n", strings.Join(rules, ", "))
	}
	if len(role.Conditions) == 0 {
		fmt.Fprintf(p.Out, "  %s: Plimsoll has not seen this role yet.\n", p.paint(red, "Not Ready"))
	}
	for _, c := range role.Conditions {
		usual := slices.Contains([]string{plimsoll.ReasonEnforced, plimsoll.ReasonWithinBounds, plimsoll.ReasonCovered}, c.Reason)
		if !usual && c.Type != plimsoll.ConditionStalled && c.Message != "" {
			shade := yellow
			if c.Status != metav1.ConditionTrue {
				shade = red
			}
			fmt.Fprintf(p.Out, "  %s: %s\n", p.paint(shade, fmt.Sprintf("%s=%s (%s)", c.Type, c.Status, c.Reason)), text.Line(c.Message))
		}
	}
	for _, wait := range role.Waiting {
		fmt.Fprintf(p.Out, "  %s: %s.\n", p.paint(yellow, "The next step waits"), text.Line(wait))
	}
	if last := role.LastRefusal; last != nil {
		fmt.Fprintf(p.Out, "  Last refusal, %s ago, of %s: %s\n",
			duration.HumanDuration(p.clock.Since(last.LastTime.Time)), text.Line(last.Requester), text.Line(last.Message))
	}
	for _, f := range role.Findings {
		fmt.Fprintf(p.Out, "  %s: %s\n", p.paint(yellow, string(f.Type)), text.Line(f.Message))
	}
}

// gauge draws a count between its floor and its limit. Only a count that is on a bound is
// drawn at an end. Without a limit the scale is open, and the count is drawn as the share of
// it that is above the floor.
func (p *plugin) gauge(g plimsoll.GroupStatus) string {
	const width = 11
	draw := func(position int, end string) string {
		return "[" + strings.Repeat("-", position) + "#" + strings.Repeat("-", width-1-position) + end
	}
	end, span := ">", 2*int64(g.Replicas)
	if g.Limit != nil {
		end, span = "]", int64(*g.Limit-g.Floor)
	}
	switch empty := "[" + strings.Repeat("-", width) + end; {
	case g.Replicas < g.Floor:
		return p.paint(red, empty+" below the floor")
	case g.Limit != nil && g.Replicas > *g.Limit:
		return p.paint(red, empty+" above the limit")
	case g.Limit != nil && span == 0:
		return p.paint(yellow, "["+strings.Repeat("#", width)+"] fixed")
	case g.Replicas == 0:
		return draw(0, end)
	case g.Replicas == g.Floor:
		return p.paint(yellow, draw(0, end)+" at the floor")
	case g.Limit != nil && g.Replicas == *g.Limit:
		return p.paint(yellow, draw(width-1, end)+" at the limit")
	}
	return draw(1+int(int64(g.Replicas-g.Floor)*(width-2)/span), end)
}
