package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// The resources of the autoscalers.
var (
	HPAs          = findings.HPAKind.GroupVersion().WithResource("horizontalpodautoscalers")
	ScaledObjects = findings.ScaledObjectKind.GroupVersion().WithResource("scaledobjects")
)

// Cluster reads a namespace, or all of them, with the user's own rights.
type Cluster struct {
	discover.Finder
	Namespace string
	// Skipped is told of what could not be read and was left out.
	Skipped func(error)
}

func (c Cluster) each(ctx context.Context, resource schema.GroupVersionResource, use func(data []byte) error) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.Dynamic.Resource(resource).Namespace(c.Namespace).List(ctx, options)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
		data, err := json.Marshal(obj)
		if err != nil {
			return err
		}
		return use(data)
	})
}

// List lists a resource as its Go type.
func List[T any](ctx context.Context, c Cluster, resource schema.GroupVersionResource) (items []*T, err error) {
	err = c.each(ctx, resource, func(data []byte) error {
		items = append(items, new(T))
		return json.Unmarshal(data, items[len(items)-1])
	})
	return items, err
}

// LoadRoles adds the roles, and the installation's settings as their status gives them.
func (c Cluster) LoadRoles(ctx context.Context, s *Snapshot) error {
	roles, err := List[plimsoll.ScalingRole](ctx, c, plimsoll.GroupVersion.WithResource("scalingroles"))
	for _, role := range roles {
		s.Inventory.PutRole(role)
		if role.Status.ObservedGeneration > 0 {
			settings := role.Status.Cluster
			s.SingleNode, s.MaxReplicas, s.ScalersOff = &settings.SingleNode, settings.MaxReplicas, settings.ScalersOff
			s.RecoveryPeriod = cmp.Or(settings.RecoveryPeriod.Duration, s.RecoveryPeriod)
		}
	}
	return err
}

// LoadRest adds all that the roles which are there need, and the workloads of some more kinds.
func (c Cluster) LoadRest(ctx context.Context, s *Snapshot, kinds sets.Set[schema.GroupKind]) error {
	for _, role := range s.Inventory.AllRoles() {
		kinds.Insert(workloads.KindsOf(role.Spec.Workloads)...)
	}
	if err := c.LoadWorkloads(ctx, s, kinds.UnsortedList()); err != nil {
		return err
	}
	if len(s.Inventory.AllRoles()) > 0 {
		if err := c.LoadRecords(ctx, s); err != nil {
			return err
		}
	}
	return c.LoadAutoscalers(ctx, s)
}

// LoadRecords adds the ledgers of the roles and the records of their Scalers, if the user may read them.
func (c Cluster) LoadRecords(ctx context.Context, s *Snapshot) error {
	ledgers, err := List[ledger.Ledger](ctx, c, records.GroupVersion.WithResource("ledgers"))
	for _, l := range ledgers {
		s.Inventory.PutLedger(l)
	}
	scalers, unlisted := List[records.ScalerRecord](ctx, c, records.GroupVersion.WithResource("scalerrecords"))
	for _, record := range scalers {
		s.Inventory.SetRecord(types.NamespacedName{Namespace: record.Namespace, Name: record.Name}, record)
	}
	if err = cmp.Or(err, unlisted); apierrors.IsForbidden(err) {
		c.Skipped(fmt.Errorf("earlier steps and spent confirmations, which the ClusterRole plimsoll:view may read: %w", err))
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// LoadWorkloads adds the workloads of some kinds.
func (c Cluster) LoadWorkloads(ctx context.Context, s *Snapshot, kinds []schema.GroupKind) error {
	for _, gk := range kinds {
		// A user who may not read a kind's definition gets the conventional paths.
		kind, _, err := c.Workload(ctx, gk)
		if err != nil && !bounds.IsUnavailable(err) {
			return err
		} else if kind == nil {
			c.Skipped(err)
			continue
		}
		err = c.each(ctx, kind.GVR(), func(data []byte) error {
			w, err := kind.Parse(data)
			if err == nil {
				w, err = w.Packed(true)
			}
			if err == nil {
				s.Inventory.PutWorkload(w)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// LoadAutoscalers adds the HPAs and, if KEDA is installed, the ScaledObjects.
func (c Cluster) LoadAutoscalers(ctx context.Context, s *Snapshot) error {
	if err := c.LoadHPAs(ctx, s); err != nil {
		return err
	}
	return c.LoadScaledObjects(ctx, s)
}

// LoadHPAs adds the HPAs.
func (c Cluster) LoadHPAs(ctx context.Context, s *Snapshot) error {
	hpas, err := List[autoscalingv2.HorizontalPodAutoscaler](ctx, c, HPAs)
	for _, hpa := range hpas {
		s.PutAutoscaler(findings.FromHPA(hpa))
	}
	return err
}

// LoadScaledObjects adds the ScaledObjects, if KEDA is installed and the user may read them.
func (c Cluster) LoadScaledObjects(ctx context.Context, s *Snapshot) error {
	err := c.each(ctx, ScaledObjects, func(data []byte) error {
		if a, err := findings.ParseScaledObject(data); err != nil {
			c.Skipped(err)
		} else {
			s.PutAutoscaler(a)
		}
		return nil
	})
	if apierrors.IsForbidden(err) {
		// RBAC answers before anybody looks whether the kind exists.
		if _, missing := c.Object(ctx, findings.ScaledObjectKind, true); missing == nil {
			c.Skipped(err)
		}
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Objects returns a Snapshot.Find that reads each object once.
func (c Cluster) Objects() func(context.Context, workloads.Ref) (*unstructured.Unstructured, error) {
	reads := map[workloads.Ref]func() (*unstructured.Unstructured, error){}
	return func(ctx context.Context, ref workloads.Ref) (*unstructured.Unstructured, error) {
		if reads[ref] == nil {
			reads[ref] = sync.OnceValues(func() (*unstructured.Unstructured, error) { return c.get(ctx, ref) })
		}
		return reads[ref]()
	}
}

func (c Cluster) get(ctx context.Context, ref workloads.Ref) (*unstructured.Unstructured, error) {
	kind, err := c.Object(ctx, ref.Kind, true)
	if err != nil {
		return nil, err
	}
	object, err := c.Dynamic.Resource(kind.GVR()).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, bounds.UnavailableError(fmt.Sprintf("you may not get %s %s, though Plimsoll may", kind.Kind, ref.Name))
	}
	return object, err
}

// Pods is a Snapshot.ListPods.
func (c Cluster) Pods(ctx context.Context, w *workloads.Workload) ([]corev1.Pod, error) {
	listed, err := c.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(w.Namespace).List(ctx, metav1.ListOptions{LabelSelector: w.Selector})
	if apierrors.IsForbidden(err) {
		return nil, bounds.UnavailableError("you may not list pods, though Plimsoll may")
	} else if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(listed.UnstructuredContent(), &pods)
	return pods.Items, err
}
