package workloads

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// ownership is what one entry of an object's managedFields owns of its spec.
type ownership struct {
	manager string
	scale   bool
	spec    *fieldpath.Set
}

// ownershipOf reads managedFields. Of a built-in kind it keeps only who owns the count.
func ownershipOf(entries []metav1.ManagedFieldsEntry, kind *Kind) (all []ownership) {
	for _, entry := range entries {
		if entry.Subresource == "status" || entry.FieldsV1 == nil {
			continue
		} else if spec := ownedSpec(entry.FieldsV1.GetRawBytes(), kind); spec != nil {
			all = append(all, ownership{entry.Manager, entry.Subresource == "scale", spec})
		}
	}
	return all
}

func ownedSpec(fields []byte, kind *Kind) *fieldpath.Set {
	if kind.NewTyped() == nil {
		var owned fieldpath.Set
		if owned.FromJSON(bytes.NewReader(fields)) != nil {
			return nil
		}
		return owned.WithPrefix(member("spec"))
	}
	// This skips the fields of the pod template, which are nearly all.
	var owned struct {
		Spec struct {
			Replicas *struct{} `json:"f:replicas"`
		} `json:"f:spec"`
	}
	if json.Unmarshal(fields, &owned) != nil || owned.Spec.Replicas == nil {
		return nil
	}
	return onlyReplicas
}

var onlyReplicas = fieldpath.NewSet(fieldpath.MakePathOrDie("replicas"))

func member(name string) fieldpath.PathElement { return fieldpath.PathElement{FieldName: &name} }

// Managers lists the field managers that own a group's count, and reports whether one of them wrote
// it through /scale. They are known only of a holder that has come from FromWatch.
func (g *Group) Managers() (managers []string, scaled bool) {
	for _, o := range g.Holder.owners {
		if g.ownedIn(o.spec) && !slices.Contains(managers, o.manager) {
			managers, scaled = append(managers, o.manager), scaled || o.scale
		}
	}
	return managers, scaled
}

func (g *Group) ownedIn(set *fieldpath.Set) bool {
	path, list := g.Holder.Kind.ReplicasPath, -1
	if g.Entry != nil {
		if path = g.Entry.Segments(); g.Entry.Counts.List {
			list = len(g.Entry.Counts.Above)
		}
	}
	for i := 1; i < len(path); i++ {
		element := member(path[i])
		if i == list {
			for keyed := range set.Children.All() {
				if keyed.Key != nil && slices.ContainsFunc(*keyed.Key, func(f value.Field) bool { return fmt.Sprint(f.Value.Unstructured()) == g.Key() }) {
					element = keyed
				}
			}
		}
		next, deeper := set.Children.Get(element)
		// An atomic list is owned whole, with nothing below it.
		if !deeper || i == len(path)-1 {
			return set.Members.Has(element) && (i == len(path)-1 || i+1 == list)
		}
		set = next
	}
	return false
}
