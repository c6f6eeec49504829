package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// adoption is what adopt does for one Scaler.
type adoption struct {
	Namespace string `json:"namespace"`
	Scaler    string `json:"scaler"`
	// Autoscaler gets ScaleTargetRef. Both are unset if no autoscaler has to move.
	Autoscaler     *plimsoll.AutoscalerReference `json:"autoscaler,omitempty"`
	ScaleTargetRef *findings.Ref                 `json:"scaleTargetRef,omitempty"`
	// Shared are the workloads whose count gets a further owner.
	Shared []string `json:"shared,omitempty"`
	// Notes say what to do about the counts that a Helm release sets.
	Notes []string `json:"notes,omitempty"`
	// Problem says why nothing was done, or not all of it.
	Problem string `json:"problem,omitempty"`

	moved *findings.Autoscaler
	// groups are those of the Scaler, and shared those of them whose count gets a further owner.
	groups, shared []*workloads.Group
	// workload is what the Scaler's first group is scaled by without it.
	workload findings.Ref
	// meant is set if the user named the Scaler, or an autoscaler already sets its count.
	meant bool
}

func (a *adoption) move(autoscaler *findings.Autoscaler, to findings.Ref) {
	a.moved, a.ScaleTargetRef = autoscaler, &to
	a.Autoscaler = &plimsoll.AutoscalerReference{Kind: autoscaler.Kind, Name: autoscaler.Name}
}

func (a *adoption) carryOut(ctx context.Context, c snapshot.Cluster, o adoptOptions) error {
	if err := a.leaveToHelm(ctx, c); err != nil || o.dryRun {
		return err
	} else if o.revert {
		return a.revert(ctx, c)
	}
	return a.adopt(ctx, c)
}

type adoptOptions struct {
	name                string
	all, dryRun, revert bool
}

func (p *plugin) adoptCommand() *cobra.Command {
	var o adoptOptions
	cmd := &cobra.Command{
		Use:   "adopt (NAME | --all)",
		Short: "Point autoscalers at their Scalers, in place, without changing a count",
		Long: "NAME is a Scaler, a workload, a role or an autoscaler. adopt also takes shared ownership of the\n" +
			"workload's count, so that the count stays when replicas is dropped from its manifest.\n" +
			"The guard keeps an adopted autoscaler on its Scaler, so the chart that installs it needs no change.",
		Example: `  # See what to change in Git, then do it in the cluster
  kubectl plimsoll adopt --all --dry-run
  kubectl plimsoll adopt --all

  # Point every autoscaler back at its workload, before uninstalling Plimsoll
  kubectl plimsoll adopt --all -A --revert`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: p.completeNames(true),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.name = strings.Join(args, ""); (o.name == "") != o.all {
				return errors.New("give either a NAME or --all")
			}
			return p.adopt(cmd.Context(), o)
		},
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "Take every Scaler, whether or not it has an autoscaler yet")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Print the change for a Git repository, and change nothing")
	cmd.Flags().BoolVar(&o.revert, "revert", false, "Point autoscalers back at their workloads")
	p.addAllNamespaces(cmd)
	return cmd
}

func (p *plugin) adopt(ctx context.Context, o adoptOptions) error {
	c, s, err := p.load(ctx)
	if o.revert && errors.Is(err, errNotInstalled) {
		// A redirected autoscaler says itself where it came from.
		s = &snapshot.Snapshot{}
		err = c.LoadAutoscalers(ctx, s)
	}
	if err != nil {
		return err
	}
	if s.ScalersOff && !o.revert {
		return errors.New("this installation has Scalers switched off; set the chart's scalers.enabled to true first")
	}
	// To revert, it must be known what each Scaler stood for.
	s.ScalersOff = false
	adoptions, found, err := planAdoptions(ctx, s, o)
	if err != nil {
		return err
	} else if !found && !o.all {
		return fmt.Errorf("no Scaler%s has the name %q, or a workload, role or autoscaler of that name; see kubectl plimsoll status", inNamespace(c), o.name)
	}
	for i := range adoptions {
		if a := &adoptions[i]; a.Problem == "" {
			if err := a.carryOut(ctx, c, o); err != nil {
				a.Problem = text.Line(err.Error())
			}
		}
	}
	if err := p.print(adoptions, func() { p.printAdoptions(adoptions, o) }); err != nil {
		return err
	}
	if slices.ContainsFunc(adoptions, func(a adoption) bool { return a.Problem != "" }) {
		return errProblems
	}
	return nil
}

func planAdoptions(ctx context.Context, s *snapshot.Snapshot, o adoptOptions) (adoptions []adoption, found bool, err error) {
	adoptions, seen := []adoption{}, map[findings.Target]bool{}
	for _, object := range s.Inventory.AllRoles() {
		checker := s.Checker()
		role, view, err := checker.Resolver.ViewOfRole(ctx, object)
		if err != nil {
			return nil, false, err
		}
		for _, scaler := range view.Scalers(role) {
			if holder, err := checker.Scaler(ctx, object.Namespace, scaler.Name); err != nil {
				return nil, false, err
			} else if scaler.LosesTo(holder) {
				continue
			}
			reaching, err := autoscalersOf(ctx, checker, scaler)
			if err != nil {
				return nil, false, err
			}
			named := role.Name == o.name || scaler.Name == o.name || slices.Contains(workloads.Names(scaler.Groups), o.name) ||
				slices.ContainsFunc(reaching, func(a *findings.Autoscaler) bool { return a.Name == o.name })
			target := findings.ScalerTarget(object.Namespace, scaler.Name)
			if seen[target] || !named && !o.all {
				continue
			}
			seen[target], found = true, true
			if a := planAdoption(scaler, reaching, o.revert); a.moved != nil || a.Problem != "" || len(a.Shared) > 0 {
				a.meant = named || len(reaching) > 0
				adoptions = append(adoptions, a)
			}
		}
	}
	for _, a := range s.Autoscalers() {
		if o.revert && a.Target.IsScaler() && !seen[a.Target] && (o.all || a.Name == o.name || a.Target.Name == o.name) {
			found, adoptions = true, append(adoptions, planStray(a))
		}
	}
	return adoptions, found, nil
}

