package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Cached returns a source that may be behind. It makes no call, but for WithContent.
func (h *Cluster) Cached() bounds.Source {
	return cached{bounds.Stored{Inventory: &h.Inventory}, h}
}

type cached struct {
	bounds.Stored
	cluster *Cluster
}

func (c cached) SingleNode(ctx context.Context) (bool, error) { return c.cluster.SingleNode(ctx) }

func (c cached) Workload(ctx context.Context, key workloads.Key) (*workloads.Workload, error) {
	if _, err := c.cluster.Kind(ctx, key.Kind); err != nil {
		return nil, err
	}
	return c.Stored.Workload(ctx, key)
}

func (c cached) Workloads(ctx context.Context, role *plimsoll.ScalingRole) ([]*workloads.Workload, error) {
	if _, _, err := c.cluster.KindFor(ctx, role.Spec.Workloads); err != nil {
		return nil, err
	}
	found, err := c.Stored.Workloads(ctx, role)
	readsContent := role.Spec.Workloads.Match != "" || role.Spec.Workloads.Counts != nil || len(role.Spec.GroupRules) > 0 || role.Spec.ScalerMode == plimsoll.ScalerModePerRole
	if err != nil || !readsContent {
		return found, err
	}
	for i := range found {
		if found[i], err = c.cluster.WithContent(ctx, found[i]); err != nil {
			return nil, err
		}
	}
	return present(found...), nil
}

// WithContent completes a workload that the cache took in before any role selected it. That
// costs one read, since the cache keeps the content from then on. It gives nil if the workload is gone.
func (h *Cluster) WithContent(ctx context.Context, w *workloads.Workload) (*workloads.Workload, error) {
	if w.HasContent() {
		return w, nil
	}
	read, err := h.Live().Workload(ctx, w.Key())
	if read == nil {
		return nil, err
	}
	h.Inventory.Advance(read, read)
	return w.WithContentOf(read), nil
}

func (c cached) Owner(ctx context.Context, w *workloads.Workload) (map[string]any, error) {
	state := c.cluster.ownerWatch(w.OwnerKind()).Await(ctx)
	if state.Err != nil {
		return nil, state.Err
	}
	obj, _, err := state.Store.GetByKey(w.Namespace + "/" + w.Owner().Name)
	if err != nil {
		return nil, err
	}
	owner, _ := obj.(*unstructured.Unstructured)
	return bounds.OwnerContent(w, owner)
}

// Fresh is Cached, except that it reads workloads and owners live while the watch on their kind is
// broken. One kind that cannot be watched so slows only the requests that need it.
func (h *Cluster) Fresh() bounds.Source {
	return &fresh{Source: h.Cached(), cluster: h, live: h.Live()}
}

type fresh struct {
	bounds.Source
	cluster *Cluster
	// live is one source for all reads, so that they agree with each other.
	live bounds.Source
}

func (f *fresh) from(watch *kinds.Watch) bounds.Source {
	if watch.Behind() {
		return f.live
	}
	return f.Source
}

func (f *fresh) Workload(ctx context.Context, key workloads.Key) (*workloads.Workload, error) {
	return f.from(f.cluster.workloadWatch(key.Kind)).Workload(ctx, key)
}

func (f *fresh) Workloads(ctx context.Context, role *plimsoll.ScalingRole) ([]*workloads.Workload, error) {
	return f.from(f.cluster.workloadWatch(workloads.KindOf(role.Spec.Workloads))).Workloads(ctx, role)
}

func (f *fresh) Owner(ctx context.Context, w *workloads.Workload) (map[string]any, error) {
	return f.from(f.cluster.ownerWatch(w.OwnerKind())).Owner(ctx, w)
}
