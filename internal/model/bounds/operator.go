package bounds

// This file foresees what an operator will write to carry out an edit of its resource, and puts that to the roles of its workloads.

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// applied is a count of the resource, beside the workload that the operator applies it to.
type applied struct {
	role *Role
	// group is as it was before the edit, and final as it is after, or nil if its entry goes.
	group, final *workloads.Group
	name         string
	// workload is nil if there is none yet.
	workload *workloads.Workload
}

// isDone reports whether the edit leaves the count as it is, and the workload has it.
func (a applied) isDone() bool {
	return a.final != nil && a.workload != nil && a.final.Replicas == a.group.Replicas && a.workload.Replicas == a.group.Replicas
}

// judgeOperator gives the strictest verdict on the counts that the edit changes, as one on the resource's own group.
func (p *Proposal) judgeOperator(ctx context.Context) (strictest Verdict, err error) {
	if p.Before == nil || p.After == nil || !slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Group.Entry != nil }) {
		return strictest, nil
	}
	counts, err := p.applied(ctx)
	if err != nil {
		return strictest, err
	}
	writes, declared, err := p.foresee(ctx, counts)
	if len(writes) == 0 || err != nil {
		return strictest, err
	} else if !p.resolver.Live {
		return strictest, ledger.ErrStale
	}
	whole, err := p.resolver.on(editedOwner{p.resolver.Source, p.After}).ProposeWhole(ctx, writes)
	if err != nil {
		return strictest, err
	}
	// In a stopped role, the operator applies 0 whatever is declared.
	whole.Proposals = slices.DeleteFunc(whole.Proposals, func(w *Proposal) bool {
		return slices.ContainsFunc(w.Stored.Roles, func(r *Role) bool { return r.Stop == ledger.StopByOperator })
	})
	whole.resource, whole.declared = p.After, declared
	if _, err := whole.Judge(ctx, p.whole != nil && p.whole.later); err != nil {
		return strictest, err
	}
	for i, w := range whole.Proposals {
		count := counts[slices.IndexFunc(counts, func(a applied) bool { return a.name == w.Object().Name })]
		j := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Group.Name == count.group.Name })
		// The other counts are there for the sums. What is clamped will be when the operator writes it.
		if v := whole.Verdicts[i]; j < 0 {
			whole.changes[w] = nil
		} else if p.Changes[j].Confirmed = p.Changes[j].Confirmed || v.Confirmed; v.Action != Clamp && v.Action > strictest.Action {
			strictest, strictest.Group, strictest.wayOut = v, count.group, ""
		}
	}
	p.Operated = whole
	return strictest, nil
}

// OperatorGrants gives the passes for the operator's writes.
func (p *Proposal) OperatorGrants() []Grant {
	if p.Operated == nil {
		return nil
	}
	holder := ledger.Holder{APIGroup: p.After.Kind.Group, Kind: p.After.Kind.Kind, Name: p.After.Name}
	return p.Operated.Grants(ledger.Pass{Resource: holder, Until: p.resolver.Until(ledger.EditLasts)}, p.Operated)
}

// applied lists the counts of the resource whose workloads are known, each once.
func (p *Proposal) applied(ctx context.Context) (counts []applied, err error) {
	listed, objects := map[string]bool{"": true}, map[*workloads.Workload]func() (map[string]any, error){}
	for _, role := range p.Proposed.Roles {
		for _, g := range role.GroupsIn(p.After) {
			if objects[g.Holder] == nil {
				objects[g.Holder] = sync.OnceValues(g.Holder.Object)
			}
			a := applied{role: role, group: g, final: g.In(p.After)}
			if g.Entry == nil || role.Stop == ledger.StopByOperator {
				continue
			} else if a.name = role.appliedTo(g, objects[g.Holder]); listed[a.name] {
				continue
			}
			listed[a.name] = true
			for _, kind := range []*workloads.Kind{workloads.StatefulSet, workloads.Deployment} {
				if a.workload == nil && cmp.Or(g.RunBy.Kind.Kind, kind.Kind) == kind.Kind {
					if a.workload, err = p.resolver.Source.Recent(ctx, workloads.Key{Kind: kind.GroupKind(), Namespace: p.After.Namespace, Name: a.name}); err != nil {
						return nil, err
					}
				}
			}
			counts = append(counts, a)
		}
	}
	return counts, nil
}

