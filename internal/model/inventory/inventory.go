// Package inventory holds the cluster's objects in memory, indexed so that finding the groups
// of a role, or the roles of a workload, does not get slower as a namespace grows.
package inventory

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Inventory is safe for concurrent use, and its zero value is empty. What goes in or comes
// out is shared and must not be changed.
type Inventory struct {
	mu                 sync.RWMutex
	namespaces         map[string]*namespace
	templates          map[string]*plimsoll.ScalingRoleTemplate
	templateSelections map[string]*Selection
	namespaceObjects   map[string]*corev1.Namespace
}

type namespace struct {
	roles   map[string]*roleEntry
	ledgers map[string]*ledger.Ledger
	records map[string]*records.ScalerRecord
	// scalers files the name of a record under each of its roles.
	scalers index[string]
	// A workload is filed under all its terms, and a role under any one that it requires.
	workloadIndex index[*workloadEntry]
	roleIndex     index[*roleEntry]
	// lookups files a role under all its lookupTerms.
	lookups index[*roleEntry]
	// kinds counts the roles that name each kind.
	kinds map[schema.GroupKind]int
}

type roleEntry struct {
	role      *plimsoll.ScalingRole
	selection Selection
	filed     term
}

// workloadEntry lets a new version take the place of the old without touching the index.
type workloadEntry struct {
	*workloads.Workload
	// fence is the latest Fence of any version so far.
	fence string
}

func (v *Inventory) read(name string, f func(*namespace)) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if ns := v.namespaces[name]; ns != nil {
		f(ns)
	}
}

func (v *Inventory) write(name string, f func(*namespace)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.namespaces == nil {
		v.namespaces = map[string]*namespace{}
	}
	ns := v.namespaces[name]
	if ns == nil {
		ns = &namespace{
			roles: map[string]*roleEntry{}, scalers: index[string]{}, kinds: map[schema.GroupKind]int{},
			workloadIndex: index[*workloadEntry]{}, roleIndex: index[*roleEntry]{}, lookups: index[*roleEntry]{},
		}
		v.namespaces[name] = ns
	}
	f(ns)
	if len(ns.roles)+len(ns.ledgers)+len(ns.records)+len(ns.workloadIndex) == 0 {
		delete(v.namespaces, name)
	}
}

// Namespaces lists the namespaces that hold anything.
func (v *Inventory) Namespaces() []string {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return slices.Sorted(maps.Keys(v.namespaces))
}

func (ns *namespace) workload(key workloads.Key) *workloadEntry {
	for _, entry := range ns.workloadIndex[term{nameKey, key.Name}] {
		if entry.Kind.GroupKind() == key.Kind {
			return entry
		}
	}
	return nil
}

// PutWorkload stores a workload, unless a later version is there.
func (v *Inventory) PutWorkload(w *workloads.Workload) { v.putWorkload(w, false) }

// SetWorkload stores a workload, whichever version is there.
func (v *Inventory) SetWorkload(w *workloads.Workload) { v.putWorkload(w, true) }

func (v *Inventory) putWorkload(w *workloads.Workload, always bool) {
	v.write(w.Namespace, func(ns *namespace) {
		entry, fence := ns.workload(w.Key()), w.Fence
		if entry != nil && !always {
			fence = workloads.Later(entry.fence, fence)
			entry.fence = fence
		}
		switch {
		case entry == nil:
		case !always && entry.UID == w.UID && workloads.Older(w.ResourceVersion, entry.ResourceVersion):
			return
		case maps.Equal(entry.Labels, w.Labels) && ownerName(entry.Workload) == ownerName(w) && entry.Release == w.Release:
			entry.Workload, entry.fence = w, fence
			return
		default:
			ns.removeWorkload(entry)
		}
		entry = &workloadEntry{w, fence}
		for _, t := range termsOf(w) {
			ns.workloadIndex.add(t, entry)
		}
	})
}

func ownerName(w *workloads.Workload) string {
	if owner := w.Owner(); owner != nil {
		return owner.Name
	}
	return ""
}

// Advance replaces one version of a workload by the next, if that version is the one held.
func (v *Inventory) Advance(from, to *workloads.Workload) {
	v.write(from.Namespace, func(ns *namespace) {
		if entry := ns.workload(from.Key()); entry != nil && entry.ResourceVersion == from.ResourceVersion {
			entry.Workload = to
		}
	})
}