// autoscalersOf lists those that reach a Scaler's groups by any route, or are meant for it and misaddressed.
func autoscalersOf(ctx context.Context, checker findings.Checker, scaler *bounds.Scaler) (reaching []*findings.Autoscaler, err error) {
	for _, g := range scaler.Groups {
		more, err := checker.Reaching(ctx, scaler.View, g)
		if err != nil {
			return nil, err
		}
		reaching = append(reaching, slices.DeleteFunc(more, func(a *findings.Autoscaler) bool { return slices.Contains(reaching, a) })...)
	}
	for _, a := range checker.Index.Naming(types.NamespacedName{Namespace: scaler.Groups[0].Holder.Namespace, Name: scaler.Name}) {
		if a.Misaddressed && !a.Delegate {
			reaching = append(reaching, a)
		}
	}
	return reaching, nil
}

// planStray reverts an autoscaler whose Scaler no role provides.
func planStray(autoscaler *findings.Autoscaler) adoption {
	a := adoption{Namespace: autoscaler.Namespace, Scaler: autoscaler.Target.Name}
	if autoscaler.From != (findings.Ref{}) {
		a.move(autoscaler, autoscaler.Written())
	} else if kind := workloads.Builtin(schema.GroupKind{Group: appsv1.GroupName, Kind: autoscaler.Ref.Kind}); kind != nil {
		a.move(autoscaler, findings.Ref{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: autoscaler.Ref.Name})
	} else {
		a.Problem = autoscaler.String() + " targets it, but no role says which workload it stood for; retarget it by hand"
	}
	return a
}

func planAdoption(scaler *bounds.Scaler, reaching []*findings.Autoscaler, revert bool) adoption {
	g := scaler.Groups[0]
	w := cmp.Or(g.Runner, &workloads.Workload{Kind: workloads.Builtin(g.RunBy.Kind), ObjectMeta: metav1.ObjectMeta{Namespace: g.RunBy.Namespace, Name: g.RunBy.Name}})
	a := adoption{Namespace: w.Namespace, Scaler: scaler.Name}
	a.workload = findings.Ref{APIVersion: w.Kind.GroupVersion().String(), Kind: w.Kind.Kind, Name: w.Name}
	i := slices.IndexFunc(reaching, func(a *findings.Autoscaler) bool {
		return a.Misaddressed || revert && a.Target == findings.ScalerTarget(w.Namespace, scaler.Name) || !revert && !a.Target.IsScaler()
	})
	switch {
	case i >= 0 && revert && reaching[i].From != (findings.Ref{}) && len(reaching) == 1:
		a.move(reaching[i], reaching[i].Written())
	case i >= 0 && len(scaler.Groups) > 1:
		a.Problem = fmt.Sprintf("it is for the sum of %d groups, so moving %s would change what its counts mean; retarget it by hand", len(scaler.Groups), reaching[i])
	case i >= 0 && len(reaching) > 1:
		a.Problem = fmt.Sprintf("%s and %s both reach it; delete one first", reaching[0], reaching[1])
	case i >= 0 && revert:
		a.move(reaching[i], a.workload)
	case i >= 0:
		a.move(reaching[i], findings.ScalerRef(scaler.Name))
	}
	if !revert && a.Problem == "" {
		a.groups, a.Shared = scaler.Groups, workloads.Names(scaler.Groups)
	}
	return a
}

func (p *plugin) printAdoptions(adoptions []adoption, o adoptOptions) {
	if len(adoptions) == 0 {
		fmt.Fprintln(p.ErrOut, "Nothing to change.")
	}
	for _, a := range adoptions {
		if a.Problem != "" {
			fmt.Fprintf(p.ErrOut, "Scaler %s/%s: %s\n", a.Namespace, a.Scaler, a.Problem)
			continue
		}
		for _, note := range a.Notes {
			fmt.Fprintln(p.Out, "#", text.Line(note))
		}
		for _, g := range a.shared {
			if g.Entry != nil && g.Entry.Counts.List {
				fmt.Fprintf(p.Out, "# %s %s/%s: %s is in a list, which a sync may put back whole; see docs/operators.md.\n", g.Holder.Kind.Kind, a.Namespace, g.Holder.Name, g.Field())
				continue
			}
			format := "%s %s/%s: %s may now be dropped from its manifest\n"
			if o.dryRun {
				format = "# %s %s/%s: run adopt, then drop %s from its manifest.\n"
			}
			fmt.Fprintf(p.Out, format, g.Holder.Kind.Kind, a.Namespace, g.Holder.Name, g.Field())
		}
		switch ref := a.ScaleTargetRef; {
		case ref == nil:
		case o.dryRun:
			fmt.Fprintf(p.Out, "---\napiVersion: %s\nkind: %s\nmetadata:\n  namespace: %q\n  name: %q\nspec:\n  scaleTargetRef:\n    apiVersion: %s\n    kind: %s\n    name: %q\n",
				a.moved.APIVersion, a.moved.Kind, a.Namespace, a.moved.Name, ref.APIVersion, ref.Kind, ref.Name)
		default:
			fmt.Fprintf(p.Out, "%s %s/%s now targets %s %s\n", a.moved.Kind, a.Namespace, a.moved.Name, ref.Kind, ref.Name)
		}
	}
}
