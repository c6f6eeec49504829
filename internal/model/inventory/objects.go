package inventory

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// This file holds the objects that are found by name.

// set stores an object in a map, or removes its name for nil.
func set[T any](objects *map[string]*T, name string, obj *T) {
	switch {
	case obj == nil:
		delete(*objects, name)
	case *objects == nil:
		*objects = map[string]*T{name: obj}
	default:
		(*objects)[name] = obj
	}
}

// SetLedger stores a ledger, or forgets it for nil.
func (v *Inventory) SetLedger(key types.NamespacedName, l *ledger.Ledger) {
	v.write(key.Namespace, func(ns *namespace) { set(&ns.ledgers, key.Name, l) })
}

// PutLedger stores a ledger, unless a later version is there.
func (v *Inventory) PutLedger(l *ledger.Ledger) {
	v.write(l.Namespace, func(ns *namespace) {
		if old := ns.ledgers[l.Name]; old == nil || !workloads.Older(l.ResourceVersion, old.ResourceVersion) {
			set(&ns.ledgers, l.Name, l)
		}
	})
}

// Ledger returns a ledger, or nil.
func (v *Inventory) Ledger(namespaceName, name string) (l *ledger.Ledger) {
	v.read(namespaceName, func(ns *namespace) { l = ns.ledgers[name] })
	return l
}

// SetRecord stores the record of a Scaler, or forgets it for nil.
func (v *Inventory) SetRecord(key types.NamespacedName, record *records.ScalerRecord) {
	v.write(key.Namespace, func(ns *namespace) {
		old := cmp.Or(ns.records[key.Name], &records.ScalerRecord{}).Roles
		set(&ns.records, key.Name, record)
		if roles := cmp.Or(record, &records.ScalerRecord{}).Roles; !slices.Equal(old, roles) {
			for _, role := range old {
				ns.scalers.remove(term{key: role}, key.Name)
			}
			for _, role := range roles {
				ns.scalers.add(term{key: role}, key.Name)
			}
		}
	})
}

// Record returns the record of a Scaler, or nil.
func (v *Inventory) Record(namespaceName, name string) (record *records.ScalerRecord) {
	v.read(namespaceName, func(ns *namespace) { record = ns.records[name] })
	return record
}

// ScalersOf names the Scalers whose record names a role.
func (v *Inventory) ScalersOf(role types.NamespacedName) (names []string) {
	v.read(role.Namespace, func(ns *namespace) { names = slices.Clone(ns.scalers[term{key: role.Name}]) })
	return names
}

// Stored names every record and every ledger.
func (v *Inventory) Stored() (scalers, ledgers []types.NamespacedName) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for namespaceName, ns := range v.namespaces {
		for name := range ns.records {
			scalers = append(scalers, types.NamespacedName{Namespace: namespaceName, Name: name})
		}
		for name := range ns.ledgers {
			ledgers = append(ledgers, types.NamespacedName{Namespace: namespaceName, Name: name})
		}
	}
	return scalers, ledgers
}

// SetTemplate stores a template, or forgets it for nil.
func (v *Inventory) SetTemplate(name string, t *plimsoll.ScalingRoleTemplate) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var selection *Selection
	if set(&v.templates, name, t); t != nil {
		selection = new(Select(t.Spec.Role.Workloads))
	}
	set(&v.templateSelections, name, selection)
}

// Template returns a template, or nil.
func (v *Inventory) Template(name string) *plimsoll.ScalingRoleTemplate {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.templates[name]
}

// Templates lists the templates, by name.
func (v *Inventory) Templates() []*plimsoll.ScalingRoleTemplate {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return slices.SortedFunc(maps.Values(v.templates), func(a, b *plimsoll.ScalingRoleTemplate) int { return cmp.Compare(a.Name, b.Name) })
}

// SetNamespace stores a Namespace, or forgets it for nil.
func (v *Inventory) SetNamespace(name string, object *corev1.Namespace) {
	v.mu.Lock()
	defer v.mu.Unlock()
	set(&v.namespaceObjects, name, object)
}

// Namespace returns a Namespace, or nil.
func (v *Inventory) Namespace(name string) *corev1.Namespace {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.namespaceObjects[name]
}

// KeepsContent reports whether more of a workload than its outline has been needed.
func (v *Inventory) KeepsContent(w *workloads.Workload) bool {
	known := v.Workload(w.Key())
	return known != nil && known.KeepsContent()
}

// TemplatesSelecting lists, by name, the templates whose name or selector matches a workload, in whichever namespace.
func (v *Inventory) TemplatesSelecting(w *workloads.Workload) (found []*plimsoll.ScalingRoleTemplate) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for name, selection := range v.templateSelections {
		if selection.Matches(w) {
			found = append(found, v.templates[name])
		}
	}
	slices.SortFunc(found, func(a, b *plimsoll.ScalingRoleTemplate) int { return cmp.Compare(a.Name, b.Name) })
	return found
}