// KeepContent gives the workload that is held the content of a packed one, if that is of the same version.
func (v *Inventory) KeepContent(packed *workloads.Workload) {
	v.write(packed.Namespace, func(ns *namespace) {
		if entry := ns.workload(packed.Key()); entry != nil && entry.ResourceVersion == packed.ResourceVersion {
			entry.Workload = entry.WithContentOf(packed)
		}
	})
}

// Unfenced reports whether a version of a workload is the one held, and no fence on the way to it was for a later ledger than some.
func (v *Inventory) Unfenced(w *workloads.Workload, ledgerVersion string) (unfenced bool) {
	v.read(w.Namespace, func(ns *namespace) {
		entry := ns.workload(w.Key())
		unfenced = entry != nil && entry.ResourceVersion == w.ResourceVersion && !workloads.Older(ledgerVersion, entry.fence)
	})
	return unfenced
}

// DeleteWorkload forgets a workload.
func (v *Inventory) DeleteWorkload(key workloads.Key) {
	v.write(key.Namespace, func(ns *namespace) {
		if entry := ns.workload(key); entry != nil {
			ns.removeWorkload(entry)
		}
	})
}

func (ns *namespace) removeWorkload(entry *workloadEntry) {
	for _, t := range termsOf(entry.Workload) {
		ns.workloadIndex.remove(t, entry)
	}
}

// Workload returns a workload, or nil.
func (v *Inventory) Workload(key workloads.Key) (w *workloads.Workload) {
	v.read(key.Namespace, func(ns *namespace) {
		if entry := ns.workload(key); entry != nil {
			w = entry.Workload
		}
	})
	return w
}

func (v *Inventory) find(name string, terms []term, keep func(*workloads.Workload) bool) (found []*workloads.Workload) {
	v.read(name, func(ns *namespace) {
		for _, entry := range ns.workloadIndex[ns.workloadIndex.rarest(terms)] {
			if keep(entry.Workload) {
				found = append(found, entry.Workload)
			}
		}
	})
	slices.SortFunc(found, func(a, b *workloads.Workload) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind.Kind, b.Kind.Kind))
	})
	return found
}

// Selected lists, by name, the workloads of a namespace that a selection matches.
func (v *Inventory) Selected(namespace string, s Selection) []*workloads.Workload {
	return v.find(namespace, s.terms, s.Matches)
}

// All lists the workloads of a namespace, of every kind.
func (v *Inventory) All(namespace string) []*workloads.Workload {
	return v.find(namespace, nil, func(*workloads.Workload) bool { return true })
}

// Named lists the workloads, of any kind, that have a name.
func (v *Inventory) Named(namespace, name string) []*workloads.Workload {
	return v.find(namespace, []term{{nameKey, name}}, func(*workloads.Workload) bool { return true })
}

// OwnedBy lists the workloads whose controller owner is the given object.
func (v *Inventory) OwnedBy(kind schema.GroupVersionKind, namespace, name string) []*workloads.Workload {
	return v.find(namespace, []term{{ownerKey, name}}, func(w *workloads.Workload) bool { return w.OwnerKind() == kind })
}

// OfRelease lists the workloads of a namespace that say they are of a Helm release.
func (v *Inventory) OfRelease(namespace, release string) []*workloads.Workload {
	return v.find(namespace, []term{{releaseKey, release}}, func(*workloads.Workload) bool { return true })
}

// PutRole stores a role.
func (v *Inventory) PutRole(role *plimsoll.ScalingRole) {
	v.write(role.Namespace, func(ns *namespace) {
		old := ns.roles[role.Name]
		if old != nil && reflect.DeepEqual(old.role.Spec.Workloads, role.Spec.Workloads) && maps.Equal(old.role.Spec.Related, role.Spec.Related) {
			old.role = role
			return
		}
		ns.removeRole(role.Name)
		entry := &roleEntry{role: role, selection: Select(role.Spec.Workloads)}
		entry.filed = ns.roleIndex.rarest(entry.selection.terms)
		ns.roles[role.Name] = entry
		ns.roleIndex.add(entry.filed, entry)
		for _, t := range lookupTerms(role) {
			ns.lookups.add(t, entry)
		}
		ns.countKinds(role, 1)
	})
}

