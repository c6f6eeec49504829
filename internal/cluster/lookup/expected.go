package lookup

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
)

// expectFor is how long a role or a template that has passed admission is waited for. Something else may have refused it.
const expectFor = 2 * time.Second

// expected holds the roles and templates that this replica has seen in admission, and its cache has yet to show.
type expected struct {
	mu      sync.Mutex
	objects []expectation
}

type expectation struct {
	namespace, name string
	generation      int64
	until           time.Time
}

// Expect says that a role, or without a namespace a template, is about to be stored. A write that follows it at
// once can be faster than the watch, so until the cache has it, the cache is not trusted where it applies.
func (ls *Lookups) Expect(object metav1.Object) {
	objects, _ := ls.cache.Objects()
	ls.awaits(objects, "")
	ls.expected.mu.Lock()
	defer ls.expected.mu.Unlock()
	ls.expected.objects = append(ls.expected.objects, expectation{object.GetNamespace(), object.GetName(), object.GetGeneration(), ls.Clock.Now().Add(expectFor)})
}

// awaits reports whether anything is expected for a namespace that is not in an inventory.
func (ls *Lookups) awaits(objects *inventory.Inventory, namespace string) bool {
	ls.expected.mu.Lock()
	defer ls.expected.mu.Unlock()
	ls.expected.objects = slices.DeleteFunc(ls.expected.objects, func(e expectation) bool {
		role, template := objects.Role(e.namespace, e.name), objects.Template(e.name)
		return !ls.Clock.Now().Before(e.until) || role != nil && role.Generation >= e.generation || e.namespace == "" && template != nil && template.Generation >= e.generation
	})
	return slices.ContainsFunc(ls.expected.objects, func(e expectation) bool { return e.namespace == "" || e.namespace == namespace })
}
