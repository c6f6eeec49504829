package inventory

import (
	"slices"
	"weak"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/lru"

	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// This file finds a count in an operator's resource by its name, which it takes an expression to know.

// countNames remembers the result of NamesIn.
var countNames = lru.New(20_000)

// NamesIn gives the names that a role with counts has for the entries of an object. It is nil if they
// cannot be told from the object alone, and then the object may hold a count of any name.
func NamesIn(role *plimsoll.ScalingRole, w *workloads.Workload) sets.Set[string] {
	type key struct {
		path, key, name string
		ownOwner        bool
		// A Workload is never changed once made.
		of weak.Pointer[workloads.Workload]
	}
	spec := role.Spec.Workloads
	k := key{spec.Counts.Path, spec.Counts.Key, spec.Counts.Name, spec.Owner == nil, weak.Make(w)}
	known, ok := countNames.Get(k)
	if !ok {
		known = evaluateNames(&role.Spec, w)
		countNames.Add(k, known)
	}
	return known.(sets.Set[string])
}

func evaluateNames(spec *plimsoll.ScalingRoleSpec, w *workloads.Workload) sets.Set[string] {
	names, vars := sets.New[string](), expression.NoVariables(spec)
	counts, err := workloads.ParseCounts(spec.Workloads.Counts)
	if err != nil {
		return names
	}
	object, err := w.Object()
	if err != nil {
		return nil
	}
	vars.Workload = func() (map[string]any, error) { return object, nil }
	if spec.Workloads.Owner == nil {
		vars.Owner = vars.Workload
	}
	for _, entry := range counts.Entries(object) {
		g := &workloads.Group{Holder: w, Entry: &entry}
		name, err := expression.GroupName(spec, g, vars.Of(g))
		if err != nil {
			return nil
		}
		names.Insert(name)
	}
	return names
}

// holders lists the objects in which a role may have a count of some name.
func (v *Inventory) holders(role *plimsoll.ScalingRole, name string) []*workloads.Workload {
	return slices.DeleteFunc(v.Selected(role.Namespace, Select(role.Spec.Workloads)), func(w *workloads.Workload) bool {
		names := NamesIn(role, w)
		return names != nil && !names.Has(name)
	})
}

// RolesRunBy lists the roles whose counts are run by workloads of some workload's kind.
func (v *Inventory) RolesRunBy(w *workloads.Workload) []*plimsoll.ScalingRole {
	if workloads.Builtin(w.Kind.GroupKind()) == nil {
		return nil
	}
	return v.lookUp(w.Namespace, term{runByKey, w.Kind.Kind})
}

// RolesRunning lists the roles that may have a count which a workload runs.
func (v *Inventory) RolesRunning(w *workloads.Workload) []*plimsoll.ScalingRole {
	return slices.DeleteFunc(v.RolesRunBy(w), func(role *plimsoll.ScalingRole) bool { return len(v.holders(role, w.Name)) == 0 })
}

// Holding lists the objects that may hold a group of some name: those of that name, and those with such a count.
func (v *Inventory) Holding(namespace, name string) []*workloads.Workload {
	found := v.Named(namespace, name)
	for _, role := range v.lookUp(namespace, term{key: countsKey}) {
		for _, w := range v.holders(role, name) {
			if !slices.Contains(found, w) {
				found = append(found, w)
			}
		}
	}
	return found
}
