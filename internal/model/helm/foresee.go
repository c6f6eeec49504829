package helm

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// Object is a workload or an operator's resource of a release.
type Object struct {
	Kind *workloads.Kind
	// Stored has its managedFields, and is nil if the object is to be created. Rendered is nil if the manifest no longer has it.
	Stored, Rendered *unstructured.Unstructured
	// Groups are those that roles have in the stored object.
	Groups []Group
}

// Group is one of an Object's groups.
type Group struct {
	*workloads.Group
	// Earlier is what the manifest before this one has for the group's role, or nil if that is not known.
	Earlier []ledger.Rendered
}

// ErrInvalid is for an object that kube-apiserver will refuse.
var ErrInvalid = errors.New("one of its workloads does not have the form of its kind")

func parse(kind *workloads.Kind, object map[string]any) (*workloads.Workload, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, ErrInvalid
	}
	w, err := kind.Parse(data)
	if err != nil {
		return nil, ErrInvalid
	}
	return w, nil
}

// Parse reads an object of a manifest.
func Parse(kind *workloads.Kind, rendered *unstructured.Unstructured) (*workloads.Workload, error) {
	return parse(kind, rendered.Object)
}

// CountIn gives a group as a manifest has it, or nil if that has no such group.
func CountIn(g *workloads.Group, rendered *unstructured.Unstructured) *ledger.Rendered {
	if g.Entry == nil {
		n, found, _ := unstructured.NestedInt64(rendered.Object, g.Holder.Kind.ReplicasPath...)
		if !found {
			return &ledger.Rendered{Group: g.Name}
		}
		return &ledger.Rendered{Group: g.Name, Replicas: new(int32(n))}
	}
	for _, e := range g.Entry.Counts.Entries(rendered.Object) {
		if e.Key == g.Entry.Key && e.Absent {
			return &ledger.Rendered{Group: g.Name}
		} else if e.Key == g.Entry.Key {
			return &ledger.Rendered{Group: g.Name, Replicas: &e.Replicas}
		}
	}
	return nil
}

// earlier gives the group as the manifest before had it.
func (g Group) earlier() *ledger.Rendered {
	if i := slices.IndexFunc(g.Earlier, func(r ledger.Rendered) bool { return r.Group == g.Name }); i >= 0 {
		return &g.Earlier[i]
	}
	return nil
}

// Foresee gives what Helm writes to an object. plain is for a run with no flags, as far as can be told. forced is for one with
// --force-conflicts or --force-replace, or after a manifest that Plimsoll has not seen. A write with no object is none.
func (r *Record) Foresee(o Object) (plain, forced bounds.Write, err error) {
	if o.Stored == nil {
		forced.After, err = Parse(o.Kind, o.Rendered)
		return forced, forced, err
	} else if forced.Before, err = parse(o.Kind, o.Stored.Object); err != nil {
		return plain, forced, err
	} else if o.Rendered == nil {
		plain, forced = r.foreseeRemoval(o, forced)
		return plain, forced, nil
	}
	owners, managers := ownersOf(o.Stored)
	after, conflict, err := merge(o, owners)
	if err != nil {
		return plain, forced, err
	}
	if r.ServerSide() {
		if forced.After, err = parse(o.Kind, after); err != nil || conflict {
			return plain, forced, err
		}
		return forced, forced, nil
	}
	unforced := runtime.DeepCopyJSON(after)
	for _, g := range o.Groups {
		if now := CountIn(g.Group, o.Rendered); now == nil {
			g.remove(after)
			g.remove(unforced)
		} else if g.set(after, now.Replicas); g.isPatched(o, now, managers) {
			g.set(unforced, now.Replicas)
		} else {
			g.set(unforced, &g.Replicas)
		}
	}
	if forced.After, err = parse(o.Kind, after); err != nil {
		return plain, forced, err
	}
	plain.Before = forced.Before
	plain.After, err = parse(o.Kind, unforced)
	return plain, forced, err
}

func (r *Record) foreseeRemoval(o Object, removal bounds.Write) (plain, forced bounds.Write) {
	// An operator may copy its resource's annotations to what it makes.
	if removal.Before.Release != r.ID() || removal.Before.Owner() != nil || o.Stored.GetAnnotations()[workloads.HelmPolicyAnnotation] == "keep" {
		return plain, forced
	}
	// Helm deletes only what the manifest before had. A failed upgrade may have left this behind, or a role have come to select it since.
	if slices.ContainsFunc(o.Groups, func(g Group) bool { return g.Earlier != nil }) && !slices.ContainsFunc(o.Groups, func(g Group) bool { return g.earlier() != nil }) {
		return plain, removal
	}
	return removal, removal
}

