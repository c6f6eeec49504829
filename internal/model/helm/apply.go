package helm

// This file works out what an apply makes of a stored object, from its managedFields. They stand in for the schema
// and for the manifest before, neither of which Plimsoll has. The objects are of any kind.

import (
	"bytes"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// owners says who owns the fields below one place in an object.
type owners struct{ helm, others *fieldpath.Set }

// ownersOf finds Helm's manager by its annotation, since each program that embeds Helm has a name of its own.
func ownersOf(stored *unstructured.Unstructured) (o owners, managers []string) {
	entries := stored.GetManagedFields()
	sets := make([]fieldpath.Set, len(entries))
	for i, entry := range entries {
		if entry.FieldsV1 != nil && sets[i].FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil &&
			sets[i].Has(fieldpath.MakePathOrDie("metadata", "annotations", workloads.ReleaseAnnotation)) {
			managers = append(managers, entry.Manager)
		}
	}
	o = owners{&fieldpath.Set{}, &fieldpath.Set{}}
	for i, entry := range entries {
		if slices.Contains(managers, entry.Manager) && entry.Subresource == "" {
			o.helm = o.helm.Union(&sets[i])
		} else {
			o.others = o.others.Union(&sets[i])
		}
	}
	return o, managers
}

func (o owners) below(element fieldpath.PathElement) owners {
	return owners{o.helm.WithPrefix(element), o.others.WithPrefix(element)}
}

func owns(set *fieldpath.Set, element fieldpath.PathElement) bool {
	return set.Members.Has(element) || !set.WithPrefix(element).Empty()
}

// keys names the fields that tell a list's items apart. There are none if the list is atomic.
func (o owners) keys() (keys []string) {
	// Children.All panics if a loop over it ends early.
	for _, set := range []*fieldpath.Set{o.helm, o.others} {
		set.Children.Iterate(func(element fieldpath.PathElement) {
			if keys == nil && element.Key != nil {
				for _, field := range *element.Key {
					keys = append(keys, field.Name)
				}
			}
		})
	}
	return keys
}

// applier merges a manifest into a stored object.
type applier struct {
	// conflict is set once the manifest has changed a field that somebody else owns.
	conflict bool
}

// field gives the value at an element afterwards. A nil stands for one that is absent.
func (a *applier) field(stored, rendered any, o owners, element fieldpath.PathElement) any {
	if rendered == nil && !owns(o.helm, element) {
		return stored
	} else if rendered == nil && !owns(o.others, element) && o.helm.Members.Has(element) {
		return nil
	}
	below := o.below(element)
	switch stored := stored.(type) {
	case map[string]any:
		if fields, same := rendered.(map[string]any); same || rendered == nil {
			return a.object(stored, fields, below)
		}
	case []any:
		if items, same := rendered.([]any); (same || rendered == nil) && len(below.keys()) > 0 {
			return a.list(stored, items, below)
		}
	}
	if rendered == nil {
		return stored
	}
	a.conflict = a.conflict || o.others.Members.Has(element) && !reflect.DeepEqual(stored, rendered)
	return rendered
}

func (a *applier) object(stored, rendered map[string]any, o owners) map[string]any {
	merged := map[string]any{}
	for _, fields := range []map[string]any{stored, rendered} {
		for name := range fields {
			if _, done := merged[name]; done {
				continue
			} else if v := a.field(stored[name], rendered[name], o, fieldpath.PathElement{FieldName: &name}); v != nil {
				merged[name] = v
			}
		}
	}
	return merged
}

func (a *applier) list(stored, rendered []any, o owners) (merged []any) {
	keys := o.keys()
	elementOf := func(item any) fieldpath.PathElement {
		fields, _ := item.(map[string]any)
		var key value.FieldList
		for _, name := range keys {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(fields[name])})
		}
		return fieldpath.PathElement{Key: &key}
	}
	left := map[string]any{}
	for _, item := range stored {
		left[elementOf(item).String()] = item
	}
	for _, item := range rendered {
		element := elementOf(item)
		merged = append(merged, a.field(left[element.String()], item, o, element))
		delete(left, element.String())
	}
	for _, item := range stored {
		if element := elementOf(item); left[element.String()] != nil {
			if v := a.field(item, nil, o, element); v != nil {
				merged = append(merged, v)
			}
		}
	}
	return merged
}

// within reports whether a stored value has all that a manifest says. The rest of it is taken for defaults.
func within(rendered, stored any) bool {
	switch rendered := rendered.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for name, v := range rendered {
			if !within(v, fields[name]) {
				return false
			}
		}
		return true
	case []any:
		items, _ := stored.([]any)
		return slices.EqualFunc(rendered, items, within)
	}
	return rendered == nil || rendered == stored
}
