package bounds

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Write is a direct write to an object. Before is nil for a creation, and After for a deletion.
type Write struct {
	Before, After *workloads.Workload
	// User makes it, and Autoscaler is set if that is one.
	User       string
	Autoscaler bool
	// Orphans is set for a deletion that leaves the pods, and Collected for one by the garbage collector.
	Orphans, Collected bool
	// ViaScale is set for a write to the object's /scale.
	ViaScale bool
	// Final is set if the object can no longer be changed, so that what would be clamped is denied.
	Final bool
	// Generated are the roles that templates are about to generate for the object.
	Generated []*plimsoll.ScalingRole
}

// Object is the latest form that the write has of the object.
func (w Write) Object() *workloads.Workload { return cmp.Or(w.After, w.Before) }

// Forms lists the forms that the write has of the object, as expressions see them: with the count from before.
func (w Write) Forms() (forms []*workloads.Workload) {
	if w.Before != nil {
		forms = append(forms, w.Before)
	}
	if w.After != nil {
		forms = append(forms, w.After.WithCountsOf(w.Before))
	}
	return forms
}

// Concerns reports whether the write may change a count of some roles, a confirmation, or which
// groups they have. It evaluates no expression.
func (w Write) Concerns(roles []*plimsoll.ScalingRole) bool {
	return slices.ContainsFunc(roles, func(role *plimsoll.ScalingRole) bool {
		spec := role.Spec.Workloads
		if w.ViaScale && (OnlyJudgesEdits(&role.Spec) || w.Autoscaler && leavesAutoscalersAlone(&role.Spec)) {
			return false
		} else if w.ChangesCount() || spec.Match != "" || spec.Counts != nil && spec.Counts.Name != "" {
			return true
		} else if selection := inventory.Select(spec); selection.Matches(w.Before) != selection.Matches(w.After) {
			return true
		} else if spec.Counts == nil || w.After.Kind.GroupKind() != workloads.KindOf(spec) {
			return false
		}
		counts, err := workloads.ParseCounts(spec.Counts)
		return err == nil && !slices.Equal(w.Before.Entries(counts), w.After.Entries(counts))
	})
}

// ChangesCount reports whether the write plainly changes a workload's count or a confirmation.
func (w Write) ChangesCount() bool {
	return w.Before == nil || w.After == nil || w.Before.Replicas != w.After.Replicas ||
		w.Before.FirstOrdinal != w.After.FirstOrdinal || !maps.Equal(w.Before.Annotations, w.After.Annotations)
}

// Proposal is a Write with the roles that it concerns.
type Proposal struct {
	Write
	// Stored has those roles as they are. Proposed has the roles of the object as it is to be, but
	// with the counts that it has now.
	Stored, Proposed *View
	Changes          []Change
	// Outdated is set if the stored object is not Before. Then the write cannot succeed as it is,
	// or the source is behind.
	Outdated bool
	// Warnings are for the writer, whatever the verdict.
	Warnings []string

	// Operated is what an operator will write to carry out an edit of its resource, or nil. Judge sets it.
	Operated *Whole

	resolver *Resolver
	// whole is set if the write is only foreseen, as a part of that.
	whole *Whole
	// running has the roles of the count that the object runs for its operator, if it runs one.
	running *View
	// shown is After with the count and the version of Before, or of the workload whose pods it adopts.
	shown *workloads.Workload
	// onlyCounts is the result of changesMoreThanCounts, turned round, once that is known.
	onlyCounts *bool
	// edited holds, while Judge runs, each role as the write's changes leave it.
	edited map[string]*editedRole
}

// Change is what a write does to one group, in some of its roles.
type Change struct {
	Group    *workloads.Group
	Replicas int32
	Roles    []string
	// Leaves is set if the group will no longer be in those roles.
	Leaves bool
	// New is set if the group does not exist yet, and Dropped if it is an entry that takes a step to 0 by going.
	New, Dropped bool
	// Judge sets Confirmed if the change took a confirmation, and Members to what it tells of the product's members.
	Confirmed bool
	Members   constraints.Dropped
	// Verdict is the one on this change alone.
	Verdict Verdict

	// passes has the pass that covers the change, for each role that has one. passedConfirmed is set if that took a confirmation.
	passes          map[string]ledger.Pass
	passedConfirmed bool
}