// merge applies a manifest as server-side apply would, if it were forced. Client-side apply differs from that only in the counts.
func merge(o Object, owners owners) (after map[string]any, conflict bool, err error) {
	var a applier
	stored, rendered := o.Stored.DeepCopy(), o.Rendered.DeepCopy()
	stored.SetManagedFields(nil)
	// Helm adds these to what the record has.
	for _, path := range [][]string{{"labels", "app.kubernetes.io/managed-by"}, {"annotations", workloads.ReleaseAnnotation}, {"annotations", workloads.ReleaseNamespaceAnnotation}} {
		if v, found, _ := unstructured.NestedString(stored.Object, "metadata", path[0], path[1]); found {
			fields, _, _ := unstructured.NestedFieldNoCopy(rendered.Object, "metadata", path[0])
			if fields == nil {
				unstructured.RemoveNestedField(rendered.Object, "metadata", path[0])
			}
			_ = unstructured.SetNestedField(rendered.Object, v, "metadata", path[0], path[1])
		}
	}
	after = a.object(stored.Object, rendered.Object, owners)
	after["apiVersion"], after["status"] = stored.GetAPIVersion(), stored.Object["status"]
	if o.Kind.NewTyped() == nil {
		return after, a.conflict, nil
	}
	// A pod spec has defaults and spellings of its own, which would look like a change.
	w, err := parse(o.Kind, rendered.Object)
	if err != nil {
		return nil, false, err
	}
	canonical, err := w.Object()
	podSpec := func(object map[string]any) any {
		spec, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "template", "spec")
		return spec
	}
	if err != nil || within(podSpec(canonical), podSpec(stored.Object)) && unstructured.SetNestedField(after, podSpec(stored.Object), "spec", "template", "spec") != nil {
		return nil, false, ErrInvalid
	}
	// For the same reason, only a conflict over the count can be told.
	a = applier{}
	count := func(object map[string]any) map[string]any {
		n, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "replicas")
		return map[string]any{"spec": map[string]any{"replicas": n}}
	}
	a.object(count(stored.Object), count(rendered.Object), owners)
	return after, a.conflict, nil
}

// isPatched reports whether client-side apply writes a group's count. It compares the manifest with the one before, and for
// a StatefulSet or a Deployment with the stored object too. If the one before is not known, a count that Helm owns is from there.
func (g Group) isPatched(o Object, now *ledger.Rendered, helm []string) bool {
	if o.Kind.NewTyped() != nil && now.Replicas != nil {
		return true
	} else if earlier := g.earlier(); earlier != nil {
		return !ptr.Equal(earlier.Replicas, now.Replicas)
	}
	holder, err := o.Kind.FromWatch(typed(o), func(*workloads.Workload) bool { return true })
	if err != nil || g.In(holder) == nil {
		return false
	}
	managers, scaled := g.In(holder).Managers()
	return !scaled && slices.ContainsFunc(managers, func(manager string) bool { return slices.Contains(helm, manager) })
}

// typed gives a copy of the stored object, in its Go type if it has one.
func typed(o Object) runtime.Object {
	if object := o.Kind.NewTyped(); object != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(o.Stored.Object, object) == nil {
		return object
	}
	return o.Stored.DeepCopy()
}

// entryIn finds the group's entry in another form of its object, or gives nil.
func (g Group) entryIn(object map[string]any) *workloads.Entry {
	for _, e := range g.Entry.Counts.Entries(object) {
		if e.Key == g.Entry.Key {
			return &e
		}
	}
	return nil
}

// set gives the group a count in an object, or none.
func (g Group) set(object map[string]any, replicas *int32) {
	holder, path := object, g.Holder.Kind.ReplicasPath
	if g.Entry != nil {
		e := g.entryIn(object)
		if e == nil {
			return
		}
		holder, path = e.In(object), e.Counts.Below[len(e.Counts.Below)-1:]
	}
	if unstructured.RemoveNestedField(holder, path...); replicas != nil {
		workloads.SetCount(holder, path, *replicas)
	}
}

// remove takes the group's entry out of a map, if the manifest before had it. Client-side apply does so whoever shares it.
func (g Group) remove(object map[string]any) {
	if c := g.Entry.Counts; !c.List && len(c.Above) > 0 && g.earlier() != nil {
		unstructured.RemoveNestedField(object, append(slices.Clone(c.Above), g.Entry.Key)...)
	}
}