// appliedTo names the workload that gets a group's count, or gives "". holder gives the group's object.
func (r *Role) appliedTo(g *workloads.Group, holder func() (map[string]any, error)) string {
	spec := &r.Object.Spec
	if spec.Workloads.Counts.AppliedTo == "" {
		return g.RunBy.Name
	}
	vars := expression.NoVariables(spec)
	vars.Workload = holder
	name, _ := expression.Name(spec.Workloads.Counts.AppliedTo, vars.Of(g))
	return name
}

// foresee gives the writes to those workloads that a role selects, and where the resource declares each.
func (p *Proposal) foresee(ctx context.Context, counts []applied) (writes []Write, declared map[string]ledger.Step, err error) {
	declared = map[string]ledger.Step{}
	models := map[*Role]*workloads.Workload{}
	for _, a := range counts {
		spec := a.role.Object.Spec.Workloads.Counts
		// Without runBy, a count that is absent is left to whoever scales the workload.
		if a.final == nil && a.workload == nil || a.final != nil && a.final.Entry.Absent && spec.RunBy == "" || a.isDone() {
			continue
		}
		like := a.workload
		if like == nil {
			if _, known := models[a.role]; !known {
				models[a.role] = modelOf(a.role, counts)
			}
			like = models[a.role]
		}
		form, err := p.formOf(ctx, a, like)
		if err != nil {
			return nil, nil, err
		} else if form == nil {
			continue
		}
		w := Write{User: p.User, Autoscaler: p.Autoscaler, ViaScale: p.ViaScale}
		if a.workload != nil {
			w.Before = form
		}
		if a.final != nil {
			w.After = form.Written(a.final.Replicas, form.ResourceVersion)
		}
		declared[a.name] = ledger.Step{Counts: &ledger.Counts{Path: spec.Path, Key: spec.Key, Default: ptr.Deref(spec.Default, 1)}, Key: a.group.Key()}
		writes = append(writes, w)
	}
	return writes, declared, nil
}

// modelOf gives one of a role's workloads with only the labels that they all share, or nil if it has none. A workload
// that is still to be made is taken to be like that.
func modelOf(role *Role, counts []applied) (model *workloads.Workload) {
	for _, other := range counts {
		if other.workload == nil || other.role != role {
			continue
		} else if model == nil {
			model = new(*other.workload)
			model.Labels = maps.Clone(model.Labels)
		}
		maps.DeleteFunc(model.Labels, func(key, value string) bool { return other.workload.Labels[key] != value })
	}
	return model
}

// formOf gives a count's workload with the resource's confirmation, or nil if no role selects it. like is that workload, or its model.
func (p *Proposal) formOf(ctx context.Context, a applied, like *workloads.Workload) (*workloads.Workload, error) {
	if like == nil {
		return nil, nil
	}
	form := new(*like)
	form.Name = a.name
	if roles, err := p.resolver.Source.RolesSelecting(ctx, form); len(roles) == 0 {
		return nil, err
	}
	stored, err := p.resolver.Source.Workload(ctx, like.Key())
	if stored == nil {
		return nil, cmp.Or(err, ledger.ErrStale)
	}
	if form = new(*stored); a.workload == nil {
		form.Name, form.Labels, form.UID, form.ResourceVersion, form.Selector, form.Annotations = a.name, like.Labels, "", "", "", nil
	}
	if c := a.role.Groups[a.role.index[a.group.Name]].Confirmed; c != nil {
		form.Annotations = map[string]string{plimsoll.ConfirmScaleAnnotation: c.String()}
	}
	return form, nil
}

// editedOwner shows a resource that owns workloads as it is to be.
type editedOwner struct {
	Source
	owner *workloads.Workload
}

func (e editedOwner) Referenced(ctx context.Context, ref workloads.Ref) (*unstructured.Unstructured, error) {
	stored, err := e.Source.Referenced(ctx, ref)
	if stored == nil || stored.GetUID() != e.owner.UID || stored.GetName() != e.owner.Name || stored.GroupVersionKind() != e.owner.Kind.GroupVersionKind {
		return stored, err
	}
	object, err := e.owner.Object()
	return &unstructured.Unstructured{Object: object}, err
}
