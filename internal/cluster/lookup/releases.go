package lookup

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// This file finds the objects of a Helm release, which may be in any namespace.

// NamedKinds lists the kinds that any role or template selects, or has run its counts, as the cache has them.
func (ls *Lookups) NamedKinds() sets.Set[schema.GroupKind] {
	objects, _ := ls.cache.Objects()
	return objects.NamedKinds()
}

// Kind describes one of those, or gives nil if it cannot be used.
func (ls *Lookups) Kind(ctx context.Context, kind schema.GroupKind) *workloads.Kind {
	return ls.cache.Workloads(ctx, kind).Kind
}

// OfRelease lists the workloads that say they are of a Helm release, as the cache has them.
func (ls *Lookups) OfRelease(release string) (found []*workloads.Workload) {
	objects, _ := ls.cache.Objects()
	for _, namespace := range objects.Namespaces() {
		found = append(found, objects.OfRelease(namespace, release)...)
	}
	return found
}

// Object reads a workload live, with its managedFields.
func (l *Lookup) Object(ctx context.Context, kind *workloads.Kind, name string) (*unstructured.Unstructured, error) {
	return l.api.Object(ctx, kind, l.namespace, name)
}