// Propose gathers what is needed to judge a write.
func (r *Resolver) Propose(ctx context.Context, w Write) (p *Proposal, err error) {
	r = r.on(r.Source)
	r.user = w.User
	p = &Proposal{Write: w, Proposed: &View{}, running: &View{}, resolver: r}
	stored := &overlay{Source: r.Source, write: w, shown: w.Before}
	before := r.on(stored)
	if p.Stored, err = before.ViewOf(ctx, Write{Before: w.Before}.Forms()...); err != nil {
		return nil, err
	}
	if w.After != nil {
		if err := p.show(ctx, w.Before); err != nil {
			return nil, err
		}
	}
	if w.Before == nil {
		whole := slices.DeleteFunc(slices.Clone(p.Proposed.Roles), func(r *Role) bool { return r.Object.Spec.Workloads.Counts != nil })
		earlier, err := p.predecessor(ctx, whole)
		if earlier != nil {
			err = p.show(ctx, earlier)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, role := range p.Proposed.Roles {
		if p.Stored.Role(role.Name) == nil {
			joined, err := before.Role(ctx, role.Object)
			if err != nil {
				return nil, err
			}
			p.Stored.Roles = append(p.Stored.Roles, joined)
		}
	}
	p.Outdated = stored.outdated
	p.findChanges()
	return p, nil
}

// show evaluates the roles of the object as it is to be, with the counts of an earlier form.
func (p *Proposal) show(ctx context.Context, earlier *workloads.Workload) (err error) {
	p.shown = p.After.WithCountsOf(earlier)
	after := p.resolver.on(&overlay{Source: p.resolver.Source, write: p.Write, shown: p.shown})
	after.proposal = p
	p.Proposed, err = after.ViewOf(ctx, p.shown)
	return err
}

// changesMoreThanCounts reports whether an edit of an operator's resource changes anything in its spec that no role has as a count.
func (p *Proposal) changesMoreThanCounts() bool {
	if p.onlyCounts == nil {
		var counts []*workloads.Counts
		for _, g := range p.Stored.GroupsIn(p.Before) {
			if g.Entry != nil && !slices.Contains(counts, g.Entry.Counts) {
				counts = append(counts, g.Entry.Counts)
			}
		}
		p.onlyCounts = new(p.After.SameBesideCounts(p.Before, counts))
	}
	return !*p.onlyCounts
}

// Role returns one of the roles that the write concerns, as it is stored, or nil.
func (p *Proposal) Role(name string) *Role {
	role := cmp.Or(p.Stored.Role(name), p.running.Role(name))
	for i := 0; role == nil && p.Operated != nil && i < len(p.Operated.Proposals); i++ {
		role = p.Operated.Proposals[i].Stored.Role(name)
	}
	return role
}

// on returns a Resolver like r that has evaluated nothing yet.
func (r *Resolver) on(source Source) *Resolver {
	fresh := *r
	fresh.Source, fresh.roles = source, nil
	return &fresh
}

func (p *Proposal) findChanges() {
	type identity struct {
		group           string
		replicas        int32
		leaves, dropped bool
	}
	places := map[identity]int{}
	add := func(role string, c Change) {
		id := identity{c.Group.Name, c.Replicas, c.Leaves, c.Dropped}
		i, known := places[id]
		if !known {
			i, places[id], p.Changes = len(p.Changes), len(p.Changes), append(p.Changes, c)
		}
		p.Changes[i].Roles = append(p.Changes[i].Roles, role)
	}
	for _, role := range p.Stored.Roles {
		proposed := cmp.Or(p.Proposed.Role(role.Name), &Role{Object: role.Object})
		for _, g := range proposed.GroupsIn(p.Object()) {
			if proposed.dropped.Has(g.Name) {
				add(role.Name, Change{Group: g, Dropped: true})
			} else if requested := g.In(p.After).Replicas; requested != g.Replicas || role.Group(g.Name) == nil || g.Entry == nil && p.shift() != 0 {
				add(role.Name, Change{Group: g, Replicas: requested, New: g.In(p.Before) == nil && g.Replicas == 0})
			}
		}
		for _, g := range role.GroupsIn(p.Object()) {
			if proposed.Group(g.Name) == nil || proposed.dropped.Has(g.Name) {
				add(role.Name, Change{Group: g, Leaves: true})
			}
		}
	}
}

// overlay shows the cluster with one form of a write's object, or none, in place of the stored one.
type overlay struct {
	Source
	write    Write
	shown    *workloads.Workload
	outdated bool
}

func (o *overlay) RolesSelecting(ctx context.Context, w *workloads.Workload) ([]*plimsoll.ScalingRole, error) {
	roles, err := o.Source.RolesSelecting(ctx, w)
	for _, role := range o.write.Generated {
		if inventory.Select(role.Spec.Workloads).Matches(w) {
			roles = append(roles, role)
		}
	}
	return roles, err
}

func (o *overlay) Workloads(ctx context.Context, role *plimsoll.ScalingRole) ([]*workloads.Workload, error) {
	found, err := o.Source.Workloads(ctx, role)
	if err != nil {
		return nil, err
	}
	found, selection := slices.Clone(found), inventory.Select(role.Spec.Workloads)
	if selection.Kind != o.write.Object().Kind.GroupKind() {
		return found, nil
	}
	var is, expected string
	i, stored := slices.BinarySearchFunc(found, o.write.Object().Name, func(w *workloads.Workload, name string) int { return cmp.Compare(w.Name, name) })
	if stored {
		is = found[i].ResourceVersion
		found = slices.Delete(found, i, i+1)
	}
	if before := o.write.Before; before != nil && selection.Matches(before) {
		expected = before.ResourceVersion
	}
	o.outdated = o.outdated || is != expected
	if o.shown != nil && selection.Matches(o.shown) {
		found = slices.Insert(found, i, o.shown)
	}
	return found, nil
}
