package host

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/plimsoll-io/plimsoll/internal/bounds"
	"github.com/plimsoll-io/plimsoll/internal/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Cached returns a source that makes no call, and may be behind.
func (h *Host) Cached() bounds.Source {
	return cached{bounds.Stored{Inventory: &h.Inventory}, h}
}

type cached struct {
	bounds.Stored
	host *Host
}

func (c cached) SingleNode(ctx context.Context) (bool, error) { return c.host.SingleNode(ctx) }

func (c cached) Workload(ctx context.Context, key workloads.Key) (*workloads.Workload, error) {
	if _, err := c.host.Kind(ctx, key.Kind); err != nil {
		return nil, err
	}
	return c.Stored.Workload(ctx, key)
}

func (c cached) Workloads(ctx context.Context, role *plimsoll.ScalingRole) ([]*workloads.Workload, error) {
	if _, err := c.host.Kind(ctx, workloads.KindOf(role.Spec.Workloads)); err != nil {
		return nil, err
	}
	return c.Stored.Workloads(ctx, role)
}

func (c cached) Owner(ctx context.Context, w *workloads.Workload) (map[string]any, error) {
	state := c.host.ownerWatch(w.OwnerKind()).await(ctx)
	if state.err != nil {
		return nil, state.err
	}
	obj, _, err := state.store.GetByKey(w.Namespace + "/" + w.Owner().Name)
	if err != nil {
		return nil, err
	}
	owner, _ := obj.(*unstructured.Unstructured)
	return bounds.OwnerContent(w, owner)
}
