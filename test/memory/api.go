package memory

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

var (
	errConflict = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("it has changed"))
	errMissing  = apierrors.NewNotFound(schema.GroupResource{}, "")
	errExists   = apierrors.NewAlreadyExists(schema.GroupResource{}, "")
)

// API is kube-apiserver, as one replica calls it.
type API struct {
	cluster *Cluster
	objects *inventory.Inventory
}

func copyOf[T any](stored, into *T) error {
	if stored == nil {
		return errMissing
	}
	*into = *stored
	return nil
}

// Get implements client.Reader.
func (a API) Get(ctx context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	return a.cluster.Call(ctx, func() error {
		switch w := a.cluster.Now(); obj := obj.(type) {
		case *corev1.Namespace:
			return nil
		case *metav1.PartialObjectMetadata:
			var role plimsoll.ScalingRole
			err := copyOf(w.Roles[key.Name], &role)
			obj.ObjectMeta = role.ObjectMeta
			return err
		case *plimsoll.ScalingRole:
			return copyOf(w.Roles[key.Name], obj)
		case *ledger.Ledger:
			return copyOf(w.Ledgers[key.Name], obj)
		case *records.ScalerRecord:
			return copyOf(w.Records[key.Name], obj)
		}
		return fmt.Errorf("there is no getting a %T", obj)
	})
}

// List implements client.Reader.
func (a API) List(ctx context.Context, list client.ObjectList, _ ...client.ListOption) error {
	return a.cluster.Call(ctx, func() error {
		switch w := a.cluster.Now(); list := list.(type) {
		case *plimsoll.ScalingRoleList:
			for _, role := range w.Roles {
				list.Items = append(list.Items, *role)
			}
		case *plimsoll.ScalingRoleTemplateList:
			for _, t := range w.Templates {
				list.Items = append(list.Items, *t)
			}
		}
		return nil
	})
}

// Workload implements lookup.API.
func (a API) Workload(ctx context.Context, kind *workloads.Kind, _, name string) (found *workloads.Workload, err error) {
	err = a.cluster.Call(ctx, func() error { found = a.cluster.Now().Workloads[name]; return nil })
	if err != nil || found != nil && found.Kind != kind {
		return nil, err
	}
	return found, nil
}

// Workloads implements lookup.API.
func (a API) Workloads(ctx context.Context, kind *workloads.Kind, _ string, selector labels.Selector) (found []*workloads.Workload, err error) {
	err = a.cluster.Call(ctx, func() error {
		for _, w := range a.cluster.Now().Workloads {
			if w.Kind == kind && selector.Matches(labels.Set(w.Labels)) {
				found = append(found, w)
			}
		}
		return nil
	})
	return found, err
}

// Owner implements lookup.API.
func (a API) Owner(ctx context.Context, _ *workloads.Kind, _, name string) (found *unstructured.Unstructured, err error) {
	if err := a.cluster.Call(ctx, func() error { found = a.cluster.Now().Owners[name]; return nil }); err != nil {
		return nil, err
	}
	return found, nil
}

// Object implements lookup.API. It has no managedFields.
func (a API) Object(ctx context.Context, kind *workloads.Kind, namespace, name string) (*unstructured.Unstructured, error) {
	w, err := a.Workload(ctx, kind, namespace, name)
	if w == nil {
		return nil, err
	}
	object, err := w.Object()
	return &unstructured.Unstructured{Object: object}, err
}

// Pods implements lookup.API. Several are called at once, so they meet no fault.
func (a API) Pods(ctx context.Context, w *workloads.Workload) ([]corev1.Pod, error) {
	return a.cluster.Pods(w), ctx.Err()
}

// version is the resourceVersion of what is stored under an object's name, or "".
func (w *World) version(obj client.Object) string {
	switch name := obj.GetName(); obj.(type) {
	case *plimsoll.ScalingRole:
		return versionIn(w.Roles, name)
	case *plimsoll.ScalingRoleTemplate:
		return versionIn(w.Templates, name)
	case *ledger.Ledger:
		return versionIn(w.Ledgers, name)
	default:
		return versionIn(w.Records, name)
	}
}

func versionIn[T any, P interface {
	*T
	metav1.Object
}](objects map[string]*T, name string) string {
	if objects[name] == nil {
		return ""
	}
	return P(objects[name]).GetResourceVersion()
}

func (a API) write(ctx context.Context, obj client.Object, mismatch error) error {
	return a.cluster.Call(ctx, func() error {
		return a.cluster.change("plimsoll", func(w *World, version string) error {
			if w.version(obj) != obj.GetResourceVersion() {
				return mismatch
			}
			stored := obj.DeepCopyObject().(client.Object)
			if l, ok := stored.(*ledger.Ledger); ok && a.cluster.Spoil != nil {
				a.cluster.Spoil(l)
			}
			w.put(stored, version)
			obj.SetResourceVersion(version)
			obj.SetUID(stored.GetUID())
			obj.SetCreationTimestamp(stored.GetCreationTimestamp())
			obj.SetGeneration(stored.GetGeneration())
			return nil
		})
	})
}

// Create fails if the object exists.
func (a API) Create(ctx context.Context, obj client.Object, _ ...client.CreateOption) error {
	return a.write(ctx, obj, errExists)
}

// Update fails if the object has changed.
func (a API) Update(ctx context.Context, obj client.Object, _ ...client.UpdateOption) error {
	return a.write(ctx, obj, errConflict)
}

// Delete removes an object.
func (a API) Delete(ctx context.Context, obj client.Object, _ ...client.DeleteOption) error {
	return a.cluster.Call(ctx, func() error { a.cluster.Remove(obj); return nil })
}

// Status writes the status of objects.
type Status struct{ API }

// Update fails if the object has changed.
func (s Status) Update(ctx context.Context, obj client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.API.Update(ctx, obj)
}

// SaveLedger implements scale.Store.
func (a API) SaveLedger(ctx context.Context, l *ledger.Ledger) error {
	err := a.write(ctx, l, errConflict)
	if err == nil {
		a.objects.PutLedger(l)
	}
	return err
}

// WriteCount implements scale.Store.
func (a API) WriteCount(ctx context.Context, g *workloads.Group, replicas int32, _ bool) (written *workloads.Workload, err error) {
	next := g.Holder.Written(replicas, "")
	if g.Entry != nil {
		object, _ := g.Holder.Object()
		g.Entry.Set(object, replicas)
		data, _ := json.Marshal(object)
		if next, err = g.Holder.Kind.Parse(data); err != nil {
			return nil, err
		}
	}
	err = a.cluster.Call(ctx, func() error {
		err := a.cluster.Replace("plimsoll", g.Holder, next)
		written = a.cluster.Now().Workloads[g.Holder.Name]
		return err
	})
	if err == nil {
		a.objects.Advance(g.Holder, written)
	}
	return written, err
}

// Fence implements scale.Store.
func (a API) Fence(ctx context.Context, g *workloads.Group, ledgerVersion string) error {
	fenced := *g.Holder
	fenced.Fence = ledgerVersion
	return a.cluster.Call(ctx, func() error { return a.cluster.Replace("fence", g.Holder, &fenced) })
}
