package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

type explanation struct {
	Name      string `json:"name"`
	Replicas  int32  `json:"replicas"`
	Requested int32  `json:"requested"`
	Granted   int32  `json:"granted"`
	Floor     int32  `json:"floor"`
	Limit     *int32 `json:"limit,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Message   string `json:"message"`
	// Notes say what else would happen to the request.
	Notes  []string      `json:"notes,omitempty"`
	Bounds []boundReport `json:"bounds"`
	Steps  []stepReport  `json:"steps,omitempty"`
	Probes []probeReport `json:"probes,omitempty"`
}

type boundReport struct {
	Type   constraints.Reason `json:"type"`
	Role   string             `json:"role,omitempty"`
	Group  string             `json:"group,omitempty"`
	Source string             `json:"source"`
	// Value is unset if it is unknown.
	Value *int32 `json:"value,omitempty"`
	// Others is what the role's other groups hold, and Leaves what is left of the bound.
	Others    int64  `json:"others,omitempty"`
	Upper     bool   `json:"upper"`
	Leaves    int32  `json:"leaves"`
	Unknown   string `json:"unknown,omitempty"`
	Suspended bool   `json:"suspended,omitempty"`
	Decides   bool   `json:"decides,omitempty"`
}

func (p *plugin) explainCommand() *cobra.Command {
	var replicas int32
	cmd := &cobra.Command{
		Use:   "explain NAME",
		Short: "Show what a request would be granted, and every rule that takes part",
		Long:  "NAME is a Scaler, a workload, or a role with one group, and may be given as KIND/NAME. Nothing is changed.",
		Example: `  # What would happen if the autoscaler asked for 1?
  kubectl plimsoll explain lake-datanode-default --replicas 1`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: p.completeNames(true),
		RunE: func(cmd *cobra.Command, args []string) error {
			if replicas < 0 {
				return errors.New("--replicas must not be negative")
			}
			c, s, err := p.loadAsking(cmd.Context())
			if err != nil {
				return err
			}
			subject, err := findSubject(cmd.Context(), s, c.Namespace, args[0])
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("replicas") {
				replicas, _ = subject.Counts()
			}
			user, err := userFor(cmd.Context(), c, subject.View)
			if err != nil {
				return err
			}
			plan, err := subject.Answer(cmd.Context(), bounds.Ask{Replicas: replicas, User: user})
			if err != nil {
				return err
			}
			e := explain(subject, plan)
			return p.print(e, func() { p.printExplanation(e) })
		},
	}
	cmd.Flags().Int32Var(&replicas, "replicas", 0, "The count to ask for (default: the current count)")
	return cmd
}

var shortNames = map[*workloads.Kind]string{workloads.StatefulSet: "sts", workloads.Deployment: "deploy"}

// findSubject finds NAME or KIND/NAME. It gives a group that has no Scaler of its own in the shape of one.
func findSubject(ctx context.Context, s *snapshot.Snapshot, namespace, arg string) (*bounds.Scaler, error) {
	checker := s.Checker()
	kind, name, typed := strings.Cut(arg, "/")
	if !typed {
		kind, name = "", arg
	}
	is := func(names ...string) bool {
		resource, _, _ := strings.Cut(strings.ToLower(kind), ".")
		return !typed || slices.Contains(names, resource)
	}
	isOf := func(w *workloads.Workload) bool {
		return w != nil && is(strings.ToLower(w.Kind.Kind), w.Kind.Resource, shortNames[w.Kind])
	}
	if scaler, err := checker.Scaler(ctx, namespace, name); err != nil {
		return nil, err
	} else if scaler != nil && (is("scaler", "scalers") || scaler.PerRole == nil && (isOf(scaler.Groups[0].Holder) || isOf(scaler.Groups[0].Runner))) {
		return scaler, nil
	}
	alone := func(view *bounds.View, g *workloads.Group) *bounds.Scaler {
		return &bounds.Scaler{View: view, Name: g.Name, Groups: []*workloads.Group{g}}
	}
	for _, w := range s.Inventory.Holding(namespace, name) {
		if view, err := checker.Resolver.ViewOf(ctx, w); err != nil {
			return nil, err
		} else if g := view.Group(name); g != nil && (isOf(g.Holder) || isOf(g.Runner)) {
			return alone(view, g), nil
		} else if groups := view.GroupsIn(w); typed && w.Name == name && isOf(w) && len(groups) == 1 {
			return alone(view, groups[0]), nil
		}
	}
	object := s.Inventory.Role(namespace, name)
	if object == nil || !is("scalingrole", "scalingroles") {
		return nil, fmt.Errorf("no role in namespace %s has a Scaler or a group named %q", namespace, arg)
	}
	role, view, err := checker.Resolver.ViewOfRole(ctx, object)
	if err != nil {
		return nil, err
	} else if len(role.Members) != 1 {
		return nil, fmt.Errorf("role %s has %d groups; name one of [%s]", name, len(role.Members), strings.Join(workloads.Names(role.Members), ", "))
	}
	return alone(view, role.Members[0]), nil
}

func explain(subject *bounds.Scaler, plan planner.Plan) explanation {
	e := explanation{
		Name: subject.Name, Requested: plan.Requested, Granted: plan.Granted, Floor: plan.Floor, Limit: bounds.Optional(plan.Limit),
		Reason: string(plan.Cause.Reason), Message: plan.Message(), Bounds: []boundReport{}, Steps: explainSteps(subject, plan),
		Probes: probesOf(subject.View),
	}
	e.Replicas, _ = subject.Counts()
	switch rule := subject.Forbidden(subject.Groups[0].Name); {
	case rule != nil:
		e.Notes = append(e.Notes, fmt.Sprintf("There is no Scaler: %s (%s). The bounds hold for direct writes.", rule, rule.Source))
	case len(subject.OverAutoscalers().Roles) == 0:
		e.Notes = append(e.Notes, "There is no Scaler, and autoscalers are exempt. This is the answer to kubectl scale.")
	case bounds.Denies(plan.Decision):
		e.Notes = append(e.Notes, "The Scaler would answer 403 and write nothing.")
	case len(subject.Groups) > 1:
		for _, step := range plan.Steps {
			e.Notes = append(e.Notes, fmt.Sprintf("%s would go to %d.", step.Group, step.Replicas))
		}
	}
	if plan.Audited != nil {
		e.Notes = append(e.Notes, "Without Audit: "+plan.Audited.Message())
	}
	sources := map[constraints.Reason]string{
		constraints.ReasonClusterLimit: "--max-replicas", constraints.ReasonEmergency: "spec.emergency",
		constraints.ReasonStopped: "spec.stopped or spec.stoppedWhen", constraints.ReasonBoundsUnknown: "spec.stoppedWhen",
	}
	for _, t := range plan.Terms {
		if t.Why != "" {
			continue
		}
		b := boundReport{
			Type: t.Reason, Role: t.Role, Group: t.Group, Source: cmp.Or(t.Source, sources[t.Reason]), Others: t.Others, Upper: t.Upper,
			Leaves: t.Effective, Unknown: t.Unknown, Suspended: t.Suspended, Decides: plan.Refused() && t == plan.Cause,
		}
		if t.Unknown == "" {
			b.Value = &t.Value
		}
		e.Bounds = append(e.Bounds, b)
	}
	return e
}

func (p *plugin) printExplanation(e explanation) {
	fmt.Fprintf(p.Out, "%s: replicas %d, floor %d, limit %s\n%s\n", p.paint(bold, e.Name), e.Replicas, e.Floor, limitText(e.Limit), e.Message)
	for _, note := range e.Notes {
		fmt.Fprintln(p.Out, note)
	}
	if len(e.Bounds) > 0 {
		p.printBounds(e)
	}
	if len(e.Steps) > 0 {
		p.printSteps(e.Steps)
	}
	if len(e.Probes) > 0 {
		p.printProbes(e.Probes)
	}
}

func (p *plugin) printBounds(e explanation) {
	table := printers.GetNewTabWriter(p.Out)
	defer table.Flush()
	fmt.Fprintln(table, "\nBOUND\tROLE\tON\tSOURCE\tVALUE\tOTHERS\tLEAVES")
	for _, b := range e.Bounds {
		value, on, leaves := "unknown", cmp.Or(b.Group, "the sum"), fmt.Sprint("at least ", b.Leaves)
		if b.Value != nil {
			value = strconv.Itoa(int(*b.Value))
		}
		if b.Type == constraints.ReasonClusterLimit {
			on = "each group"
		}
		if b.Upper {
			leaves = fmt.Sprint("at most ", b.Leaves)
		}
		switch {
		case b.Decides:
			leaves = p.paint(yellow, leaves+" <- decides")
		case b.Suspended:
			leaves += " (suspended by Audit)"
		case b.Unknown != "":
			leaves += " (" + b.Unknown + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%s\n", b.Type, cmp.Or(b.Role, "-"), on, b.Source, value, b.Others, leaves)
	}
}
