package findings

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// Index files autoscalers by their target's name. It is safe for concurrent use, and its zero
// value is empty.
type Index struct {
	mu     sync.RWMutex
	byName map[types.NamespacedName][]*Autoscaler
}

func (t Target) key() types.NamespacedName {
	return types.NamespacedName{Namespace: t.Namespace, Name: t.Name}
}

// Replace takes one autoscaler out and puts another in. Either may be nil.
func (x *Index) Replace(before, after *Autoscaler) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.byName == nil {
		x.byName = map[types.NamespacedName][]*Autoscaler{}
	}
	if before != nil {
		key := before.Target.key()
		if x.byName[key] = slices.DeleteFunc(x.byName[key], before.is); len(x.byName[key]) == 0 {
			delete(x.byName, key)
		}
	}
	if after != nil {
		x.byName[after.Target.key()] = append(x.byName[after.Target.key()], after)
	}
}

func (a *Autoscaler) is(other *Autoscaler) bool { return byName(a, other) == 0 }

func byName(a, b *Autoscaler) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// Naming lists the objects whose target, of any kind, has a name, by kind and name.
func (x *Index) Naming(name types.NamespacedName) []*Autoscaler {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.SortedFunc(slices.Values(x.byName[name]), byName)
}

// Objects lists the objects that reach a target, delegates included, by kind and name.
func (x *Index) Objects(target Target) []*Autoscaler {
	return slices.DeleteFunc(x.Naming(target.key()), func(a *Autoscaler) bool { return a.Target != target || a.Misaddressed })
}

// Targeting lists the autoscalers that reach a target, by kind and name.
func (x *Index) Targeting(target Target) []*Autoscaler {
	return slices.DeleteFunc(x.Objects(target), x.delegated)
}

// Driver gives the range of the autoscalers that reach a group, directly or through a Scaler of one of some names. It
// is nil if there are none, and the widest if several compete.
func (x *Index) Driver(g *workloads.Group, scalers ...string) (driver *workloads.Driver) {
	var reaching []*Autoscaler
	for _, target := range GroupTargets(g) {
		reaching = append(reaching, slices.DeleteFunc(x.Targeting(target), func(a *Autoscaler) bool { return !a.Ref.spells(g) })...)
	}
	for _, name := range scalers {
		reaching = append(reaching, x.Targeting(ScalerTarget(g.Holder.Namespace, name))...)
	}
	for _, a := range slices.DeleteFunc(reaching, func(a *Autoscaler) bool { return a.deleting }) {
		least, most := a.Counts[0].Value, a.Counts[1].Value
		if driver != nil {
			least, most = min(least, driver.Min), max(most, driver.Max)
		}
		driver = &workloads.Driver{Min: least, Max: most}
	}
	return driver
}

// delegated reports whether an object is a ScaledObject's HPA, or is about to become that.
func (x *Index) delegated(a *Autoscaler) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return a.Delegate || slices.ContainsFunc(x.byName[a.Target.key()], func(so *Autoscaler) bool { return so.takesOver(a) })
}

// Names lists the name of every target.
func (x *Index) Names() []types.NamespacedName {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Collect(maps.Keys(x.byName))
}
