// Package adopt points autoscalers at their Scalers, and back.
package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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

// Adoption is what adopt does for one Scaler.
type Adoption struct {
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

func (a *Adoption) move(autoscaler *findings.Autoscaler, to findings.Ref) {
	a.moved, a.ScaleTargetRef = autoscaler, &to
	a.Autoscaler = &plimsoll.AutoscalerReference{Kind: autoscaler.Kind, Name: autoscaler.Name}
}

func (a *Adoption) carryOut(ctx context.Context, c snapshot.Cluster, o Options) error {
	if err := a.leaveToHelm(ctx, c); err != nil || o.DryRun {
		return err
	} else if o.Revert {
		return a.revert(ctx, c, o)
	}
	return a.adopt(ctx, c)
}

// Options say which autoscalers to move, and where.
type Options struct {
	// Name is that of a Scaler, a workload, a role or an autoscaler. It is empty if All is set.
	Name                string
	All, DryRun, Revert bool
	// uninstalling is set if no guard is left to redirect an autoscaler again, so that none need be opted out.
	uninstalling bool
}

// Run plans the changes and makes them. It reports false if nothing has the name.
func Run(ctx context.Context, c snapshot.Cluster, s *snapshot.Snapshot, o Options) (adoptions []Adoption, found bool, err error) {
	// To revert, it must be known what each Scaler stood for.
	s.ScalersOff = false
	adoptions, found, err = planAdoptions(ctx, s, o)
	for i := range adoptions {
		if a := &adoptions[i]; a.Problem == "" {
			if err := a.carryOut(ctx, c, o); err != nil {
				a.Problem = text.Line(err.Error())
			}
		}
	}
	return adoptions, found, err
}

func planAdoptions(ctx context.Context, s *snapshot.Snapshot, o Options) (adoptions []Adoption, found bool, err error) {
	adoptions, seen := []Adoption{}, map[findings.Target]bool{}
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
			named := role.Name == o.Name || scaler.Name == o.Name || slices.Contains(workloads.Names(scaler.Groups), o.Name) ||
				slices.ContainsFunc(reaching, func(a *findings.Autoscaler) bool { return a.Name == o.Name })
			target := findings.ScalerTarget(object.Namespace, scaler.Name)
			if seen[target] || !named && !o.All {
				continue
			}
			seen[target], found = true, true
			if a := planAdoption(scaler, reaching, o.Revert); a.moved != nil || a.Problem != "" || len(a.Shared) > 0 {
				a.meant = named || len(reaching) > 0
				adoptions = append(adoptions, a)
			}
		}
	}
	for _, a := range s.Autoscalers() {
		if o.Revert && a.Target.IsScaler() && !seen[a.Target] && (o.All || a.Name == o.Name || a.Target.Name == o.Name) {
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
func planStray(autoscaler *findings.Autoscaler) Adoption {
	a := Adoption{Namespace: autoscaler.Namespace, Scaler: autoscaler.Target.Name}
	if autoscaler.From != (findings.Ref{}) {
		a.move(autoscaler, autoscaler.Written())
	} else if kind := workloads.Builtin(schema.GroupKind{Group: appsv1.GroupName, Kind: autoscaler.Ref.Kind}); kind != nil {
		a.move(autoscaler, findings.Ref{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: autoscaler.Ref.Name})
	} else {
		a.Problem = autoscaler.String() + " targets it, but no role says which workload it stood for; retarget it by hand"
	}
	return a
}

func planAdoption(scaler *bounds.Scaler, reaching []*findings.Autoscaler, revert bool) Adoption {
	g := scaler.Groups[0]
	w := cmp.Or(g.Runner, &workloads.Workload{Kind: workloads.Builtin(g.RunBy.Kind), ObjectMeta: metav1.ObjectMeta{Namespace: g.RunBy.Namespace, Name: g.RunBy.Name}})
	a := Adoption{Namespace: w.Namespace, Scaler: scaler.Name}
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
