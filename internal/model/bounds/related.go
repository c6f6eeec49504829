package bounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// related reads some of a role's related objects, or all for nil, for an expression about some holders.
func (e *evaluation) related(ctx context.Context, names []string, holders []*workloads.Workload) (map[string]any, error) {
	declared, objects := e.role.Object.Spec.Related, map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if names != nil && !slices.Contains(names, name) {
			continue
		}
		ref, err := referTo(declared[name], e.role.Object.Namespace, holders)
		var object map[string]any
		if err == nil {
			object, err = e.referenced(ctx, ref)
		}
		if err != nil {
			return nil, fmt.Errorf("related.%s: %w", name, err)
		} else if object != nil {
			objects[name] = object
		}
	}
	return objects, nil
}

func referTo(declared plimsoll.Owner, namespace string, holders []*workloads.Workload) (workloads.Ref, error) {
	ref := workloads.Ref{Kind: schema.FromAPIVersionAndKind(declared.APIVersion, declared.Kind), Namespace: namespace, Name: declared.Name}
	for i := 0; declared.Name == "" && i < len(holders); i++ {
		name := holders[i].Labels[declared.NameFromLabel]
		if ref.Name = cmp.Or(ref.Name, name); name == "" {
			return ref, fmt.Errorf("%s %s has no label %s to name it", holders[i].Kind.Kind, holders[i].Name, declared.NameFromLabel)
		} else if name != ref.Name {
			return ref, fmt.Errorf("the groups %s and %s differ in the label %s", holders[0].Name, holders[i].Name, declared.NameFromLabel)
		}
	}
	if isSecret(ref) {
		return ref, errors.New("it is a Secret, and Plimsoll reads none")
	}
	return ref, nil
}

func isSecret(ref workloads.Ref) bool {
	return ref.Kind.GroupKind() == schema.GroupKind{Kind: "Secret"}
}

// referenced reads each object once, and gives nil if there is none.
func (e *evaluation) referenced(ctx context.Context, ref workloads.Ref) (object map[string]any, err error) {
	// Rules about the moment are judged again at each write, which may come before the other object's.
	if i := slices.IndexFunc(e.foreseen, func(w Write) bool { return w.Object().Key() == ref.Key() }); i >= 0 && !e.evaluated {
		if after := e.foreseen[i].After; after != nil {
			return after.Object()
		}
		return nil, nil
	}
	object, known := e.relatedObjects[ref]
	if known {
		return object, nil
	}
	read, err := e.Source.Referenced(ctx, ref)
	if err != nil {
		return nil, e.note(err)
	} else if read != nil {
		object = read.Object
	}
	if e.relatedObjects == nil {
		e.relatedObjects = map[workloads.Ref]map[string]any{}
	}
	e.relatedObjects[ref] = object
	return object, nil
}