// DeleteRole forgets a role.
func (v *Inventory) DeleteRole(namespaceName, name string) {
	v.write(namespaceName, func(ns *namespace) { ns.removeRole(name) })
}

func (ns *namespace) removeRole(name string) {
	if entry := ns.roles[name]; entry != nil {
		ns.roleIndex.remove(entry.filed, entry)
		for _, t := range lookupTerms(entry.role) {
			ns.lookups.remove(t, entry)
		}
		ns.countKinds(entry.role, -1)
		delete(ns.roles, name)
	}
}

func (ns *namespace) countKinds(role *plimsoll.ScalingRole, by int) {
	for _, kind := range workloads.KindsOf(role.Spec.Workloads) {
		if ns.kinds[kind] += by; ns.kinds[kind] == 0 {
			delete(ns.kinds, kind)
		}
	}
}

// NamedKinds lists the kinds that any role or template selects, or has run its counts.
func (v *Inventory) NamedKinds() sets.Set[schema.GroupKind] {
	v.mu.RLock()
	defer v.mu.RUnlock()
	named := sets.New[schema.GroupKind]()
	for _, ns := range v.namespaces {
		for kind := range ns.kinds {
			named.Insert(kind)
		}
	}
	for _, t := range v.templates {
		named.Insert(workloads.KindsOf(t.Spec.Role.Workloads)...)
	}
	return named
}

// Role returns a role, or nil.
func (v *Inventory) Role(namespaceName, name string) (role *plimsoll.ScalingRole) {
	v.read(namespaceName, func(ns *namespace) {
		if entry := ns.roles[name]; entry != nil {
			role = entry.role
		}
	})
	return role
}

// Roles lists the roles of a namespace, by name.
func (v *Inventory) Roles(namespaceName string) (roles []*plimsoll.ScalingRole) {
	v.read(namespaceName, func(ns *namespace) {
		for _, entry := range ns.roles {
			roles = append(roles, entry.role)
		}
	})
	return byName(roles)
}

// HasRoles reports whether a namespace has any role.
func (v *Inventory) HasRoles(namespaceName string) (has bool) {
	v.read(namespaceName, func(ns *namespace) { has = len(ns.roles) > 0 })
	return has
}

// AllRoles lists the roles of every namespace.
func (v *Inventory) AllRoles() (roles []*plimsoll.ScalingRole) {
	for _, name := range v.Namespaces() {
		roles = append(roles, v.Roles(name)...)
	}
	return roles
}

// RolesSelecting lists, by name, the roles whose name or selector matches a workload.
func (v *Inventory) RolesSelecting(w *workloads.Workload) (roles []*plimsoll.ScalingRole) {
	v.read(w.Namespace, func(ns *namespace) {
		for _, t := range termsOf(w) {
			for _, entry := range ns.roleIndex[t] {
				if entry.selection.Matches(w) {
					roles = append(roles, entry.role)
				}
			}
		}
	})
	return byName(roles)
}

func byName(roles []*plimsoll.ScalingRole) []*plimsoll.ScalingRole {
	slices.SortFunc(roles, func(a, b *plimsoll.ScalingRole) int { return cmp.Compare(a.Name, b.Name) })
	return roles
}

func (v *Inventory) lookUp(namespaceName string, t term) (roles []*plimsoll.ScalingRole) {
	v.read(namespaceName, func(ns *namespace) {
		for _, entry := range ns.lookups[t] {
			roles = append(roles, entry.role)
		}
	})
	return byName(roles)
}

// RolesNamingOwners lists the roles whose workloads.owner is of a kind.
func (v *Inventory) RolesNamingOwners(namespace, kind string) []*plimsoll.ScalingRole {
	return v.lookUp(namespace, term{ownerKey, kind})
}

// RolesRelating lists the roles that may have an object as a related one.
func (v *Inventory) RolesRelating(namespace, kind, name string) []*plimsoll.ScalingRole {
	return slices.Concat(v.lookUp(namespace, term{relatedKey, kind + "/" + name}), v.lookUp(namespace, term{relatedKey, kind + "/"}))
}
